"""Removes the tasks that stood for candidates which nobody will accept."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from evaluations.models import Run, Task
from evaluations.models.mining import Candidate
from evaluations.services.grading import counting, run_endings, validating

# A worker goes on writing a cancelled run's log for a moment.
SETTLING = timedelta(minutes=1)


@transaction.atomic
def discard(task_id: int) -> None:
    """Stop the task's runs, and delete it. If a worker was at it just now, `discard_unwanted` does later."""
    task = counting.lock_task(task_id)
    if task.state != Task.State.PROPOSED:
        return
    runs = Run.objects.filter(version__task=task)
    validating.give_up(task, "Its candidate was dropped.")
    run_endings.cancel_all(runs, "Its candidate was dropped.")
    interrupted = Q(status=Run.Status.CANCELLED, started_at__isnull=False)
    if not runs.filter(interrupted, finished_at__gt=timezone.now() - SETTLING).exists():
        task.delete()


def discard_unwanted() -> None:
    wanted = Candidate.objects.filter(
        repository__benchmark=OuterRef("benchmark"),
        repository__name=OuterRef("repo"),
        task_num=OuterRef("task_num"),
        state=Candidate.State.PROPOSED,
    )
    for pk in Task.objects.filter(~Exists(wanted), state=Task.State.PROPOSED).values_list("pk", flat=True):
        discard(pk)
