"""The console of `go test`. Only `-v` names the tests that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines, indent_of
from evaluations.reports.report import FAILING, Session, worst
from evaluations.verdicts import TestStatus

NAME = "Go"
_PACKAGE = r"(ok|FAIL)[ \t]+(\S+)[ \t]+(?:[\d.]+s\b|\(cached\)|\[(?:build|setup) failed\])"
SIGN = re.compile(rf"\n(?:=== RUN +\S|--- FAIL: |{_PACKAGE})")

STATUSES = {"pass": TestStatus.PASSED, "fail": TestStatus.FAILED, "skip": TestStatus.SKIPPED}

_ENDED = re.compile(_PACKAGE)
_ACTIVE = re.compile(r"=== (RUN|CONT|NAME|PAUSE) +(\S+)$")
RESULT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+ ?s(?:econds)?\)$")


def _package(name: str, tests: Session, started: set[str], outcome: str) -> Session:
    """A package is named only after its tests."""
    session = Session(first_line=tests.first_line, last_line=tests.last_line, finished=bool(outcome))
    for test, status in (dict.fromkeys(sorted(started), TestStatus.ERROR) | tests.tests).items():
        message = tests.messages.get(test, "") if status in FAILING else ""
        session.add(f"{name}::{test}" if name else test, status, message)
    failed = any(status in FAILING for status in session.tests.values())
    if outcome == "FAIL" and not failed:
        session.add(name, TestStatus.ERROR, "The package failed outside its tests, or did not build.")
    elif outcome == "ok" and failed:
        session.problems.append(f"Go calls {name} ok, but not all of its tests passed.")
    return session


def read(lines: Lines) -> Iterator[Session]:
    tests = Session()
    started: set[str] = set()
    active = verdict = ""
    for number, line in lines:
        if line.startswith('{"'):
            continue  # An event of `go test -json`, which quotes lines like ours.
        if ended := _ENDED.match(line):
            tests.reach(number)
            session = _package(ended[2], tests, started, ended[1])
            session.failures_only = not started and "[" not in line
            yield session
            tests, started, active, verdict = Session(), set(), "", ""
        elif (event := _ACTIVE.search(line)) and not line[0].isspace():
            active = event[2]
            started |= {active} if event[1] == "RUN" else set()
            tests.reach(number)
        elif result := RESULT.search(line):
            name, status = result[2], STATUSES[result[1].lower()]
            # What a test logs is indented further than any result of that name could be.
            in_place = indent_of(line) <= 4 * name.count("/")
            if in_place and (name in started or (not started and status == TestStatus.FAILED)):
                active = name
                tests.tests[name] = worst(status, tests.tests.get(name, status))
                tests.reach(number)
        elif line in ("PASS", "FAIL"):
            verdict = line.replace("PASS", "ok")
        elif active:
            tests.explain(active, line.strip())
    if started or tests.tests:  # A test binary that was run directly names no package.
        yield _package("", tests, started, verdict)
