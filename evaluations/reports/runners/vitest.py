"""Vitest's console. Only `--reporter=verbose` names every test that passes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines, counts, indent_of
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Vitest"
SIGN = re.compile(r"\n +(?:(?:RUN|DEV)  v\d|Test Files  \d)")

_PATH = r"(?:\|[^|]+\| +|\S+  )?\S+\.\w+"
_ROW = re.compile(r" +([✓√\u00d7↓□\u276f]) +(.+)")
_FILE = re.compile(rf"({_PATH}) +\(\d+(?: tests?)?(?: \|.*)?\)")
_FULL_NAME = re.compile(rf"{_PATH} > ")
_FAILURE = re.compile(rf" FAIL +({_PATH})( > .*| \[ .* \])?")
_NOTES = re.compile(r"(?: \d+(?:\.\d+)?m?s| \((?:retry|repeat) x\d+\)| \d+ MB heap used| \[skipped\]){1,4}$")
_GROUP_SIZE = re.compile(r" \(\d+\)$")
_STATUSES = {
    **dict.fromkeys("✓√", TestStatus.PASSED),
    **dict.fromkeys("↓□", TestStatus.SKIPPED),
    "\u00d7": TestStatus.FAILED,
}


@dataclass
class _Run:
    session: Session = field(default_factory=Session)
    rows: list[tuple[str, TestStatus | None]] = field(default_factory=list)
    parents: list[tuple[int, str]] = field(default_factory=list)  # The open file and groups, with indents.
    failures: dict[str, bool] = field(default_factory=dict)  # Whether each is a test, or a whole group.
    by_file: bool = False

    def read_row(self, indent: int, symbol: str, text: str) -> None:
        text = _NOTES.sub("", text)
        while self.parents and self.parents[-1][0] >= indent:
            self.parents.pop()
        if not self.parents and (file := _FILE.fullmatch(text)):
            self.parents, self.by_file = [(indent, file[1])], True
        elif _FULL_NAME.match(text):
            self.rows.append((text, _STATUSES.get(symbol)))
        elif self.parents:
            test = f"{self.parents[-1][1]} > {text}"
            if self.rows and self.parents[-1][1] == _GROUP_SIZE.sub("", self.rows[-1][0]):
                self.rows.pop()  # It has rows under it, so it was a group.
            self.rows.append((test, _STATUSES.get(symbol)))
            self.parents.append((indent, _GROUP_SIZE.sub("", test)))

    def close(self) -> Session:
        session = self.session
        for test, status in self.rows:
            if status and (status != TestStatus.FAILED or test in self.failures or not self.failures):
                session.count(test, status)
        for test, is_test in self.failures.items():
            if not is_test:
                session.add(test, TestStatus.ERROR)
            elif session.tests.get(test) != TestStatus.FAILED:
                session.count(test, TestStatus.FAILED)
        session.failures_only = self.by_file and session.named[TestStatus.PASSED] < session.totals["passed"]
        return session


def read(lines: Lines) -> Iterator[Session]:
    run = _Run()
    section = explained = before = ""
    for number, line in lines:
        if re.match(r" +(?:RUN|DEV)  v\d", line):
            yield run.close()
            run, section = _Run(), ""
            run.session.reach(number)
        elif "⎯" in line:
            heading = re.search(r"Failed Tests|Failed Suites|Unhandled", line)
            section, explained = heading[0] if heading else section, ""
        elif line.lstrip().startswith("Tests  ") and before.lstrip().startswith("Test Files  "):
            figures = counts(line)
            run.session.reach(number)
            run.session.finish(figures.get("passed", 0), figures.get("failed", 0))
            yield run.close()
            run, section, explained = _Run(), "", ""
        elif section and (failure := _FAILURE.fullmatch(line)):
            explained = failure[1] + (failure[2] if (failure[2] or "").startswith(" >") else "")
            run.failures[explained] = section == "Failed Tests"
        elif explained:
            run.session.explain(explained, line)
        elif not section and (row := _ROW.fullmatch(line)):
            run.read_row(indent_of(line), row[1], row[2])
            if run.rows or run.by_file:
                run.session.reach(number)
        elif line.startswith(("stdout |", "stderr |")):
            run.parents = []
        before = line
    yield run.close()
