"""For commands that wait for their runs."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack

from django.conf import settings
from django.db import OperationalError, connection

from evaluations.models import Benchmark, Run
from evaluations.services import backlog
from workers.sandboxes import choose_backend
from workers.slots import Slots

POLL_SECONDS = 0.25
DATABASE_PATIENCE_SECONDS = 120


def check_sandbox(benchmark: Benchmark) -> None:
    """Raise `InputError` now, before anything is stored, if this process could not do the runs."""
    if not settings.REDIS_URL:
        choose_backend(home=settings.GOLDRUN_HOME, bundled=benchmark.bundled)


def as_they_end(
    runs: Sequence[Run], notice: Callable[[str], object] = lambda text: None
) -> Generator[Run, None, None]:
    """Yield each run once it has ended, in order.

    Without Redis this process does them itself, and the validations that they wait for, under the same
    leases as any worker. Runs of other people are left alone.
    """
    ids = {run.pk for run in runs}
    versions = {run.version_id for run in runs}

    def wanted(pk: int, kind: str, version_id: int | None) -> bool:
        return pk in ids or (kind == "reference" and version_id in versions)

    with ExitStack() as stack:
        slots = None
        if Run.objects.filter(
            status__in=Run.OPEN, pk__range=(min(ids, default=0), max(ids, default=0))
        ).exists():
            if not settings.REDIS_URL:
                slots = stack.enter_context(Slots(wanted))
            elif not backlog.answering_workers().exists():
                notice("No worker has answered lately. Start one with `goldrun worker`; this waits for it.")
        for run in runs:
            yield _wait(run.pk, slots)


def wait_for(runs: Sequence[Run]) -> list[Run]:
    return list(as_they_end(runs))


def _wait(run_id: int, slots: Slots | None) -> Run:
    pause, answered_at = 0.005, time.monotonic()
    while True:
        endings = slots.endings if slots else 0
        try:
            if run := Run.objects.exclude(status__in=Run.OPEN).filter(pk=run_id).first():
                return run
            answered_at = time.monotonic()
        except OperationalError:
            if time.monotonic() - answered_at > DATABASE_PATIENCE_SECONDS:
                raise
            connection.close()
        if slots:
            slots.wait_for_ending(endings, POLL_SECONDS)
        else:
            time.sleep(pause)
            pause = min(pause * 1.1, POLL_SECONDS)
