"""What people do to submissions and runs. Each act leaves an entry in the history."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.models.reviews import HistoryEntry
from evaluations.services.grading import counting, run_lifecycle, validating
from evaluations.services.people import visibility
from evaluations.verdicts import Verdict

Action = HistoryEntry.Action

# `error` is the platform's fault, so no person can find it.
OVERRIDES = [verdict for verdict in Verdict if verdict != Verdict.ERROR]


def review_queue(benchmark: Benchmark) -> QuerySet[Submission]:
    """The submissions that wait for a person, the oldest first."""
    return Submission.objects.filter(
        task__benchmark=benchmark, needs_review=True, withdrawn=False, outdated=False
    ).order_by("pk")


@transaction.atomic
def override(submission: Submission, user: User, verdict: str, reason: str) -> None:
    """Put a person's verdict in place of the machine's, which stays on its run."""
    _lock(submission, settled=True)
    if verdict not in OVERRIDES:
        raise InputError(f"Choose one of these verdicts: {', '.join(OVERRIDES)}.")
    _change(submission, user, Action.OVERRIDE, _needed(reason), override=verdict, needs_review=False)


@transaction.atomic
def restore(submission: Submission, user: User, reason: str) -> None:
    """Go back to the machine's verdict."""
    _lock(submission)
    if not submission.override:
        raise InputError("This submission has no override to remove.")
    undecided = not (submission.run and submission.run.verdict) and submission.task.manual_review
    _change(submission, user, Action.RESTORE, _needed(reason), override="", needs_review=undecided)


@transaction.atomic
def confirm(submission: Submission, user: User, reason: str = "") -> None:
    """Take a submission out of the review queue with the verdict that it has."""
    _lock(submission, settled=True)
    if submission.task.manual_review and not submission.verdict:
        raise InputError("This submission has no verdict to confirm. Give it one.")
    _change(submission, user, Action.CONFIRM, reason.strip(), needs_review=False)


@transaction.atomic
def flag(submission: Submission, user: User, reason: str) -> None:
    _lock(submission)
    _change(submission, user, Action.FLAG, _needed(reason), needs_review=True)


@transaction.atomic
def withdraw(submission: Submission, user: User, reason: str) -> None:
    """Stop a submission from counting, for good. The tool's next one on the task takes its place."""
    _lock(submission)
    _change(submission, user, Action.WITHDRAW, _needed(reason), withdrawn=True, needs_review=False)
    counting.recount(submission.task_id, submission.tool_id)


@transaction.atomic
def rerun(submission: Submission, user: User) -> Run:
    _lock(submission, settled=True)
    before = submission.verdict
    run = run_lifecycle.rerun(submission)
    _record(submission.task, user, Action.RERUN, submission=submission, run=run, verdict_before=before)
    return run


@transaction.atomic
def cancel(run: Run, user: User) -> None:
    if not run_lifecycle.cancel(run):
        raise InputError("That run has already ended.")
    if task := visibility.task_of(run):
        _record(task, user, Action.CANCEL, submission=run.submission, run=run)


@transaction.atomic
def set_manual_review(task: Task, user: User, manual: bool, reason: str) -> None:
    if task.version_id is None:
        raise InputError(f"{task} is known only from reported scores, so there is nothing to review.")
    if counting.lock_task(task.pk).manual_review != manual:
        _record(task, user, Action.MANUAL_ON if manual else Action.MANUAL_OFF, reason=_needed(reason))
        validating.set_manual_review(task, manual)


def _lock(submission: Submission, *, settled: bool = False) -> None:
    counting.lock_task(submission.task_id)
    submission.refresh_from_db()
    if submission.withdrawn:
        raise InputError("This submission was withdrawn.")
    if settled and submission.run and submission.run.is_open:
        raise InputError("This submission is being graded. Wait for its run, or cancel it.")


def _needed(reason: str) -> str:
    if not reason.strip():
        raise InputError("Give a reason. It goes into the history.")
    return reason.strip()


def _change(submission: Submission, user: User, action: str, reason: str, **fields: object) -> None:
    before = submission.verdict
    Submission.objects.filter(pk=submission.pk).update(**fields)
    counting.refresh(submission)
    submission.refresh_from_db()
    _record(
        submission.task,
        user,
        action,
        submission=submission,
        run=submission.run,
        reason=reason,
        verdict_before=before,
        verdict_after=submission.verdict,
    )


def _record(task: Task, user: User, action: str, **fields: object) -> None:
    HistoryEntry.objects.create(task=task, user=user, username=user.get_username(), action=action, **fields)
