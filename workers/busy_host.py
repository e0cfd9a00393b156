"""Tells a patch that is slow from a host that is busy, by running gold straight after."""

import re

from evaluations.errors import PlatformError
from evaluations.judging import FAILURES
from evaluations.models import Validation
from evaluations.payloads import ReferencePayload
from evaluations.run_kinds import StepRole
from evaluations.verdicts import Findings, Outcome, TestStatus
from workers.context import WorkerContext

WELL_INSIDE = 0.5  # The share of the time limit that gold may use.
NO_CONTROL = (
    "The run timed out, and the task has no reference that ends in time to show that the host was fit."
)
ADVICE = "Lower GOLDRUN_CONCURRENCY, or raise the recipe's timeout_seconds."

# How pytest-timeout, subprocess, Jest, Vitest, Mocha, Go and JUnit say that a single test took too long.
_TOO_SLOW = re.compile(r"timed[ -]?out|timeout (?:of|>|\(>)|TimeoutE|DeadlineExceeded", re.IGNORECASE)


def rule_out_busy_host(context: WorkerContext, validation: Validation, outcome: Outcome) -> list[str]:
    """Raise `PlatformError` if the host may be why `outcome` ran out of time. Returns any flags."""
    task_type, content = validation.version.task.type, validation.version.content
    findings = validation.findings
    stopped = task_type.ran_out_of_wall_time(outcome)
    slow_tests = _slow_tests(findings, outcome)
    if not (stopped or slow_tests):
        return []
    reference = validation.gold_run or validation.baseline_run
    if not reference or not reference.outcome or reference.outcome.limit:
        return [NO_CONTROL] if stopped else []
    tree = task_type.graded_tree(context.mirror, content, ReferencePayload.from_json(reference.payload).tree)
    context.largest_time_share = 0.0
    with context.steps_as(StepRole.GOLD_CONTROL):
        control = task_type.execute(context, content, tree, findings if task_type.cacheable else None)
    share = context.largest_time_share or control.seconds / content.recipe.timeout_seconds
    if control.limit == "time" or (stopped and share > WELL_INSIDE):
        took = "timed out too" if control.limit else f"took {share:.0%} of the time limit"
        raise PlatformError(
            f"The host is too busy to judge a timeout: straight after it, gold {took}. {ADVICE}"
        )
    if validation.gold_run and _slow_tests(findings, control):
        raise PlatformError(f"The host is too busy to judge tests that time out: gold's do too. {ADVICE}")
    return []


def _slow_tests(findings: Findings, outcome: Outcome) -> list[str]:
    """The required tests that failed, if their runner's own time limit is all that went wrong."""
    missed = [test for test in findings.required if outcome.tests.get(test) != TestStatus.PASSED]
    slow = (
        outcome.tests.get(test) in FAILURES and _TOO_SLOW.search(outcome.messages.get(test, ""))
        for test in missed
    )
    return missed if all(slow) else []
