"""Grades submissions again. Every function here needs the lock on the task."""

from django.db.models import Q, QuerySet

from evaluations.models import Run, Submission, Task
from evaluations.payloads import GradePayload
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, run_endings
from evaluations.services.queueing import queue


def regradable(task: Task) -> QuerySet[Submission]:
    """The submissions that still stand, and whose patch alone decides their verdict."""
    return task.submissions.standing().filter(run__kind=RunKind.GRADE)


def grade_again(submission: Submission, *, turn: int = 0, **payload: bool) -> Run:
    """Add a run that applies the patch afresh to the task's current version, in place of any open one."""
    task = Task.objects.get(pk=submission.task_id)
    run_endings.cancel_all(submission.runs.all(), "The task changed, and a newer run took its place.")
    run = queue.enqueue(
        task.benchmark,
        RunKind.GRADE,
        GradePayload.from_json({"apply": True, **payload}),
        submission.user,
        version=task.version,
        submission=submission,
        validation=task.validation,
        status=Run.Status.QUEUED if task.validation_id else Run.Status.WAITING,
        turn=turn if payload else Run.objects.filter(status=Run.Status.QUEUED).count(),
    )
    counting.refresh(submission)
    return run


def regrade_stale(task: Task) -> None:
    """Give each standing submission a run on the task's current version and validation, if it has none."""
    if task.validation_id:
        unstarted = Run.objects.filter(
            version=task.version_id, kind=RunKind.GRADE, status__in=[Run.Status.WAITING, Run.Status.QUEUED]
        )
        for run_id, name in unstarted.filter(status=Run.Status.WAITING).values_list("pk", "queue"):
            queue.announce(run_id, name)
        unstarted.update(status=Run.Status.QUEUED, validation=task.validation_id)
    if not task.is_in_use:
        return
    current = Q(run__version=task.version_id, run__validation=task.validation_id)
    for submission in regradable(task).exclude(pk__in=task.submissions.filter(current)).order_by("pk"):
        grade_again(submission)
