"""The console of doctest, the C++ framework. `--success` or `--duration` names the cases that pass."""

import re
from collections.abc import Iterator

from evaluations.reports.lines import Lines, counts
from evaluations.reports.report import Session, worst
from evaluations.verdicts import TestStatus

NAME = "doctest"
SIGN = re.compile(r"\n\[doctest\] (?:test cases:|doctest version)")

_CASE = re.compile(r"TEST CASE:  (.*)|  (Scenario: .*)")
_ASSERTION = re.compile(r"\S.*?(?::\d+|\(\d+\)): (?:FATAL )?(ERROR|SUCCESS):")
_DURATION = re.compile(r"\d+\.\d{6} s: (.*)")
_VERDICTS = {
    "marking it as not failed": TestStatus.XFAILED,
    "Marking it as failed!": TestStatus.FAILED,
    "so marking it as failed!": TestStatus.FAILED,
    "Test case exceeded time limit": TestStatus.FAILED,
}


def read(lines: Lines) -> Iterator[Session]:
    session = Session()
    results: dict[str, TestStatus] = {}
    case = path = suite = ""
    in_heading = False

    def counted() -> Session:
        for test, status in results.items():
            session.count(test, status)
        return session

    for number, line in lines:
        if line.startswith("[doctest] test cases:"):
            figures = counts(line)
            expected = sum(status == TestStatus.XFAILED for status in results.values())
            session.failures_only = len(results) < figures.get("passed", 0) + figures.get("failed", 0)
            session.finish(figures.get("passed", 0) - expected, figures.get("failed", 0))
            session.reach(number)
            yield counted()
            session, results, case = Session(), {}, ""
        elif line.startswith("[doctest] doctest version"):
            session.reach(number)
        elif line.endswith("=" * 79):
            in_heading, case, suite = True, "", ""
        elif in_heading and line.startswith("TEST SUITE: "):
            suite = line.removeprefix("TEST SUITE: ") + " > "
        elif in_heading and not case and (named := _CASE.fullmatch(line)):
            case = path = suite + (named[1] or named[2] or "")
            session.reach(number)
        elif in_heading and case and line:
            # Datasets list subcases, which count as their case does.
            path += f" > {line.strip()}"
            session.aliases[path] = session.aliases[path.removeprefix(suite)] = [case]
        elif in_heading:
            in_heading = not case
        elif timed := _DURATION.fullmatch(line):
            results.setdefault(case if case.endswith(timed[1]) else timed[1], TestStatus.PASSED)
        elif case and (verdict := next((s for text, s in _VERDICTS.items() if text in line), None)):
            results[case] = verdict
        elif case and (assertion := _ASSERTION.match(line)):
            status = TestStatus.FAILED if assertion[1] == "ERROR" else TestStatus.PASSED
            results[case] = worst(status, results.get(case, status))
            session.explain(case, line if status == TestStatus.FAILED else "")
    yield counted()
