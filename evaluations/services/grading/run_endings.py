"""Ends runs. No other module does, so every ending reaches the log and the submission's standing."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from evaluations.models import Run, StoredOutcome, Task
from evaluations.run_kinds import traits_of
from evaluations.services.grading import counting
from evaluations.services.queueing import queue
from evaluations.verdicts import Outcome, Verdict

logger = logging.getLogger(__name__)

# Sent with `run_id` after the commit, for the services above this one. `tasks.lost_work` makes up for a loss.
episode_run_ended = Signal()


def end(
    run: Run,
    status: Run.Status,
    outcome: Outcome | None = None,
    *,
    held: bool = False,
    locked: Task | None = None,
    **fields: Any,
) -> bool:
    """End a run with these of its fields. The caller holds the lock on its task, if it has one.

    False means that it had ended already, or with `held` that its lease is gone. Nothing was written then.
    `locked` is as for `counting.refresh`.
    """
    rows = queue.held([run.lease]) if held else Run.objects.filter(status__in=Run.OPEN)
    fields = {"reason": ""} | fields
    if not rows.filter(pk=run.pk).update(**fields, status=status, lease="", finished_at=timezone.now()):
        return False
    if outcome:
        StoredOutcome.objects.create(run=run, data=outcome.to_json())
    if run.submission:
        counting.refresh(run.submission, locked)
    if traits_of(run.kind).is_episode:
        transaction.on_commit(lambda: episode_run_ended.send(Run, run_id=run.pk), robust=True)
    verdict = fields.get("verdict", "")
    # Other reasons, a quarantine's too, can name hidden tests.
    log(run, status, verdict, fields["reason"] if verdict == Verdict.ERROR else "")
    return True


def cancel_all(runs: QuerySet[Run], reason: str) -> None:
    """Cancel those of one task's runs that are open. A worker that holds one notices within a second."""
    for run in runs.filter(status__in=Run.OPEN).order_by("pk"):
        end(run, Run.Status.CANCELLED, reason=reason)


def log(run: Run, status: str, verdict: str = "", reason: str = "") -> None:
    fields = {"run": run.pk, "kind": run.kind, "worker": run.worker, "tries": run.tries}
    message = f"{run}: {verdict or status}. {reason}".rstrip()
    logger.info(message, extra=fields | {"status": status, "verdict": verdict})
