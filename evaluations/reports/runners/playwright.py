"""Playwright's console. Only the list reporter names the tests that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Playwright"
SIGN = re.compile(r"\nRunning \d+ tests? using \d+ worker")

_TITLE = r"((?:\[[^\]]*\] \u203a )?\S[^\u203a]*?):\d+:\d+( \u203a .*)"
_ROW = re.compile(rf"  (✓|ok|✘|x|-) +(?:\d+ )?{_TITLE}")
_LISTED = re.compile(rf"(?:    |  \d+\) ){_TITLE}")
_NOTES = re.compile(r"(?: \(retry #\d+\))?(?: \([\d.]+(?:ms|s|m|h)\))?$")
_FIGURE = re.compile(r"  (\d{1,9}) (failed|interrupted|flaky|skipped|did not run|passed)(?: \(.*\))?")
# A cross that the summary does not call a failure was expected.
_ROWS = {**dict.fromkeys(("✓", "ok"), TestStatus.PASSED), "-": TestStatus.SKIPPED}
_GROUPS = {"failed": TestStatus.FAILED, "interrupted": TestStatus.SKIPPED, "flaky": TestStatus.PASSED}


def _close(session: Session, rows: dict[str, TestStatus], figures: dict[str, int]) -> Session:
    for test, status in rows.items():
        session.count(test, TestStatus.FAILED if status == TestStatus.XFAILED and not figures else status)
    if figures:
        passed = figures.get("passed", 0) + figures.get("flaky", 0) - session.named[TestStatus.XFAILED]
        session.failures_only = session.named[TestStatus.PASSED] == figures.get("flaky", 0) < passed
        session.finish(passed, figures.get("failed", 0))
    return session


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    rows: dict[str, TestStatus] = {}
    figures: dict[str, int] = {}
    group = explained = ""
    for number, line in lines:
        if SIGN.match(f"\n{line}"):
            yield _close(session, rows, figures)
            session, rows, figures, group, explained = Session(), {}, {}, "", ""
            session.reach(number)
        elif not session.first_line:
            continue
        elif figure := _FIGURE.fullmatch(line):
            group, figures[figure[2]], explained = figure[2], int(figure[1]), ""
            session.reach(number)
        elif listed := _LISTED.fullmatch(line.rstrip("─= ")):
            if group in _GROUPS:
                rows[listed[1] + listed[2]] = _GROUPS[group]
            elif not line.startswith("    "):
                explained = listed[1] + listed[2]
        elif not figures and (row := _ROW.fullmatch(line)):
            rows[row[2] + _NOTES.sub("", row[3])] = _ROWS.get(row[1], TestStatus.XFAILED)
        elif explained:
            session.explain(explained, line.strip())
    yield _close(session, rows, figures)
