"""The events of `go test -json`, one a line."""

import json
import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import FAILING, Session
from evaluations.reports.runners.go import STATUSES
from evaluations.verdicts import TestStatus

NAME = "go test -json"
SIGN = re.compile(r'\n\{ ?"(?:Time|Action|ImportPath)": ?"')


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    running: set[str] = set()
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
            session.explain(test, str(event.get("Output", "")).rstrip())
        elif action in ("run", "start"):
            running |= {test} if name else set()
            open_packages |= {package} if package else set()
        elif action in STATUSES and name:
            running.discard(test)
            session.add(test, STATUSES[action])
            failing_packages |= {package} if action == "fail" else set()
        elif action in STATUSES:
            open_packages.discard(package)
            if action == "fail" and package not in failing_packages:
                session.add(package, TestStatus.ERROR)
        if action in STATUSES and session.tests.get(test) not in FAILING:
            session.messages.pop(test, None)
    for test in sorted(running):  # A panic or a timeout ended it.
        session.add(test, TestStatus.ERROR)
    session.finished = bool(session.first_line) and not open_packages
    yield session
