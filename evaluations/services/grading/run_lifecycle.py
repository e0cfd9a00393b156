"""What happens to a run: a result, a failure, a cancellation, a lost worker or a repeat."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Run, Step, Submission
from evaluations.run_kinds import traits_of
from evaluations.services.grading import counting, regrading, run_endings, validating
from evaluations.services.queueing import queue
from evaluations.verdicts import Outcome, Verdict


def finish(run: Run, outcome: Outcome | None = None, **fields: Any) -> bool:
    """Record a claimed run's result. False means that its lease is gone, and nothing was written."""
    ended = _end(run, Run.Status.FINISHED, outcome, held=True, **fields)
    if ended:
        run.status = Run.Status.FINISHED
    return ended


def fail(run: Run, reason: str, *, retry: bool = True, cause: str = "", **fields: Any) -> None:
    """Record that a claimed run failed through no fault of the tool. It is retried while it has tries."""
    if not retry or run.tries >= run.max_tries:
        tries = f" (tried {run.tries} times)" if run.tries > 1 else ""
        finish(run, verdict=Verdict.ERROR, reason=reason + tries, cause=cause, **fields)
    else:
        _requeue(run, reason=reason, not_before=timezone.now() + timedelta(seconds=2 ** (run.tries - 1)))
    _close_steps(run)


def give_back(run: Run) -> None:
    """Return a claimed run because its worker is shutting down, which costs it no try."""
    if run.max_tries == 1:
        fail(run, "Its worker was shut down.")
    else:
        _requeue(run, max_tries=F("max_tries") + 1)


def sweep(dead_workers: Collection[str] = ()) -> None:
    """Take back the runs of workers that stopped answering, or are known to be gone."""
    lost = Q(lease_expires_at__lt=Now()) | Q(worker__in=dead_workers)
    for run in Run.objects.filter(lost, status=Run.Status.RUNNING):
        fail(run, f"The worker {run.worker} stopped answering.")


def cancel(run: Run) -> bool:
    """Stop a run that has not ended. Its worker notices within a second."""
    return _end(run, Run.Status.CANCELLED, reason="It was cancelled.")


@transaction.atomic
def rerun(submission: Submission, *, keep: bool = False, turn: int = 0) -> Run:
    """Grade a submission again, past the result cache. It is not a new attempt."""
    task = counting.lock_task(submission.task_id)
    if not regrading.regradable(task).filter(pk=submission.pk).exists():
        submission.refresh_from_db()
        if submission.outdated:
            raise InputError("The task's start tree or prompt has changed since, so this cannot be rerun.")
        if submission.withdrawn:
            raise InputError("This was withdrawn, so it cannot be rerun.")
        raise InputError(
            "This was judged where the work was done, so it cannot be rerun. "
            "Resume its launch, or let the tool make a new attempt."
        )
    if under_way := submission.runs.filter(status__in=Run.OPEN).last():
        return under_way
    validating.request_validation(task, turn=turn)
    return regrading.grade_again(submission, turn=turn, fresh=True, keep=keep)


def retry(run: Run, *, turn: int = 0) -> None:
    """Do again the work of a run that was cancelled or ended in an error."""
    if run.submission:
        rerun(run.submission, turn=turn)
    elif traits_of(run.kind).validates and run.version:
        validating.request_validation(run.version.task, again=True, turn=turn)
    elif run.max_tries == 1 or not traits_of(run.kind).can_retry:
        raise InputError(f"{run} cannot be repeated from here.")
    else:
        queue.enqueue(
            run.benchmark, run.kind, run.payload, run.user, version=run.version, queue=run.queue, turn=turn
        )


@transaction.atomic(savepoint=False)
def _end(run: Run, status: Run.Status, outcome: Outcome | None = None, **fields: Any) -> bool:
    task = counting.lock_task(run.version.task_id) if run.version else None
    ended = run_endings.end(run, status, outcome, locked=task, **fields)
    if ended and traits_of(run.kind).validates and run.validation:
        validating.conclude(run.validation)
    return ended


def _requeue(run: Run, **fields: Any) -> None:
    if queue.held([run.lease]).filter(pk=run.pk).update(status=Run.Status.QUEUED, lease="", **fields):
        queue.announce(run.pk, run.queue)
        run_endings.log(run, Run.Status.QUEUED, reason=fields.get("reason", "Its worker was shut down."))


def _close_steps(run: Run) -> None:
    Step.objects.filter(run=run, try_number=run.tries, finished_at=None).update(finished_at=timezone.now())
