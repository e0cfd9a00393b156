"""Has a task's snapshot replaced. Hosts share only the database, so the wish is kept on the task."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from evaluations.models import Task, Validation
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, run_endings, validating


@transaction.atomic
def request_rebuild(task: Task, *, at: datetime | None = None, turn: int = 0) -> Validation:
    """Validate the task on a new snapshot, which each host builds before its next run of the task.

    Tasks that are asked for with the same `at` go on sharing their install.
    """
    task = counting.lock_task(task.pk)
    assert task.version
    Task.objects.filter(pk=task.pk).update(rebuilt_at=at or timezone.now())
    reason = "The task's snapshot is being rebuilt."
    for under_way in task.version.validations.filter(state=Validation.State.RUNNING):
        under_way.state, under_way.reason = Validation.State.FAILED, reason
        under_way.finished_at = timezone.now()
        under_way.save()
        run_endings.cancel_all(under_way.runs.filter(kind=RunKind.REFERENCE), reason)
    return validating.request_validation(task, again=True, turn=turn)
