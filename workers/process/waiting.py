"""For commands that wait for their runs."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from django.conf import settings
from django.db import OperationalError, connection
from django.db.models import QuerySet

from evaluations.errors import PlatformError
from evaluations.models import Benchmark, Run, Validation
from evaluations.run_kinds import RunKind, traits_of
from evaluations.services.grading import validating
from evaluations.services.queueing import status
from evaluations.wording import count
from workers.process.slots import Slots
from workers.sandboxes import choose_backend

POLL_SECONDS = 0.25
DATABASE_PATIENCE_SECONDS = 120
OBSTACLE_PATIENCE_SECONDS = 60
OBSTACLE_POLL_SECONDS = 1


def check_sandbox(benchmark: Benchmark) -> None:
    """Raise `InputError` now, before anything is stored, if this process could not do the runs."""
    if not settings.REDIS_URL:
        choose_backend(home=settings.GOLDRUN_HOME, bundled=benchmark.bundled)


class OwnRuns(ExitStack):
    """The runs that a command waits for.

    Without Redis this process does them itself from the moment that they are added, and the validations
    that they wait for, under the same leases as any worker. Runs of other people are left alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self._ids: set[int] = set()
        self._versions: set[int | None] = set()
        self._validated: set[int | None] = set()  # Versions whose validation may queue regrades.
        self._slots: Slots | None = None

    def add(self, *runs: Run | None) -> None:
        self._ids |= {run.pk for run in runs if run}
        self._versions |= {run.version_id for run in runs if run}
        self._validated |= {
            run.version_id
            for run in runs
            if run and (traits_of(run.kind).validates or run.status == Run.Status.WAITING)
        }
        if not (self._slots or settings.REDIS_URL) and any(run and run.is_open for run in runs):
            self._slots = self.enter_context(Slots(self._is_wanted))

    def as_they_end(
        self, runs: Sequence[Run], notice: Callable[[str], object] = lambda text: None
    ) -> Iterator[Run]:
        """Yield each run once it has ended, in order, and then wait for the regrades that they caused.

        A run that a newer one replaced, because its task changed meanwhile, is followed to that one.
        """
        self.add(*runs)
        if self._slots:
            self._slots.fill()
        elif any(run.is_open for run in runs) and not status.answering_workers().exists():
            notice("No worker has answered lately. Start one with `goldrun worker`; this waits for it.")
        for run in runs:
            yield self._follow(run, notice)
        self.wait_for_regrades(notice)

    def validated(
        self, validation: Validation, notice: Callable[[str], object] = lambda text: None
    ) -> Validation:
        """Wait for a validation to the end of its fallbacks, and return the one that has the last word."""
        while True:
            validation = validating.followed(validation)
            runs = list(validation.runs.filter(kind=RunKind.REFERENCE, status__in=Run.OPEN))
            if not runs and (latest := validating.followed(validation)) == validation:
                return latest
            self.add(*runs)
            if self._slots:
                self._slots.fill()
            for run in runs:
                self._follow(run, notice)

    def wait_for_regrades(
        self, notice: Callable[[str], object] = lambda text: None, versions: Iterable[int | None] = ()
    ) -> None:
        """Wait until no submission is being graded on `versions`, or on those validated for these runs."""
        self._validated |= set(versions)
        grading = Run.objects.filter(kind=RunKind.GRADE, status__in=Run.OPEN).order_by("turn", "pk")
        while self._validated and (
            runs := [run for run in grading.all() if run.version_id in self._validated]
        ):
            notice(f"Waiting for the verdicts of {count(len(runs), 'submission')} on these tasks.")
            self.add(*runs)
            if self._slots:
                self._slots.fill()
            for run in runs:
                self._follow(run, notice)

    def _follow(self, run: Run, notice: Callable[[str], object]) -> Run:
        run = _wait(run.pk, self._slots, notice)
        while run.status == Run.Status.CANCELLED and run.submission:
            if not (newer := run.submission.runs.filter(pk__gt=run.pk).order_by("pk").last()):
                break
            self.add(newer)
            run = _wait(newer.pk, self._slots, notice)
        return run

    def _is_wanted(self, pk: int, kind: str, version_id: int | None) -> bool:
        if traits_of(kind).grades_patch and version_id in self._validated:
            return True
        return pk in self._ids or (traits_of(kind).validates and version_id in self._versions)


def wait_for(runs: Sequence[Run]) -> list[Run]:
    with OwnRuns() as own:
        return list(own.as_they_end(runs))


class HoldUp:
    """Says once why no worker takes these runs. A command that is its own worker does not wait for ever."""

    def __init__(self, runs: QuerySet[Run], notice: Callable[[str], object], may_give_up: bool) -> None:
        self._runs, self._notice, self._may_give_up = runs, notice, may_give_up
        self._looked_at = time.monotonic()
        self._since: float | None = None

    def look(self) -> None:
        if (now := time.monotonic()) - self._looked_at < OBSTACLE_POLL_SECONDS:
            return
        self._looked_at = now
        if not (obstacle := status.obstacle_to(self._runs)):
            self._since = None
        elif self._since is None:
            self._since = now
            self._notice(f"Waiting, because no sandbox can start. {obstacle}")
        elif self._may_give_up and now - self._since > OBSTACLE_PATIENCE_SECONDS:
            raise PlatformError(f"{obstacle} Nothing is lost: run this again to go on.")


def _wait(run_id: int, slots: Slots | None, notice: Callable[[str], object]) -> Run:
    pause, answered_at = 0.005, time.monotonic()
    hold_up = HoldUp(Run.objects.filter(pk=run_id), notice, may_give_up=slots is not None)
    while True:
        endings = slots.endings if slots else 0
        try:
            if run := Run.objects.exclude(status__in=Run.OPEN).filter(pk=run_id).first():
                return run
            hold_up.look()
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
