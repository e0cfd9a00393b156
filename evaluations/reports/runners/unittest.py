"""The console of unittest and of Django's runner. Only the verbose form names the tests that pass."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from evaluations.reports.lines import Lines
from evaluations.reports.report import FAILING, Session
from evaluations.verdicts import TestStatus

NAME = "unittest"
SIGN = re.compile(r"\n(?:Ran \d+ tests? in [\d.]+s|\w+ \([\w.]+\) \.\.\.)")

# Helpers that generate tests can put any character into a method's name, which 3.11 repeats in the brackets.
_NAME = r"(?P<method>\w+|test(?:(?! \.\.\.).){1,200}?) \([^\W\d]\w*(?:\.[\w<>]+)+?(?:\.(?P=method))?\)"
# A name starts its line, or follows a test that printed no status, or output that had no newline.
_STARTED = re.compile(
    rf"(?:^|(?<= \.\.\. )|(?<=[^\w\s])(?=test))"
    rf"({_NAME}|(?:setUp|tearDown)Module \(\w+\))(?= \.\.\.|$)"
)
_SUBTEST = re.compile(rf"  ({_NAME}) [\[(]")
_DETAIL = re.compile(rf"(FAIL|ERROR|UNEXPECTED SUCCESS): ({_NAME}|\S+ \([\w.<>]*\)|\S+)")
_FIXTURE = re.compile(r"(?:setUp|tearDown)(?:Class|Module) ")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_VERDICT = re.compile(r"(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_SKIPPED = re.compile(r"""skipped u?['"]""")
_STATUSES = {
    "ok": TestStatus.PASSED,
    "FAIL": TestStatus.FAILED,
    "ERROR": TestStatus.ERROR,
    "expected failure": TestStatus.XFAILED,
    "unexpected success": TestStatus.XPASSED,
    "UNEXPECTED SUCCESS": TestStatus.XPASSED,
}
_NOT_RUN = {
    "skipped": TestStatus.SKIPPED,
    "expected failures": TestStatus.XFAILED,
    "unexpected successes": TestStatus.XPASSED,
}


def _status(text: str) -> TestStatus | None:
    """The status that ends a line. Only a pass must stand alone, since "ok" ends many words."""
    if text in _STATUSES:
        return _STATUSES[text]
    if text.endswith(("'", '"')) and _SKIPPED.search(text):
        return TestStatus.SKIPPED
    return next(
        (_STATUSES[word] for word in ("expected failure", "unexpected success") if text.endswith(word)), None
    )


@dataclass
class _Test:
    name: str
    status: TestStatus | None = None
    described: bool = False  # Its " ... " has been seen.
    skip_reason: str = ""


@dataclass
class _Run:
    session: Session = field(default_factory=lambda: Session(unique_ids=True))
    tests: list[_Test] = field(default_factory=list)
    details: list[tuple[str, TestStatus]] = field(default_factory=list)
    ran: int | None = None

    def read_progress(self, line: str, before: str) -> None:
        if line.startswith("Doctest: ") and not _STARTED.match(before):
            self.tests.append(_Test(before))
        current = self.tests[-1] if self.tests else None
        if subtest := _SUBTEST.match(line):
            self.tests.append(_Test(subtest[1] + " subtest"))
            current = self.tests[-1]
        elif current and not current.described and " ..." in line and not _STARTED.match(line):
            docstring = line.partition(" ... ")[0].removesuffix(" ...").strip()
            self.session.aliases.setdefault(docstring, []).append(current.name)
        for match in _STARTED.finditer(line) if " (" in line else ():
            self.tests.append(current := _Test(match[1]))
        if current is None:
            return
        if not current.described:
            current.described = " ..." in line and not line.endswith(current.name)
            line = line.rpartition(" ... ")[2] if not _SKIPPED.search(line) else line
            if not current.described:
                return
        status = _status(line)
        if status == TestStatus.SKIPPED:
            reason = _SKIPPED.split(line)[-1][:-1]
            self.session.skips.setdefault(current.name.removesuffix(" subtest"), []).append(reason[:200])
        # A skip is never printed by accident, and a later "ok" does not undo it.
        if status and (current.status in (None, TestStatus.PASSED, *FAILING) or status != TestStatus.PASSED):
            current.status = status
            if status == TestStatus.SKIPPED and (skipped := _SKIPPED.search(line)):
                current.skip_reason = line[skipped.end() : -1]

    def close(self, figures: dict[str, int] | None) -> Session:
        session = self.session
        detailed = {name for name, _ in self.details}
        subtests = [test for test in self.tests if test.name.endswith(" subtest")]
        tests = [
            t for t in self.tests if not t.name.endswith(" subtest") and (t.described or t.name in detailed)
        ]
        for name, status in self.details:
            (session.count if status in FAILING else session.add)(name, status)
        not_run = Counter(test.status for test in self.tests)
        real = [test for test in tests if not _FIXTURE.match(test.name)]
        # Output can bury an "ok". It was one if the totals leave no other outcome unaccounted for.
        accounted = (
            figures is not None
            and len(real) >= (self.ran or 0)
            and len(real) <= (self.ran or 0) + not_run[TestStatus.SKIPPED]
            and sum(session.named.values()) == figures.get("failures", 0) + figures.get("errors", 0)
            and all(not_run[status] == figures.get(word, 0) for word, status in _NOT_RUN.items())
        )
        for test in subtests:
            if test.status == TestStatus.SKIPPED:
                session.add(test.name.removesuffix(" subtest"), TestStatus.SKIPPED)
        for test in tests:
            if test.name in detailed or (test.status is None and test.name in session.tests):
                continue
            if accounted and test.status in (None, *FAILING):
                session.count(test.name, TestStatus.PASSED)
            elif test.status:
                session.count(test.name, test.status, test.skip_reason)
        if figures is not None and self.ran is not None:
            self._finish(figures, self.ran, accounted)
        return session

    def _finish(self, figures: dict[str, int], ran: int, exact: bool) -> None:
        # Failures are counted per subtest and fixture, and so are skips, but `ran` counts tests.
        broken = {name for name, status in self.details if status in FAILING and not _FIXTURE.match(name)}
        others = sum(figures.get(word, 0) for word in _NOT_RUN)
        named = self.session.named[TestStatus.PASSED]
        passed = named if exact else max(ran - len(broken) - others, 0)
        self.session.finish(passed, figures.get("failures", 0) + figures.get("errors", 0))


def read(lines: Lines) -> Iterator[Session]:
    run = _Run()
    explained = ""  # The failure whose traceback is being read.
    before = ""
    for number, line in lines:
        if run.ran is not None and (verdict := _VERDICT.match(line)):
            figures = {
                word.strip(): int(n)
                for word, n in re.findall(r"([a-z][a-z ]{0,30})=(\d{1,9})", verdict[2] or "")
            }
            run.session.reach(number)
            yield run.close(figures)
            run, explained = _Run(), ""
        elif before.endswith("-" * 70) and (ran := _RAN.fullmatch(line)):
            run.ran = int(ran[1])
        elif before.endswith("=" * 70) and (detail := _DETAIL.match(line)):
            explained = detail[2]
            run.details.append((explained, _STATUSES[detail[1]]))
        elif explained:
            if line.strip("-="):
                run.session.explain(explained, line)
        elif run.ran is None:
            run.read_progress(line, before)
        if not run.session.first_line and (run.tests or run.details or run.ran is not None):
            run.session.reach(number)
        before = line or before
    yield run.close(None)
