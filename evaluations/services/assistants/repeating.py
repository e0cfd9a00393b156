"""Sets a launch's assistant to work again, every so many days, on the tasks that are new since."""

from datetime import timedelta
from fnmatch import fnmatchcase

from django.db import transaction
from django.utils import timezone

from evaluations.models import Task
from evaluations.models.assistants import Launch
from evaluations.services.assistants import launches

# Cancelling a launch ends its repeats too.
RESTING = (Launch.State.FINISHED, Launch.State.STOPPED)


def repeat_due_launches() -> None:
    for pk in Launch.objects.filter(state__in=RESTING).exclude(repeat_days=None).values_list("pk", flat=True):
        _repeat(pk)


def stop(launch: Launch) -> None:
    Launch.objects.filter(pk=launch.pk).update(repeat_days=None)


@transaction.atomic
def _repeat(pk: int) -> None:
    launch, now = Launch.objects.select_for_update().get(pk=pk), timezone.now()
    if launch.state not in RESTING or not launch.repeat_days:
        return
    if now < (launch.repeated_at or launch.created_at) + timedelta(days=launch.repeat_days):
        return
    new = _new_tasks(launch)
    launch.task_ids, launch.repeated_at = [*launch.task_ids, *new], now
    launch.save(update_fields=["task_ids", "repeated_at"])
    if new:
        launches.resume(launch)


def _new_tasks(launch: Launch) -> list[int]:
    """Those that it would be given today and has not had. Chains are left out: each needs its start."""
    ready = launches.open_tasks(launch.benchmark).filter(state=Task.State.READY, chain="")
    had, patterns = set(launch.task_ids), launch.task_patterns or ["*"]
    return [
        task.pk
        for task in ready
        if task.pk not in had
        and launch.task_type in ("", task.task_type)
        and any(fnmatchcase(task.key, pattern) for pattern in patterns)
    ]
