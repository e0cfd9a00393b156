"""Real logs, against the results that others published for them."""

import json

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
