"""Each test of a run beside the gold run and the baseline."""

from dataclasses import dataclass

from evaluations.verdicts import Findings, Outcome, TestStatus

TARGETS, KEPT, UNCOUNTED = "Target tests", "Tests that must keep passing", "Tests that do not count"
UNSORTED = "Tests"  # Before validating has said which count.
FAILING = {TARGETS: "Target tests that do not pass", KEPT: "Regressions"}
MISSING = "missing"


@dataclass(frozen=True)
class Result:
    id: str
    group: str
    status: str
    gold: str
    baseline: str
    message: str
    flaky: bool

    @property
    def against(self) -> bool:
        """Whether it stands between the submission and `resolved`."""
        return self.group in FAILING and self.status != TestStatus.PASSED

    @property
    def heading(self) -> str:
        return FAILING[self.group] if self.against else self.group


def compare_tests(
    outcome: Outcome, findings: Findings, gold: Outcome | None, baseline: Outcome | None
) -> list[Result]:
    """Failures first, and within them and the rest, targets first."""
    groups = dict.fromkeys([*outcome.tests, *(gold.tests if gold else ())], UNCOUNTED)
    flaky = set(findings.flaky)
    if findings.no_gold:  # Then a test counts even if it did not load at the start.
        excused = (TestStatus.SKIPPED, TestStatus.XFAILED)
        groups |= {
            test: TARGETS
            for test, status in outcome.tests.items()
            if status not in excused and test not in flaky
        }
    elif not findings.required:
        groups = dict.fromkeys(groups, UNSORTED)
    groups |= dict.fromkeys(findings.required, KEPT) | dict.fromkeys(findings.fail_to_pass, TARGETS)
    results = [
        Result(
            id=test,
            group=group,
            status=outcome.tests.get(test, MISSING),
            gold=gold.tests.get(test, MISSING) if gold else "",
            baseline=baseline.tests.get(test, MISSING) if baseline else "",
            message=outcome.messages.get(test, ""),
            flaky=test in flaky,
        )
        for test, group in groups.items()
    ]
    order = [TARGETS, KEPT, UNCOUNTED, UNSORTED]
    return sorted(
        results, key=lambda row: (not row.against, order.index(row.group), row.status == TestStatus.PASSED)
    )


def broken_elsewhere(broken: dict[str, list[str]], results: list[Result]) -> list[Result]:
    """The results, headed by the tests beyond the required ones that the patch breaks."""
    rows = [
        Result(test, KEPT, status, TestStatus.PASSED, "", message, flaky=False)
        for test, (status, message) in broken.items()
    ]
    return rows + [result for result in results if result.id not in broken]
