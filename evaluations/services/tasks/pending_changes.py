"""Carries a saved benchmark.toml to its tasks, one short transaction for each.

Saving only notes what each task is due. Until its turn a task keeps its version, and scores are provisional.
"""

import time
from collections.abc import Callable, Collection
from contextlib import suppress

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet

from evaluations.models import Benchmark, PendingChange, Run, Submission, Task
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting
from evaluations.services.queueing import queue
from evaluations.services.tasks import versions

FEW_TASKS = 10  # So many are changed while a page waits.
TASKS_A_RUN = 100  # Then other runs get their turn.
# SQLite has no line for writers. One that waits looks again every tenth of a second, so it needs such a gap.
BUSY_SECONDS, PAUSE_SECONDS = 0.5, 0.11


def note(changes: Collection[PendingChange]) -> None:
    """Each takes the place of its task's earlier one. The caller holds the locks on the tasks."""
    PendingChange.objects.bulk_create(
        changes, update_conflicts=True, unique_fields=["task"], update_fields=["fields", "digest"]
    )


def note_apply_mode(benchmark: Benchmark) -> None:
    """Follows a change of how strictly patches are applied. The caller holds the locks on the tasks."""
    affected = Submission.objects.standing().filter(versions.DEPENDS_ON_APPLY_MODE, task=OuterRef("pk"))
    task_ids = benchmark.tasks.filter(Exists(affected)).values_list("pk", flat=True)
    PendingChange.objects.bulk_create(
        [PendingChange(task_id=pk, apply_again=True) for pk in task_ids],
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=["apply_again"],
    )


def are_many(benchmark: Benchmark) -> bool:
    return PendingChange.objects.filter(task__benchmark=benchmark).count() > FEW_TASKS


def request_run(benchmark: Benchmark, user: User | None = None) -> None:
    """Queue a run for the benchmark's pending changes, if it has any and no such run waits already."""
    waiting = benchmark.runs.filter(kind=RunKind.RECONFIGURE, status=Run.Status.QUEUED)
    if PendingChange.objects.filter(task__benchmark=benchmark).exists() and not waiting.exists():
        queue.enqueue(benchmark, RunKind.RECONFIGURE, user=user)


def request_lost_runs() -> None:
    under_way = Run.objects.filter(kind=RunKind.RECONFIGURE, status__in=Run.OPEN)
    behind = Benchmark.objects.filter(pk__in=PendingChange.objects.values("task__benchmark"))
    for benchmark in behind.exclude(pk__in=under_way.values("benchmark")):
        request_run(benchmark)


def carry_out(
    tasks: QuerySet[Task], limit: int | None = None, progress: Callable[[Task], object] = lambda task: None
) -> int:
    """Give these tasks the changes that they are due, and say how many had one. Many may do so at once."""
    due = list(tasks.filter(pending_change__isnull=False).order_by("pk").values_list("pk", flat=True)[:limit])
    busy_since = time.monotonic()
    for task_id in due:
        if connection.vendor == "sqlite" and time.monotonic() - busy_since > BUSY_SECONDS:
            time.sleep(PAUSE_SECONDS)
            busy_since = time.monotonic()
        with suppress(Task.DoesNotExist):
            with transaction.atomic():
                task = counting.lock_task(task_id)
                versions.take_pending_change(task)
            progress(task)
    return len(due)
