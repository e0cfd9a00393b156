"""CTest's console."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import FAILING, Session
from evaluations.verdicts import TestStatus

NAME = "CTest"
SIGN = re.compile(r"\n *\d+/\d+ Test +#\d+: ")

_RESULT = re.compile(
    r" *(?:(\d{1,9})/(\d{1,9}) )?Test +#(\d+): (.*?\S) ?(?<!\.)\.*(?:   (Passed)|\*\*\*(\w.*))"
)
_TOTALS = re.compile(r"\d+% tests passed(?:, (\d{1,9}) tests? failed)? out of (\d{1,9})")
_STARTED = re.compile(r" *Start +\d+: ")


def _status(outcome: str) -> TestStatus:
    if outcome.startswith(("Skipped", "Not Run (Disabled)")):
        return TestStatus.SKIPPED
    return TestStatus.FAILED if outcome.startswith("Failed") else TestStatus.ERROR


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    results: dict[str, tuple[str, TestStatus]] = {}  # By test number.
    size = disabled = 0
    explained = ""

    def counted() -> Session:
        for test, status in results.values():
            session.count(test, status)
        return session

    for number, line in lines:
        result = _RESULT.match(line) if "Test " in line else None
        # A failing test's output follows it, and may be another CTest run's. Ours count up to one size.
        follows = result and result[1] and size in (0, int(result[2])) and result[3] not in results
        if result and (follows or results.get(result[3], ("",))[0] == result[4]):
            status = TestStatus.PASSED if result[5] else _status(result[6])
            if follows or not result[1] or status in FAILING:
                results[result[3]] = result[4], status
            size, disabled = size or int(result[2]), disabled + ("(Disabled)" in line)
            explained = result[4] if status in FAILING else ""
            session.reach(number)
        elif (totals := _TOTALS.match(line)) and results and int(totals[2]) >= len(results) - disabled:
            if int(totals[2]) > size or (explained and len(results) < size):
                continue
            failed, skipped = int(totals[1] or 0), sum(s == TestStatus.SKIPPED for _, s in results.values())
            session.finish(int(totals[2]) - failed - (skipped - disabled), failed)
            session.reach(number)
            yield counted()
            session, results, size, disabled, explained = Session(), {}, 0, 0, ""
        elif explained and not _STARTED.match(line):
            session.explain(explained, line)
    yield counted()
