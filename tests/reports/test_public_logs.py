"""Real logs, against the results that others published for them."""

import json
import re
from collections import Counter

from evaluations.reports.ids import match_ids
from evaluations.reports.reading import read_console


def read(folder):
    with (folder / "test_output.txt").open("rb") as log:
        return read_console(log)


def harness_differences(folder):
    """Yields each listed test whose published verdict is not ours."""
    report = read(folder)
    (instance,) = json.loads((folder / "report.json").read_text()).values()
    published = {
        test: outcome == "success"
        for name in ("FAIL_TO_PASS", "PASS_TO_PASS")
        for outcome, tests in instance["tests_status"][name].items()
        for test in tests
    }
    for test, ours in match_ids(published, report.tests, report.aliases).items():
        if published[test] != (
            bool(ours) and all(report.tests[one] in ("passed", "xfailed") for one in ours)
        ):
            yield test


# The published verdict is the one at fault in each of these.
SHARED_A_LINE = {  # Each printed "ok" on the line of a failed test, where the harness does not look.
    "django__django-11276.csci635-cb15": 2,
    "django__django-13512.vexp-93c8": 1,
    "django__django-14170.csci635-1d95": 4,
    "django__django-14792.vexp-b672": 1,
    "django__django-16429.csci635-3608": 1,
}
SHARED_A_DOCSTRING = {  # One of the tests that have it fails, and the harness keeps only the last.
    "django__django-11276.csci635-cb15": 3,
    "django__django-16429.csci635-3608": 1,
}


def test_harness_verdicts_are_reproduced(shared_data):
    runs = list((shared_data / "swe" / "harness_runs").glob("*/*"))
    assert len(runs) >= 80
    differences = Counter(run.name for run in runs for _ in harness_differences(run))
    assert differences == Counter(SHARED_A_LINE) + Counter(SHARED_A_DOCSTRING)


def words(name):
    return tuple(sorted(re.findall(r"\w+", name)))


def test_ci_logs_give_the_published_failures(shared_data):
    logs = list((shared_data / "swe" / "ci_logs").glob("*/*"))
    assert len(logs) >= 26
    for folder in logs:
        report, expected = read(folder), json.loads((folder / "expected.json").read_text())
        assert report.runner.lower() == f"{folder.parent.name} console"
        assert report.totals["failed"] == expected["tests_failed"], folder.name
        failed = {words(test) for test, status in report.tests.items() if status in ("failed", "error")}
        if "failed_test_names" in expected:
            assert failed == set(map(words, expected["failed_test_names"])), folder.name


def test_runner_logs_agree_with_their_own_totals(shared_data):
    logs = list((shared_data / "swe" / "runner_logs").glob("*/*"))
    assert len(logs) >= 13
    for folder in logs:
        report = read(folder)
        passed = sum(status == "passed" for status in report.tests.values())
        own = report.totals["passed"] or (folder / "test_output.txt").read_bytes().count(b"--- PASS: ")
        assert (passed, report.problems) == (own, []), folder.name
