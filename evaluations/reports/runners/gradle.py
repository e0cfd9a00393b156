"""Gradle's console. It names the tests that pass only where `testLogging` asks for them."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines, counts
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Gradle"
SIGN = re.compile(
    r"\n(?:\d+ tests? completed|(?:> Task )?:(?:\S+:)?\w*[tT]est\n"
    r"|[^\s>][^\n>]* > .* (?:PASSED|FAILED|SKIPPED)\b)"
)

_RESULT = re.compile(
    r"([^\s>].* > .*|(?:[a-z_]\w*\.)+[A-Z][\w$.]*) (PASSED|FAILED|SKIPPED)(?: \([\d.]+ ?m?s\))?"
)
_TOTALS = re.compile(r"(\d{1,9}) tests? completed(?:, \d+ \w+)*")
_TASK = re.compile(r"(?:> Task )?:(?:\S+:)?\w*[tT]est")
_QUALIFIED = re.compile(r"(?:[a-z_][\w$]*\.)+[A-Z]")
_WRAPPER = re.compile(r"Gradle (?:Test Run|Test Executor|suite|test)\b")


def _test_id(path: str) -> str:
    """From the class on: TestNG and Gradle put the names of suites and executors before it."""
    parts = [part for part in path.split(" > ") if not _WRAPPER.match(part)]
    start = next((index for index, part in enumerate(parts) if _QUALIFIED.match(part)), 0)
    return ".".join(parts[start:])


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    explained = ""
    ran_task = False
    for number, line in lines:
        if result := _RESULT.fullmatch(line):
            test, status = _test_id(result[1]), TestStatus(result[2].lower())
            session.count(test, status)
            session.reach(number)
            explained = test if status == TestStatus.FAILED else ""
        elif totals := _TOTALS.fullmatch(line):
            figures = counts(line)
            failed = figures.get("failed", 0)
            passed = int(totals[1]) - failed - figures.get("skipped", 0)
            # Only a task that fails prints totals, so earlier tasks' passes are on top of them.
            session.finish(max(passed, session.named[TestStatus.PASSED]), failed)
            session.reach(number)
            yield session
            session, explained, ran_task = Session(), "", False
        elif line.startswith(("BUILD SUCCESSFUL", "BUILD FAILED")):
            session.finished = bool(session.tests) or (ran_task and "SUCC" in line)
            session.failures_only = session.finished and not session.named[TestStatus.PASSED]
            session.reach(number)
            yield session
            session, explained, ran_task = Session(), "", False
        elif explained and line.startswith("    "):
            session.explain(explained, line[4:])
        elif line:
            explained, ran_task = "", ran_task or bool(_TASK.fullmatch(line))
    yield session
