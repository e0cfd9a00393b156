"""The console of Maven's Surefire and Failsafe. As a rule it names only the tests that fail."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines
from evaluations.reports.report import FAILING, Session
from evaluations.verdicts import TestStatus

NAME = "Maven"
SIGN = re.compile(r"\n(?:\[[A-Z]+\] )?(?:Tests run: \d+, Failures: | T E S T S\n)")

_LEVEL = re.compile(r"\[(?:INFO|ERROR|WARNING|WARN)\](?: |$)")
_FIGURES = re.compile(
    r"Tests run: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9})(?:, Skipped: (\d{1,9}))?(.*)"
)
_OWNER = re.compile(r"(?:^Running| --? in) (\S+)$")
_ELAPSED = re.compile(r" (?:--)? Time elapsed: [\d.,]+ s(?:ec)?(?: +<<< (FAILURE|ERROR|SKIPPED)!)?$")
_OLD_NAME = re.compile(r"(.+)\(((?:[^\s().]+\.)*[A-Z][^\s().]*)\)")
_HEADING = re.compile(r"(Failed tests|Failures|Tests in error|Errors|Flaked tests|Flakes):(.*)")
_OLD_ENTRY = re.compile(r"([\w$]+(?:\[.*?\])?\([\w.$]+\.[\w$]+\))(?::|$)")
_ENTRY = re.compile(
    r"([\w$.]*[A-Z][\w$]*)(?:>[\w$.]+?)?"
    r"(?:[.#]([\w$]+(?:\([\w, .\[\]]*\))?(?:\[[^\]]*\])?))?(?::\d|[ :]|->|$)"
)
_MARKS = {"FAILURE": TestStatus.FAILED, "ERROR": TestStatus.ERROR, "SKIPPED": TestStatus.SKIPPED}


def _test_id(name: str, owner: str) -> str:
    """Surefire has written `method(Class)`, `method` and `Class.method`. All become the last."""
    if owner and (name == owner or name.startswith((f"{owner}.", f"{owner}$"))):
        return name
    if (old := _OLD_NAME.fullmatch(name)) and ("." in old[2] or old[2] == owner):
        return f"{old[2]}.{old[1]}"
    return f"{owner}.{name}" if owner and not re.match(r"\w+\.\w", name) else name


@dataclass
class _Run:
    session: Session = field(default_factory=Session)
    timed: list[tuple[str, TestStatus]] = field(default_factory=list)
    summary: list[tuple[str, TestStatus, str]] = field(default_factory=list)

    def read_entry(self, text: str, status: TestStatus) -> None:
        if old := _OLD_ENTRY.match(text):
            self.summary.append((_test_id(old[1], ""), status, text))
        elif (entry := _ENTRY.match(text)) and (entry[2] or re.match(r"[\w$.>]+(?::\d| »)", text)):
            self.summary.append((".".join(filter(None, entry.groups())), status, text))

    def close(self, failed: int | None) -> Session:
        """The timed lines have whole names, but repeat for reruns and are missing in quiet builds."""
        failures = [(test, status) for test, status in self.timed if status in FAILING]
        if failed is not None and len(failures) > failed:
            failures = list(dict(failures).items()) if failed else []
        if failed is not None and len(failures) != failed and self.summary:
            whole = {".".join(re.split(r"[(\[{]", test)[0].split(".")[-2:]): test for test, _ in failures}
            failures = [(whole.get(test, test), status) for test, status, _ in self.summary]
            for (test, _), (_, _, text) in zip(failures, self.summary, strict=True):
                self.session.explain(test, text)
        for test, status in [*failures, *(row for row in self.timed if row[1] not in FAILING)]:
            self.session.count(test, status)
        return self.session


def read(lines: Lines) -> Iterator[Session]:
    run = _Run()
    owner = explained = heading = ""
    for number, full_line in lines:
        level = _LEVEL.match(full_line)
        line = full_line[level.end() :] if level else full_line
        figures = _FIGURES.match(line)
        if figures and "Time elapsed" not in figures[5]:
            ran, failures, errors, skipped = (int(figure or 0) for figure in figures.groups()[:4])
            run.session.finish(ran - failures - errors - skipped, failures + errors)
            run.session.reach(number)
            yield run.close(failures + errors)
            run, owner, explained, heading = _Run(), "", "", ""
        elif figures or line.startswith("Running ") or line == " T E S T S":
            named = _OWNER.search(line)
            owner, explained, heading = named[1] if named else owner, "", ""
            if not line.startswith("Running "):
                run.session.reach(number)
        elif "Time elapsed" in line and (elapsed := _ELAPSED.search(line)):
            test = _test_id(line[: elapsed.start()].strip(), owner)
            run.timed.append((test, _MARKS.get(elapsed[1], TestStatus.PASSED)))
            explained = test if elapsed[1] else ""
        elif match := _HEADING.fullmatch(line):
            heading, explained = match[1], ""
            if heading == "Failed tests" and match[2].strip():
                run.read_entry(match[2].strip(), TestStatus.FAILED)
        elif heading and not heading.startswith("Flak") and re.match(r"(?:  )?[\w$]", line):
            if line.startswith("  ") or re.fullmatch(r"[\w$.]+\.[\w$]+(?:\(.*\))?", line):
                run.read_entry(line.strip(), TestStatus.FAILED if "Fail" in heading else TestStatus.ERROR)
        elif explained and not level:
            run.session.explain(explained, line)
    yield run.close(None)
