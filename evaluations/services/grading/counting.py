"""Decides where each submission stands: its verdict, and whether it counts. No other module does."""

from typing import Any

from django.db import transaction
from django.db.models import F

from evaluations.models import Run, StoredOutcome, Submission, Task
from evaluations.models.submissions import NEEDS_NEW_ATTEMPT
from evaluations.payloads import GradePayload
from evaluations.run_kinds import traits_of


def lock_task(task_id: int) -> Task:
    """Every change to a task's runs and submissions takes this lock first, inside a transaction.

    A chain is locked whole, because what counts on one checkpoint decides what counts on the next.
    """
    locking = Task.objects.select_for_update(no_key=True)
    for task in locking.filter(pk=task_id, chain="").order_by():
        return task
    chain = Task.objects.get(pk=task_id).chain_tasks().values("pk")
    return {task.pk: task for task in locking.filter(pk__in=chain).order_by("pk")}[task_id]


def is_current(run: Run, task: Task) -> bool:
    """Whether the run judges by what the task demands now, so that its verdict may count."""
    if traits_of(run.kind).grades_patch:
        return (run.version_id, run.validation_id) == (task.version_id, task.validation_id)
    # Work that was judged in its own sandbox cannot be judged again, so validating the same content once
    # more takes nothing from it. Nor do new tests, if it failed before any test ran.
    if run.version_id == task.version_id or not StoredOutcome.objects.filter(run=run).exists():
        return True
    return bool(run.version and task.version and run.version.digest == task.version.digest)


@transaction.atomic(savepoint=False)
def refresh(submission: Submission, locked: Task | None = None) -> None:
    """Take the verdict from the override, else from the latest run if that is current. Else it is pending.

    `locked` is its task, if the caller has that from `lock_task` and has not changed it since.
    """
    task = locked or lock_task(submission.task_id)
    stored = Submission.objects.filter(pk=submission.pk)
    override, withdrawn, outdated = stored.values_list("override", "withdrawn", "outdated").get()
    runs = list(Run.objects.filter(submission=submission).order_by("-pk"))
    fields = _verdict_fields(task, runs, override, set_aside=withdrawn or outdated)
    _write(submission, fields)
    submission.override = override
    if submission.run and traits_of(submission.run.kind).is_episode:
        _recount(task, submission.tool_id)
    _note_change(task)


def admit(submission: Submission, run: Run, locked: Task) -> None:
    """Give a submission that was stored in this transaction, with this one run, its first standing."""
    alone = submission.attempt == 1 and not locked.chain  # Then no other submission has a say.
    if alone and run.is_open and traits_of(run.kind).grades_patch:
        set_aside = submission.withdrawn or submission.outdated
        counted = locked.is_in_use and not set_aside and submission.declared_attempts > 0
        fields = _verdict_fields(locked, [run], submission.override, set_aside=set_aside)
        _write(submission, fields | {"counted": counted})
        _note_change(locked)
    else:
        _recount(locked, submission.tool_id)
        refresh(submission, locked)
        submission.refresh_from_db(fields=["counted"])


@transaction.atomic(savepoint=False)
def recount(task_id: int, tool_id: int) -> None:
    """A tool's first submission counts, or its first n where that first one declared n."""
    task = lock_task(task_id)
    _recount(task, tool_id)
    _note_change(task)


def places_left(task: Task, tool_id: int, declared: int = 1) -> int:
    """How many more of this tool's answers would count. `declared` holds only if they are its first."""
    standing = task.submissions.standing().filter(tool_id=tool_id).order_by("pk")
    first = next((one for one in standing if not task.chain or _builds_on_counted(one)), None)
    places = first.declared_attempts if first else declared
    return max(places - standing.answers().count(), 0) if task.is_in_use else 0


def would_build_on_counted(parent: Submission, tool_id: int) -> bool:
    """Whether an answer to the next checkpoint can count, if it goes on from this one."""
    start_tree = parent.solution_tree or parent.start_tree
    return _builds_on_counted(Submission(parent=parent, tool_id=tool_id, start_tree=start_tree))


def _verdict_fields(task: Task, runs: list[Run], override: str, *, set_aside: bool) -> dict[str, Any]:
    """`runs` are all of a submission's, the newest first."""
    if set_aside or (not task.is_in_use and not any(run.is_open for run in runs)):
        # It counts for nothing, and keeps its last verdict as a record.
        run = judged = next((run for run in runs if run.verdict), runs[0] if runs else None)
    else:
        run = _deciding_run(runs, task)
        judged = run if run and is_current(run, task) else None
    return {
        "run": run,
        "verdict": override or (judged.verdict if judged else ""),
        "cause": judged.cause if judged and override in ("", judged.verdict) else "",
        "metrics": judged.metrics if judged else {},
    }


def _write(submission: Submission, fields: dict[str, Any]) -> None:
    Submission.objects.filter(pk=submission.pk).update(**fields)
    for name, value in fields.items():
        setattr(submission, name, value)


def _note_change(task: Task) -> None:
    """Tells leaderboards whose results to read again. These rows are locked already, and no others are."""
    tasks = task.chain_tasks() if task.chain else Task.objects.filter(pk=task.pk)
    tasks.update(results_revision=F("results_revision") + 1)


def _deciding_run(runs: list[Run], task: Task) -> Run | None:
    """The newest run. Cancelling a rerun that nothing made necessary goes back to the run before it."""
    for run in runs:
        if not (run.status == Run.Status.CANCELLED and GradePayload.from_json(run.payload).fresh):
            return run if is_current(run, task) else runs[0]
    return runs[0] if runs else None


def _recount(task: Task, tool_id: int) -> None:
    for each in task.chain_tasks().filter(position__gte=task.position) if task.chain else [task]:
        submissions = Submission.objects.filter(task=each, tool_id=tool_id)
        eligible = submissions.standing().order_by("pk") if each.is_in_use else submissions.none()
        if each.chain:
            eligible = eligible.exclude(pk__in=[one.pk for one in eligible if not _builds_on_counted(one)])
        rows = list(
            eligible.annotate(spent=NEEDS_NEW_ATTEMPT).values_list("pk", "declared_attempts", "spent")
        )
        declared = rows[0][1] if rows else 0
        # One that can never get a verdict keeps the score provisional until a later attempt takes its place.
        counted = [pk for pk, _, _ in sorted(rows, key=lambda row: bool(row[2]))[:declared]]
        submissions.filter(counted=True).exclude(pk__in=counted).update(counted=False)
        submissions.filter(counted=False, pk__in=counted).update(counted=True)


def _builds_on_counted(submission: Submission) -> bool:
    """Otherwise a second try at one checkpoint could improve the first try at the next."""
    parent = submission.parent
    # A reworded checkpoint does not undo the work that was built on it.
    if parent is None or parent.counted or (parent.outdated and not parent.withdrawn):
        return True
    counted = Submission.objects.filter(task=parent.task_id, tool=submission.tool_id, counted=True)
    return submission.start_tree in {one.solution_tree or one.start_tree for one in counted}
