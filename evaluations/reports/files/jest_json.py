"""The JSON of Jest's `--json`, which Vitest's json reporter also writes."""

import re
from typing import IO

from evaluations.reports.files.documents import load_json, objects, texts
from evaluations.reports.lines import without_escapes
from evaluations.reports.report import Report, Session
from evaluations.verdicts import TestStatus

NAME = "Jest JSON"
SIGN = re.compile(r'\{.*?"(?:testResults|num[A-Z]\w{1,30}Tests)"\s*:', re.DOTALL)

_STATUSES = {"passed": TestStatus.PASSED, "failed": TestStatus.FAILED}


def _relative(path: str, root: str) -> str:
    """The report's paths are absolute, and an id must not depend on where the tree lay."""
    path = path.replace("\\", "/")
    if root and f"{root}/" in path:
        return path.partition(f"{root}/")[2]
    return path.rpartition("/")[2] if re.match(r"/|\w:/", path) else path


def read(name: str, stream: IO[bytes], root: str) -> Report:
    document = load_json(name, stream)
    session = Session(runner=NAME)
    for file in objects(name, document, "testResults"):
        path = _relative("".join(texts(file.get("name"))), root)
        failed_before = session.named[TestStatus.FAILED]
        for test in objects(name, file, "assertionResults"):
            status = _STATUSES.get(str(test.get("status")).lower(), TestStatus.SKIPPED)
            if status == TestStatus.PASSED and test.get("failing") is True:
                status = TestStatus.XFAILED
            title = texts(test.get("title")) or texts(test.get("fullName"))
            titles = [*texts(path), *texts(test.get("ancestorTitles")), *title]
            message = without_escapes("\n".join(texts(test.get("failureMessages"))))
            session.count(" > ".join(titles) if title or status == TestStatus.FAILED else "", status, message)
        if file.get("status") == "failed" and session.named[TestStatus.FAILED] == failed_before:
            session.add(path, TestStatus.ERROR, without_escapes("".join(texts(file.get("message")))))
    passed, failed = document.get("numPassedTests"), document.get("numFailedTests")
    if isinstance(passed, int) and isinstance(failed, int):
        session.finish(passed - session.named[TestStatus.XFAILED], failed)
        session.check(NAME)
    return session
