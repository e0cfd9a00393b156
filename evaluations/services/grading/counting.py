"""Keeps each submission's standing result, and which submissions count, in step with what happened."""

from django.db import transaction

from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.run_kinds import traits_of
from evaluations.verdicts import Verdict


def lock_task(task_id: int) -> Task:
    """Every change to a task's runs and submissions takes this lock first, inside a transaction."""
    return Task.objects.select_for_update(no_key=True).get(pk=task_id)


@transaction.atomic(savepoint=False)
def refresh(submission: Submission) -> None:
    """Take the verdict from the saved override, else from the latest run that was not cancelled."""
    task = lock_task(submission.task_id)
    runs = Run.objects.filter(submission=submission).order_by("-pk")
    run = runs.exclude(status=Run.Status.CANCELLED).first() or runs.first()
    stored = Submission.objects.filter(pk=submission.pk)
    override = stored.values_list("override", flat=True).get()
    fields = {
        "run": run,
        "verdict": override or (run.verdict if run else ""),
        "cause": run.cause if run and override in ("", run.verdict) else "",
        "metrics": run.metrics if run else {},
    }
    stored.update(**fields)
    for name, value in fields.items():
        setattr(submission, name, value)
    Benchmark.touch(task.benchmark_id)


@transaction.atomic(savepoint=False)
def recount(task_id: int, tool_id: int) -> None:
    """A tool's first submission counts, or its first n where that first one declared n."""
    task = lock_task(task_id)
    submissions = Submission.objects.filter(task_id=task_id, tool_id=tool_id)
    rows = submissions.filter(withdrawn=False, outdated=False).order_by("pk")
    standing = list(rows.values_list("pk", "declared_attempts", "verdict", "run__kind"))
    declared = standing[0][1] if standing else 0
    # An episode that our own failure ended can never get a verdict, so a later attempt takes its place.
    standing.sort(key=lambda row: row[2] == Verdict.ERROR and not traits_of(row[3]).grades_patch)
    counted = [row[0] for row in standing[:declared]]
    submissions.filter(counted=True).exclude(pk__in=counted).update(counted=False)
    submissions.filter(counted=False, pk__in=counted).update(counted=True)
    Benchmark.touch(task.benchmark_id)
