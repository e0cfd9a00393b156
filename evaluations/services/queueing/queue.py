"""The queue is the table of runs. A message only says that it is worth looking."""

import uuid
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.dispatch import Signal
from django.utils import timezone

from evaluations.configuration import configured
from evaluations.models import Benchmark, Run
from evaluations.payloads import Payload
from evaluations.run_kinds import kinds_where, traits_of

# Sent after the commit, with `run_id` and `queue`. Workers publish it; this layer knows no broker.
run_queued = Signal()
# Sent with `version_id` when someone is about to hand in a patch.
run_expected = Signal()

# Says by a run's id, kind and version id whether a claimer may take it.
Wanted = Callable[[int, str, int | None], bool]

CANDIDATES = 50
KINDS_WITHOUT_SANDBOX = kinds_where(lambda traits: not traits.needs_sandbox)


def lease_seconds() -> int:
    return configured().lease_seconds


def enqueue(
    benchmark: Benchmark,
    kind: str,
    payload: Payload | dict[str, Any] | None = None,
    user: User | None = None,
    **fields: Any,
) -> Run:
    """Add a run. `fields` are its own, such as `version`, `queue`, `turn` and `max_tries`."""
    traits = traits_of(kind)
    fields = {"queue": traits.queue} | ({} if traits.can_retry else {"max_tries": 1}) | fields
    stored = payload.to_json() if isinstance(payload, Payload) else payload or {}
    run = Run.objects.create(benchmark=benchmark, kind=kind, payload=stored, user=user, **fields)
    if run.status == Run.Status.QUEUED:
        announce(run.pk, run.queue)
    return run


def announce(run_id: int, queue: str) -> None:
    transaction.on_commit(lambda: run_queued.send(Run, run_id=run_id, queue=queue), robust=True)


def expect_run(version_id: int | None) -> None:
    transaction.on_commit(lambda: run_expected.send(Run, version_id=version_id), robust=True)


def claimable(queue: str) -> QuerySet[Run]:
    """In the order in which they are taken: each batch's first run before any batch's second."""
    due = Q(not_before=None) | Q(not_before__lte=timezone.now())
    return Run.objects.filter(due, status=Run.Status.QUEUED, queue=queue).order_by("turn", "pk")


def within_reach(obstacle: str, takes_sample: bool) -> Q:
    """The runs that a worker can do. An obstacle to its sandboxes leaves it few."""
    if not obstacle:
        return Q()
    return Q(kind__in=KINDS_WITHOUT_SANDBOX) | (Q(benchmark__bundled=True) if takes_sample else Q())


def claim_next(worker: str, queue: str, wanted: Wanted | None = None, among: Q | None = None) -> Run | None:
    """Take the first run in line. The row decides between claimers, so a message may arrive twice."""
    line = claimable(queue).filter(among or Q()).values_list("pk", "kind", "version_id")
    skipped = 0
    while candidates := list(line[skipped : skipped + CANDIDATES]):
        for pk, kind, version_id in candidates:
            if wanted and not wanted(pk, kind, version_id):
                skipped += 1
            elif run := claim(pk, worker):
                return run
    return None


def claim(run_id: int, worker: str) -> Run | None:
    lease = uuid.uuid4().hex
    taken = Run.objects.filter(pk=run_id, status=Run.Status.QUEUED).update(
        status=Run.Status.RUNNING,
        worker=worker,
        lease=lease,
        lease_expires_at=_lease_end(),
        tries=F("tries") + 1,
        started_at=timezone.now(),
    )
    claimed = Run.objects.select_related(
        "benchmark", "version__task", "version__store", "submission", "validation"
    )
    # Not `first`, since Django takes as long to order a row of six tables as to read it.
    return next(iter(claimed.filter(pk=run_id, lease=lease)), None) if taken else None


def held(leases: Collection[str]) -> QuerySet[Run]:
    return Run.objects.filter(status=Run.Status.RUNNING, lease__in=leases)


def renew(leases: Collection[str]) -> None:
    for lease in leases:  # One row at a time, so that no lock is held while waiting for another.
        held([lease]).update(lease_expires_at=_lease_end())


def _lease_end() -> Any:
    # The database's clock, because hosts' clocks differ.
    return Now() + timedelta(seconds=lease_seconds())
