"""The console of `python -m doctest`. Only `-v` names the docstrings that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Python doctest"
SIGN = re.compile(r"\n\d+ items? (?:passed all tests|had failures):\n")

_ITEM = re.compile(r" +\d+ (?:tests?|(of) +\d+) in (\S+)")


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    in_list = False
    for number, line in lines:
        if SIGN.match(f"\n{line}\n"):
            in_list = True
            session.reach(number)
        elif in_list and (item := _ITEM.fullmatch(line)):
            session.count(item[2], TestStatus.FAILED if item[1] else TestStatus.PASSED)
        elif session.tests and line.startswith(("Test passed.", "***Test Failed***")):
            # Its totals count examples, not docstrings.
            session.finished, session.failures_only = True, not session.named[TestStatus.PASSED]
            session.reach(number)
            yield session
            session = Session()
        else:
            in_list = False
    yield session
