"""The JSON of Mocha's json reporter."""

import re
from typing import IO

from evaluations.reports.files.documents import load_json, objects, texts
from evaluations.reports.report import Report
from evaluations.verdicts import TestStatus

NAME = "Mocha JSON"
SIGN = re.compile(r'\{.*?"(?:stats|fullTitle)"\s*:', re.DOTALL)

_LISTS = {"passes": TestStatus.PASSED, "pending": TestStatus.SKIPPED, "failures": TestStatus.FAILED}


def read(name: str, stream: IO[bytes], root: str) -> Report:
    document = load_json(name, stream)
    report = Report(runner=NAME)
    for key, status in _LISTS.items():
        for test in objects(name, document, key):
            error = test.get("err")
            message = texts(error.get("stack") or error.get("message")) if isinstance(error, dict) else []
            report.add_test("".join(texts(test.get("fullTitle"))), status, "".join(message))
    return report
