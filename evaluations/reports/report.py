"""The results that a reader finds, and the bookkeeping that every reader shares."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from evaluations.verdicts import TestStatus

MESSAGE_CHARS = 4000

_BEST_FIRST = (
    TestStatus.PASSED,
    TestStatus.XPASSED,
    TestStatus.SKIPPED,
    TestStatus.XFAILED,
    TestStatus.FAILED,
    TestStatus.ERROR,
)
_RANK = {status: rank for rank, status in enumerate(_BEST_FIRST)}
FAILING = (TestStatus.FAILED, TestStatus.ERROR)


@dataclass
class Report:
    tests: dict[str, TestStatus] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    runner: str = ""  # Such as "JUnit XML" or "pytest console". Empty if nothing was recognised.
    problems: list[str] = field(default_factory=list)  # Reasons to doubt the statuses.
    failures_only: bool = False  # Tests passed that the output does not name.
    aliases: dict[str, list[str]] = field(default_factory=dict)  # A docstring's first line to its tests.
    totals: Counter[str] = field(default_factory=Counter)  # The runner's own: "passed" and "failed".
    # The status of each of the tests that share an id, and why a test, or each part of it, was skipped.
    repeats: dict[str, list[TestStatus]] = field(default_factory=dict, kw_only=True)
    skips: dict[str, list[str]] = field(default_factory=dict, kw_only=True)

    def add(self, test: str, status: TestStatus, message: str = "") -> None:
        """Record a result. A repeated id keeps its worst status, and a nameless one is dropped."""
        if test := test.strip():
            self.tests[test] = worst(status, self.tests.get(test, status))
            self.explain(test, message)

    def add_test(self, test: str, status: TestStatus, message: str = "") -> None:
        """Record a result that is a test of its own, even if another has its id."""
        if (test := test.strip()) in self.tests:
            self.repeats.setdefault(test, [self.tests[test]]).append(status)
        self.add(test, status, message)

    def explain(self, test: str, text: str) -> None:
        """Add a line to a failure's text, up to a bound."""
        known = self.messages.get(test, "")
        if text.strip() and len(known) < MESSAGE_CHARS:
            self.messages[test] = (f"{known}\n{text}" if known else text)[:MESSAGE_CHARS]


def worst(*statuses: TestStatus) -> TestStatus:
    return max(statuses, key=_RANK.__getitem__)


def merge(reports: Iterable[Report]) -> Report:
    """One report of many. Where an id repeats, its worst status wins."""
    merged = Report()
    runners: dict[str, None] = {}
    for report in reports:
        for test, status in report.tests.items():
            if test in merged.tests or test in report.repeats:
                before = [merged.tests[test]] if test in merged.tests else []
                merged.repeats.setdefault(test, before).extend(report.repeats.get(test, [status]))
            merged.add(test, status, "" if test in merged.messages else report.messages.get(test, ""))
        for alias, tests in report.aliases.items():
            merged.aliases[alias] = list(dict.fromkeys([*merged.aliases.get(alias, []), *tests]))
        merged.skips |= report.skips
        merged.problems += report.problems
        merged.failures_only |= report.failures_only
        merged.totals.update(report.totals)
        runners |= dict.fromkeys(filter(None, report.runner.split(", ")))
    merged.runner = ", ".join(runners)
    merged.problems = list(dict.fromkeys(merged.problems))
    return merged


@dataclass
class Session(Report):
    """One start of a runner within a log, to be checked against the totals that it printed."""

    first_line: int = 0
    last_line: int = 0
    named: Counter[TestStatus] = field(default_factory=Counter)
    finished: bool = False
    unique_ids: bool = False  # Whether several results under one id are always those of one test.

    def count(self, test: str, status: TestStatus, message: str = "") -> None:
        """Record a result that the totals include. `add` is for the rest, such as an unloadable file."""
        (self.add if self.unique_ids else self.add_test)(test, status, message)
        self.named[status] += 1

    def reach(self, line: int) -> None:
        """Note a line that is this runner's own."""
        self.first_line, self.last_line = self.first_line or line, line

    def finish(self, passed: int, failed: int) -> None:
        self.totals.update(passed=passed, failed=failed)
        self.finished = True

    def check(self, runner: str) -> None:
        passed, failed = self.named[TestStatus.PASSED], sum(self.named[status] for status in FAILING)
        if not self.finished:
            if self.tests:
                self.problems.append(f"The output of {runner} ends before its totals.")
        elif self.totals:
            self.failures_only |= self.totals["passed"] > 0 and passed == 0
            short = self.failures_only and passed < self.totals["passed"]
            if failed != self.totals["failed"] or (passed != self.totals["passed"] and not short):
                self.problems.append(
                    f"The totals of {runner} say {self.totals['passed']} passed and {self.totals['failed']} "
                    f"failed, but its output names {passed} and {failed}."
                )
