"""Jest's console. Only `--verbose`, or a run of one file, names the tests that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines, counts, indent_of
from evaluations.reports.report import Session
from evaluations.verdicts import TestStatus

NAME = "Jest"
SIGN = re.compile(r"\n(?:Tests: +\d.* total\n| ?(?:PASS|FAIL) {1,2}(?:\S+ +)?\S+\.[cm]?[jt]sx?(?: \(.*)?\n)")

_FILE = re.compile(r" ?(PASS|FAIL) {1,2}((?!.* [>\[] ).*\.\w+)(?: \([\d.]+ ?m?s.*\)| \(\d+ MB heap size\))?")
_RESULT = re.compile(r"([✓√✕\u00d7○✎]) (.*)")
_DURATION = re.compile(r" \([\d.]+ ?m?s\)$")
_NOT_A_TEST = re.compile(r"Console$|(?:Validation|Deprecation) Warning|process\.exit called| ")
_JOINT = " \u203a "


def _result(symbol: str, title: str) -> tuple[str, TestStatus]:
    if symbol in "○✎":
        return re.sub(r"^(?:skipped \d+ tests?$|skipped |todo )", "", title), TestStatus.SKIPPED
    return _DURATION.sub("", title), TestStatus.PASSED if symbol in "✓√" else TestStatus.FAILED


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    path = explained = ""
    failing = in_tree = False
    titles: list[str] = []
    counted: set[tuple[str, str]] = set()  # A failure is shown in the tree, in full, and in the summary.
    for number, line in lines:
        if file := _FILE.fullmatch(line):
            path, failing, in_tree, titles, explained = file[2], file[1] == "FAIL", True, [], ""
            session.reach(number)
        elif line.startswith("Tests: ") and line.endswith(" total"):
            figures = counts(line)
            session.reach(number)
            session.finish(figures.get("passed", 0), figures.get("failed", 0))
            yield session
            session, counted = Session(), set()
            failing, in_tree, explained = False, False, ""
        elif line.startswith("  ● "):
            in_tree, title, explained = False, line[4:], ""
            if title == "Test suite failed to run" and failing:
                session.add(explained := path, TestStatus.ERROR)
            elif failing and not _NOT_A_TEST.match(title) and (path, title) not in counted:
                counted.add((path, title))
                session.count(explained := title, TestStatus.FAILED)
            elif title not in session.messages and (path, title) in counted:
                explained = title
        elif in_tree and line.startswith("  "):
            del titles[indent_of(line) // 2 - 1 :]
            if result := _RESULT.fullmatch(line.lstrip()):
                title, status = _result(result[1], result[2])
                test = _JOINT.join([*titles, title]) if title else ""
                session.count(test, status)
                if status == TestStatus.FAILED:
                    counted.add((path, test))
            else:
                titles.append(line.strip())
        elif explained and line.startswith("    "):
            session.explain(explained, line[4:])
        elif not line:
            in_tree = False
    yield session
