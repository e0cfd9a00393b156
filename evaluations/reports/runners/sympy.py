"""The console of sympy's own `bin/test`. Only `--verbose` names the tests that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines, counts
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "sympy"
SIGN = re.compile(r"\n(?:=+ test process starts =|=* ?tests finished: \d)")

_FILE = re.compile(r"(\S+\.py) ?\[(\d+|\?)\]")
_TEST = re.compile(r"(test_\w+)(?: |$)")
_FILE_VERDICT = re.compile(r" ?\[(?:OK|FAIL)\]$")
_DETAIL = re.compile(r"_* ?(\S+\.py)(?::(\w+))? ?_*")
_STATUSES = {
    "ok": TestStatus.PASSED,
    "F": TestStatus.FAILED,
    "E": TestStatus.ERROR,
    "f": TestStatus.XFAILED,
    "X": TestStatus.XPASSED,
    # Plainly, as too slow, past its time, and from the keyboard.
    **dict.fromkeys("swTK", TestStatus.SKIPPED),
}


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    results: dict[str, TestStatus] = {}
    path = test = explained = before = totals = ""
    for number, line in lines:
        if totals or "tests finished: " in line:
            totals += f" {line}"
            if "seconds" not in totals and len(totals) < 300:  # The totals wrap at the terminal's width.
                continue
            figures = counts(totals)
            session.finish(figures.get("passed", 0), figures.get("failed", 0) + figures.get("exceptions", 0))
            session.reach(number)
            yield _counted(session, results)
            session, results = Session(), {}
            path = test = explained = totals = ""
        elif "= test process starts =" in line:
            session.reach(number)
        elif before.startswith("_" * 20) and not before.strip("_") and (detail := _DETAIL.fullmatch(line)):
            explained = f"{detail[1]}::{detail[2]}" if detail[2] else detail[1]
            if results.get(explained) not in (TestStatus.FAILED, TestStatus.ERROR):
                results[explained] = TestStatus.FAILED if detail[2] else TestStatus.ERROR
        elif explained:
            session.explain(explained, line.strip("_"))
        elif file := _FILE.match(line):
            path, test = file[1], ""
        elif path:
            if started := _TEST.match(line):
                test = f"{path}::{started[1]}"
            word = _FILE_VERDICT.sub("", line).rstrip().rpartition(" ")[2]
            if test and word in _STATUSES:
                results[test] = _STATUSES[word]
            if not line.strip() and before.endswith(("[OK]", "[FAIL]")):
                test = ""
        before = line
    yield _counted(session, results)


def _counted(session: Session, results: dict[str, TestStatus]) -> Session:
    for test, status in results.items():
        session.count(test, status)
    return session
