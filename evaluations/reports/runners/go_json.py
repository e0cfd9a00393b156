"""The events of `go test -json`, one a line."""

import json
import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import FAILING, Session
from evaluations.reports.runners.go import RESULT, STATUSES
from evaluations.verdicts import TestStatus

NAME = "go test -json"
SIGN = re.compile(r'\n\{ ?"(?:Time|Action|ImportPath)": ?"')


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    running: dict[str, TestStatus] = {}  # With the status that each gets if no event ends it.
    open_packages: set[str] = set()
    failing_packages: set[str] = set()
    for number, line in lines:
        try:
            event = json.loads(line) if line.startswith("{") else {}
        except (ValueError, RecursionError):
            continue
        action, package, name = (str(event.get(key) or "") for key in ("Action", "Package", "Test"))
        if not action or not (package or name):
            continue
        session.reach(number)
        test = "::".join(filter(None, (package, name))).encode(errors="replace").decode()
        if action == "output":
            output = str(event.get("Output", "")).rstrip()
            session.explain(test, output)
            # Before Go 1.20, a result that follows output with no newline gets no event of its own.
            if test in running and (glued := RESULT.search(output)) and glued[2] == name:
                running[test] = STATUSES[glued[1].lower()]
        elif action in ("run", "start"):
            running |= {test: TestStatus.ERROR} if name else {}
            open_packages |= {package} if package else set()
        elif action in STATUSES and name:
            if running.pop(test, None) or action == "fail":  # Anything else was printed by a test.
                session.add(test, STATUSES[action])
            failing_packages |= {package} if action == "fail" else set()
        elif action in STATUSES:
            open_packages.discard(package)
            if action == "fail" and package not in failing_packages:
                session.add(package, TestStatus.ERROR)
        if action in STATUSES and session.tests.get(test) not in FAILING:
            session.messages.pop(test, None)
    for test, status in running.items():
        session.add(test, status)
    session.finished = bool(session.first_line) and not open_packages
    yield session
