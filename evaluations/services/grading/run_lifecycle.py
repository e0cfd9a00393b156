"""How a run ends: with a result, a failure, a cancellation or a lost worker."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Run, Step, StoredOutcome, Submission
from evaluations.registry import Registry
from evaluations.run_kinds import traits_of
from evaluations.services.grading import counting, validating
from evaluations.services.queueing import queue
from evaluations.verdicts import Outcome, Verdict

logger = logging.getLogger(__name__)

# What follows a run of these kinds, however it ended.
AFTER_RUN: Registry[Callable[[Run], object]] = Registry(
    assistant="evaluations.services.assistants.episodes:episode_ended",
    episode="evaluations.services.assistants.episodes:episode_ended",
)


def finish(run: Run, outcome: Outcome | None = None, **fields: Any) -> bool:
    """Record a claimed run's result. False means that its lease is gone, and nothing was written."""
    with _locked(run):
        if not _end(queue.held([run.lease]).filter(pk=run.pk), Run.Status.FINISHED, **fields):
            return False
        if outcome:
            StoredOutcome.objects.create(run=run, data=outcome.to_json())
        _settle(run)
    run.status = Run.Status.FINISHED
    verdict = fields.get("verdict", "")
    # Other reasons, a quarantine's too, can name hidden tests.
    _log(run, Run.Status.FINISHED, verdict, fields.get("reason", "") if verdict == Verdict.ERROR else "")
    return True


def fail(run: Run, reason: str, *, retry: bool = True, cause: str = "") -> None:
    """Record that a claimed run failed through no fault of the tool. It is retried while it has tries."""
    if not retry or run.tries >= run.max_tries:
        tries = f" (tried {run.tries} times)" if run.tries > 1 else ""
        finish(run, verdict=Verdict.ERROR, reason=reason + tries, cause=cause)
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
    with _locked(run):
        if not _end(
            Run.objects.filter(pk=run.pk, status__in=Run.OPEN),
            Run.Status.CANCELLED,
            reason="It was cancelled.",
        ):
            return False
        _settle(run)
    _log(run, Run.Status.CANCELLED)
    return True


@transaction.atomic
def rerun(submission: Submission, *, keep: bool = False) -> Run:
    """Grade a submission again, past the result cache. It is not a new attempt."""
    task = counting.lock_task(submission.task_id)
    if not validating.regradable(task).filter(pk=submission.pk).exists() and not submission.outdated:
        raise InputError("This was judged where the work was done, or withdrawn, so it cannot be rerun.")
    if submission.outdated:
        raise InputError("The task's start tree or prompt has changed since, so this cannot be rerun.")
    if under_way := submission.runs.filter(status__in=Run.OPEN).last():
        return under_way
    validating.request_validation(task)
    return validating.grade_again(submission, fresh=True, keep=keep)


def retry(run: Run) -> None:
    """Do again the work of a run that was cancelled or ended in an error."""
    if run.submission:
        rerun(run.submission)
    elif traits_of(run.kind).validates and run.version:
        validating.request_validation(run.version.task, again=True)
    elif run.max_tries == 1 or not traits_of(run.kind).can_retry:
        raise InputError(f"{run} cannot be repeated from here.")
    else:
        queue.enqueue(run.benchmark, run.kind, run.payload, run.user, version=run.version, queue=run.queue)


@contextmanager
def _locked(run: Run) -> Iterator[None]:
    with transaction.atomic():
        if run.version:
            counting.lock_task(run.version.task_id)
        yield


def _end(runs: Any, status: Run.Status, **fields: Any) -> bool:
    return runs.update(**{"reason": "", **fields}, status=status, lease="", finished_at=timezone.now()) == 1


def _requeue(run: Run, **fields: Any) -> None:
    if queue.held([run.lease]).filter(pk=run.pk).update(status=Run.Status.QUEUED, lease="", **fields):
        queue.announce(run.pk, run.queue)
        _log(run, Run.Status.QUEUED, reason=fields.get("reason", "Its worker was shut down."))


def _log(run: Run, status: str, verdict: str = "", reason: str = "") -> None:
    fields = {"run": run.pk, "kind": run.kind, "worker": run.worker, "tries": run.tries}
    message = f"{run}: {verdict or status}. {reason}".rstrip()
    logger.info(message, extra=fields | {"status": status, "verdict": verdict})


def _close_steps(run: Run) -> None:
    Step.objects.filter(run=run, try_number=run.tries, finished_at=None).update(finished_at=timezone.now())


def _settle(run: Run) -> None:
    if run.submission:
        counting.refresh(run.submission)
        if not traits_of(run.kind).grades_patch:
            counting.recount(run.submission.task_id, run.submission.tool_id)
    elif traits_of(run.kind).validates and run.validation:
        validating.conclude(run.validation)
    if run.kind in AFTER_RUN:
        transaction.on_commit(lambda: AFTER_RUN[run.kind](Run.objects.get(pk=run.pk)), robust=True)
