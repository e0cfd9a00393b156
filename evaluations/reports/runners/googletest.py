"""GoogleTest's console."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "GoogleTest"
SIGN = re.compile(r"\n\[ RUN      \] ")

_RESULT = re.compile(r"\[ +(OK|FAILED|SKIPPED) +\] ([^\s,]+)")
_PASSED = re.compile(r"\[  PASSED  \] (\d{1,9}) tests?")
_STATUSES = {"OK": TestStatus.PASSED, "FAILED": TestStatus.FAILED, "SKIPPED": TestStatus.SKIPPED}


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    running = ""
    for number, line in lines:
        if line.startswith("[ RUN      ] "):
            session.add(running, TestStatus.ERROR)  # It crashed the program.
            running = line.removeprefix("[ RUN      ] ")
            session.reach(number)
        elif (result := _RESULT.search(line)) and result[2] == running:
            session.count(running, _STATUSES[result[1]])
            if result[1] == "OK":
                session.messages.pop(running, None)
            running = ""
        elif result and result[1] != "OK" and result[2] in session.tests:
            session.add(result[2], _STATUSES[result[1]])
        elif running:
            session.explain(running, line)
        elif passed := _PASSED.match(line):
            session.finish(int(passed[1]), session.named[TestStatus.FAILED])
            session.reach(number)
        if session.finished and line.startswith("[==========] Running"):
            yield session
            session = Session()
    session.add(running, TestStatus.ERROR)
    yield session
