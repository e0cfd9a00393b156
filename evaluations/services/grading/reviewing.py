"""What people do to submissions and runs. Each act leaves an entry in the history."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.models.reviews import HistoryEntry
from evaluations.services.grading import counting, run_endings, run_lifecycle, validating
from evaluations.services.people import permissions, visibility
from evaluations.verdicts import Cause, Verdict

Action = HistoryEntry.Action

# `error` is the platform's fault, so no person can find it.
OVERRIDES = [verdict for verdict in Verdict if verdict != Verdict.ERROR]


def _figure(value: float | None, unit: str) -> str:
    return "unknown" if value is None else unit.format(f"{value:,.4f}".rstrip("0").rstrip("."))


# What can be corrected, and how the history words each change. Notes are not for all who read the history.
CORRECTIONS: dict[str, Callable[[Any, Any], str]] = {
    "seconds": lambda old, new: f"The time was {_figure(old, '{} s')}, and is now {_figure(new, '{} s')}.",
    "cost_usd": lambda old, new: f"The cost was {_figure(old, '${}')}, and is now {_figure(new, '${}')}.",
    "notes": lambda old, new: "The notes were changed.",
}


def review_queue(benchmark: Benchmark) -> QuerySet[Submission]:
    """The submissions that wait for a person, the oldest first."""
    waiting = Submission.objects.standing().filter(task__in=benchmark.tasks.in_use(), needs_review=True)
    return waiting.order_by("pk")


@transaction.atomic
def override(submission: Submission, user: User, verdict: str, reason: str) -> None:
    """Put a person's verdict in place of the machine's, which stays on its run."""
    _lock(submission, settled=True)
    if verdict not in OVERRIDES:
        raise InputError(
            f"Choose one of these verdicts: {', '.join(each.label.lower() for each in OVERRIDES)}."
        )
    _change(
        submission,
        user,
        Action.OVERRIDE,
        _needed(reason),
        override=verdict,
        needs_review=submission.withdrawal_asked,
    )


@transaction.atomic
def restore(submission: Submission, user: User, reason: str) -> None:
    """Go back to the machine's verdict."""
    _lock(submission)
    if not submission.override:
        raise InputError("This submission has no override to remove.")
    _change(
        submission, user, Action.RESTORE, _needed(reason), override="", needs_review=_in_doubt(submission)
    )


def questions_override(submission: Submission, run: Run, verdict: str) -> bool:
    """Whether a run has changed the machine's verdict under an override, which stays but needs a new look."""
    if not Submission.objects.filter(pk=submission.pk).exclude(override="").exists():
        return False
    before = (
        submission.runs.filter(pk__lt=run.pk).exclude(verdict__in=["", Verdict.ERROR]).order_by("pk").last()
    )
    return before is None or before.verdict != verdict


def release_unless_in_doubt(submission: Submission) -> None:
    """Take a submission whose flags are gone out of the review queue, if nothing else keeps it there."""
    stored = Submission.objects.filter(pk=submission.pk, override="")
    if (current := stored.first()) and not _in_doubt(current):
        stored.update(needs_review=False)


@transaction.atomic
def confirm(submission: Submission, user: User, reason: str = "") -> None:
    """Take a submission out of the review queue with the verdict that it has."""
    _lock(submission, settled=True)
    if submission.task.manual_review and not submission.verdict:
        raise InputError("This submission has no verdict to confirm. Give it one.")
    _change(submission, user, Action.CONFIRM, reason.strip(), needs_review=submission.withdrawal_asked)


@transaction.atomic
def flag(submission: Submission, user: User, reason: str) -> None:
    _lock(submission)
    _change(submission, user, Action.FLAG, _needed(reason), needs_review=True)


@transaction.atomic
def withdraw(submission: Submission, user: User, reason: str) -> None:
    """Stop a submission from counting, for good. The tool's next one on the task takes its place.

    Once it has had a verdict, that needs a maintainer: otherwise any failure could be taken back. An
    evaluator's withdrawal is then only asked for, which `submission.withdrawal_asked` shows afterwards.
    """
    _lock(submission)
    reason = _needed(reason)
    if has_had_verdict(submission) and not permissions.may_agree_to_withdrawal(user, submission):
        if submission.withdrawal_asked:
            raise InputError("A maintainer has been asked already. It counts until one agrees.")
        _change(submission, user, Action.ASK_WITHDRAWAL, reason, withdrawal_asked=True, needs_review=True)
        return
    _change(
        submission, user, Action.WITHDRAW, reason, withdrawn=True, withdrawal_asked=False, needs_review=False
    )
    run_endings.cancel_all(submission.runs.all(), "Its submission was withdrawn.")
    counting.recount(submission.task_id, submission.tool_id)
    submission.refresh_from_db()


def has_had_verdict(submission: Submission) -> bool:
    """Also while it is graded again, since its evaluator has seen how it did."""
    judged = submission.runs.exclude(verdict__in=["", Verdict.ERROR])
    return judged.exists() or submission.history.filter(action=Action.OVERRIDE).exists()


@transaction.atomic
def decline_withdrawal(submission: Submission, user: User, reason: str) -> None:
    _lock(submission)
    if not submission.withdrawal_asked:
        raise InputError("Nobody is asking to withdraw this submission.")
    submission.withdrawal_asked = False
    in_doubt = not submission.override and _in_doubt(submission, unless_confirmed=True)
    reason = _needed(reason)
    _change(
        submission, user, Action.DECLINE_WITHDRAWAL, reason, withdrawal_asked=False, needs_review=in_doubt
    )


@transaction.atomic
def correct(submission: Submission, user: User, reason: str = "", **details: float | str | None) -> None:
    """Change `seconds`, `cost_usd` or `notes` in place. The history keeps the figures that stood before."""
    _lock(submission)
    changes = {name: value for name, value in details.items() if value != getattr(submission, name)}
    said = [CORRECTIONS[name](getattr(submission, name), value) for name, value in changes.items()]
    if "cost_usd" in changes:
        changes["price_source"] = ""
    if changes:
        _change(submission, user, Action.CORRECT, " ".join([*said, reason.strip()]).strip(), **changes)


@transaction.atomic
def rerun(submission: Submission, user: User, *, turn: int = 0) -> Run:
    _lock(submission, settled=True)
    before = submission.verdict
    run = run_lifecycle.rerun(submission, turn=turn)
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


def _in_doubt(submission: Submission, *, unless_confirmed: bool = False) -> bool:
    """Whether anything about it asks for a person, apart from its override."""
    run = submission.run
    if submission.withdrawal_asked or (submission.task.manual_review and not (run and run.verdict)):
        return True
    last = submission.history.filter(action__in=[Action.FLAG, Action.CONFIRM]).last()
    if last and (last.action == Action.FLAG or unless_confirmed):
        return last.action == Action.FLAG
    return bool(submission.flags or (run and run.cause == Cause.CONTRADICTION))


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
