"""Report files that are one document. Line-by-line formats, such as TAP, are read as runners."""

import re
from typing import IO, Protocol

from evaluations.registry import Registry
from evaluations.reports.report import Report


class ReportFile(Protocol):
    NAME: str
    SIGN: re.Pattern[str]  # Matches the start of such a file.

    def read(self, name: str, stream: IO[bytes], root: str) -> Report: ...


REPORT_FILES: Registry[ReportFile] = Registry(
    junit_xml="evaluations.reports.files.junit_xml",
    jest_json="evaluations.reports.files.jest_json",
    mocha_json="evaluations.reports.files.mocha_json",
)
