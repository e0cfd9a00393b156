"""Finds the tasks on which different tools all fail the same few tests, and pass the rest.

Such a test may ask for something that the prompt does not say, which reading alone can miss.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from django.db.models import QuerySet

from evaluations.models import Run, Submission, Task
from evaluations.services.tasks.recipes import recipe_types
from evaluations.verdicts import Cause, TestStatus, Verdict

FEW_TESTS = 3
LEAST_TOOLS = 2
RAN_THE_TESTS = (Cause.MISSED_TARGETS, Cause.BROKE_TESTS)


@dataclass(frozen=True)
class SharedFailure:
    """It names hidden tests, so it is for maintainers only."""

    tests: list[str]
    attempts: list[Submission]  # Those that fail these tests and no other.
    targets_passed: int  # With none, the task may only be hard.

    @property
    def tools(self) -> list[str]:
        return sorted({attempt.tool.name for attempt in self.attempts})

    @property
    def since(self) -> datetime:
        return max(attempt.created_at for attempt in self.attempts)


def shared_failures(tasks: QuerySet[Task]) -> dict[int, SharedFailure]:
    """By task id. An attempt that reached no test, such as an empty patch, is evidence neither way."""
    ready = tasks.filter(state=Task.State.READY, task_type__in=recipe_types())
    counted = Submission.objects.filter(task__in=ready, counted=True)
    failing = counted.filter(verdict=Verdict.UNRESOLVED, cause__in=RAN_THE_TESTS).exclude(
        task__in=counted.filter(verdict=Verdict.RESOLVED).values("task")
    )
    by_task = defaultdict(list)
    for attempt in failing.select_related("tool", "run").order_by("pk"):
        by_task[attempt.task_id].append(attempt)
    found = {task_id: _shared_by(attempts) for task_id, attempts in by_task.items()}
    return {task_id: shared for task_id, shared in found.items() if shared}


def failure_messages(shared: SharedFailure) -> list[tuple[str, str]]:
    """Each test, with what it said of the first attempt."""
    run = shared.attempts[0].run
    messages = run.outcome.messages if run and run.outcome else {}
    return [(test, messages.get(test, "")) for test in shared.tests]


def _shared_by(attempts: list[Submission]) -> SharedFailure | None:
    # Outcomes are large, so the counts that each submission keeps rule out most tasks first.
    close = [attempt for attempt in attempts if 0 < _miss_count(attempt) <= FEW_TESTS]
    if len({attempt.tool_id for attempt in close}) < LEAST_TOOLS:
        return None
    missed = {each: _missed(each.run.pk, each.run.finished_at) for each in attempts if each.run}
    tests = frozenset.intersection(*missed.values())
    only = [attempt for attempt in close if missed.get(attempt) == tests]
    if not tests or len({attempt.tool_id for attempt in only}) < LEAST_TOOLS:
        return None
    counts = only[0].metrics
    return SharedFailure(sorted(tests), only, counts.get("targets", 0) - counts.get("missed_targets", 0))


def _miss_count(attempt: Submission) -> int:
    return attempt.metrics.get("missed_targets", 0) + attempt.metrics.get("broken", 0)


@lru_cache(maxsize=5000)
def _missed(run_id: int, finished_at: datetime | None) -> frozenset[str]:
    """A run that has ended never changes. Its end tells it from a deleted run with the same id."""
    run = Run.objects.select_related("validation").get(pk=run_id)
    if run.outcome is None or run.validation is None:
        return frozenset()
    tests = run.outcome.tests
    return frozenset(
        test for test in run.validation.findings.required if tests.get(test) != TestStatus.PASSED
    )
