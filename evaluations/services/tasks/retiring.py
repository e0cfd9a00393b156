"""Takes a task out of every queue and score, and puts it back. Its results and history stay."""

from django.contrib.auth.models import User
from django.db import transaction

from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Task
from evaluations.models.reviews import HistoryEntry
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, regrading, run_endings, validating

MAX_REASON_CHARS = 2000


@transaction.atomic
def retire(task: Task, user: User | None, reason: str) -> list[Task]:
    """Retire the task, or its whole chain, and return those tasks. Doing it again changes nothing.

    Answers that were handed in are still graded, and assistants that are at work finish.
    """
    reason = checked_reason(reason)
    tasks = _locked(task)
    for each in tasks:
        if each.state != Task.State.RETIRED:
            _set_state(each, Task.State.RETIRED)
            record(each, user, HistoryEntry.Action.RETIRE, reason)
            _cancel_unneeded_work(each)
    _recount(tasks)
    return tasks


@transaction.atomic
def restore(task: Task, user: User | None, reason: str = "") -> list[Task]:
    """Undo `retire`, and queue what changes to the task have made necessary meanwhile."""
    reason = reason.strip() and checked_reason(reason)
    tasks = _locked(task)
    for each in tasks:
        if each.state == Task.State.RETIRED:
            _set_state(each, each.state_in_use)
            record(each, user, HistoryEntry.Action.UNRETIRE, reason)
            _catch_up(each)
    _recount(tasks)
    return tasks


def checked_reason(reason: str) -> str:
    if not (reason := reason.strip()):
        raise InputError("Give a reason. It goes into the history.")
    if len(reason) > MAX_REASON_CHARS:
        raise InputError(f"A reason has at most {MAX_REASON_CHARS:,} characters, not {len(reason):,}.")
    return reason


def record(task: Task, user: User | None, action: str, reason: str = "") -> None:
    username = user.get_username() if user else "The command line"
    HistoryEntry.objects.create(task=task, user=user, username=username, action=action, reason=reason)


def last_retirement(task: Task) -> HistoryEntry | None:
    """Who retired the task and why, while it is retired."""
    if task.state != Task.State.RETIRED:
        return None
    return task.history.filter(action=HistoryEntry.Action.RETIRE).last()


def _locked(task: Task) -> list[Task]:
    """Each checkpoint starts from the answer to the one before, so a chain goes and comes back whole."""
    task = counting.lock_task(task.pk)
    if task.state == Task.State.PROPOSED:
        raise InputError(f"{task} has not been accepted, so it is in no score. Drop its candidate instead.")
    return list(task.chain_tasks()) if task.chain else [task]


def _set_state(task: Task, state: str) -> None:
    task.state = state
    task.save(update_fields=["state"])


def _cancel_unneeded_work(task: Task) -> None:
    reason = "The task was retired."
    runs = Run.objects.filter(version__task=task)
    run_endings.cancel_all(runs.filter(kind=RunKind.ASSISTANT, status=Run.Status.QUEUED), reason)
    if not runs.filter(status__in=Run.OPEN).exclude(kind=RunKind.REFERENCE).exists():
        validating.give_up(task, reason)


def _catch_up(task: Task) -> None:
    if task.version is None:
        return
    regrading.regrade_stale(task)
    for submission in task.submissions.all():
        counting.refresh(submission)
    validating.resume(task)


def _recount(tasks: list[Task]) -> None:
    for task in tasks:
        for tool_id in set(task.submissions.values_list("tool_id", flat=True)):
            counting.recount(task.pk, tool_id)
    Benchmark.touch(tasks[0].benchmark_id)
