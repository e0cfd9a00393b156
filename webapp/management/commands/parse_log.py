import sys
from argparse import ArgumentParser
from collections import Counter
from typing import Any

from evaluations.errors import InputError
from evaluations.reports.reading import Report, read_report
from webapp.commandline.base import GoldrunCommand


class Command(GoldrunCommand):
    help = "Print each test's status from a report file or a console log, whichever runner wrote it."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a report or a log, or - for standard input")

    def run(self, *args: Any, **options: Any) -> None:
        report = _read(options["file"])
        for test, status in report.tests.items():
            self.row({"id": test, "status": str(status)})
        found = ", ".join(f"{count} {status}" for status, count in Counter(report.tests.values()).items())
        self.progress(f"Read as {report.runner}: {found or 'no test is named'}.")
        if report.totals:
            self.progress(
                f"Its own totals: {report.totals['passed']} passed, {report.totals['failed']} failed."
            )
        if report.failures_only:
            self.progress(
                "This output names only failures, or only some of the tests that passed. To grade with this "
                "runner, have the recipe ask for a report file: put {report} in `test`, or set `reports`."
            )
        for problem in report.problems:
            self.progress(f"Warning: {problem}")


def _read(path: str) -> Report:
    if path == "-":
        return read_report("The input", sys.stdin.buffer)
    try:
        with open(path, "rb") as stream:
            return read_report(path, stream)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
