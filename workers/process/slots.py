"""One process's share of the work: it claims runs, holds their leases and takes back lost ones."""

import logging
import os
import socket
import uuid
from contextlib import ExitStack, suppress
from dataclasses import asdict
from datetime import timedelta
from threading import Condition, Event, Lock, Thread
from typing import Self

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.models import Q
from django.utils import timezone
from filelock import FileLock, Timeout

from evaluations.configuration import configured
from evaluations.errors import InputError, PlatformError
from evaluations.models import Worker
from evaluations.run_kinds import Queue
from evaluations.services.grading import run_lifecycle
from evaluations.services.queueing import queue
from evaluations.services.tasks import lost_work
from workers.claims import Claim
from workers.context import close_idle_sandboxes
from workers.jobs import registry
from workers.process import pruning, readiness
from workers.process.periodic import repeating
from workers.process.run_events import RunEvents
from workers.sandboxes import choose_backend, shutdown_backends, sweep_backends

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.5
EXAMINE_SECONDS = 1
SWEEP_SECONDS = 3
ORPHAN_SWEEP_SECONDS = 60
LOST_WORK_SECONDS = 60
SHUTDOWN_SECONDS = 20


def slot_counts() -> dict[str, int]:
    """How many runs of each queue go on at once. Episodes mostly wait, so they have slots of their own."""
    return {
        Queue.RUNS: configured().concurrency,
        Queue.EPISODES: configured().episodes,
    }


class Slots:
    """A context manager. With `wanted` it takes only those runs, as a command that waits for its own does."""

    def __init__(self, wanted: queue.Wanted | None = None, **sizes: int) -> None:
        self.name = f"{socket.gethostname()[:100]}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
        self.sizes = slot_counts() | sizes
        self.events = RunEvents(f"goldrun@{self.name}")
        self.endings = 0  # Rises whenever a run or a slot's work ends here.
        self._changed = Condition()
        self._wanted = wanted
        self._sandbox = ""
        self._isolates: bool | None = None
        self._readiness = readiness.Readiness()
        self._examining = Lock()
        self._busy = dict.fromkeys(self.sizes, 0)
        self._claims: dict[str, Claim] = {}
        self._lock = Lock()
        self._closing = Event()  # No more runs are claimed.
        self._stopping = Event()  # Those in hand are given back, too.
        self._folder = settings.GOLDRUN_HOME / "workers"
        self._alive = FileLock(self._folder / f"{self.name}.lock", thread_local=False)
        self._periodic = ExitStack()

    def __enter__(self) -> Self:
        self._folder.mkdir(exist_ok=True)
        self._alive.acquire()
        self._readiness = readiness.examine(may_evict=True)
        if not self._wanted:
            readiness.log_change(readiness.Readiness(), self._readiness)
        renew_seconds = queue.lease_seconds() / 4
        # Leases have a thread to themselves, so that no slow chore can make a live worker look dead.
        self._periodic.enter_context(repeating({self._beat: renew_seconds}))
        self._periodic.enter_context(
            repeating({self._sweep: SWEEP_SECONDS, self.fill: TICK_SECONDS, self._watch: TICK_SECONDS})
        )
        self._periodic.enter_context(repeating({self._examine: EXAMINE_SECONDS}))
        self._periodic.enter_context(
            repeating({close_idle_sandboxes: 5, self._sweep_leftovers: ORPHAN_SWEEP_SECONDS})
        )
        if not self._wanted:  # Also with no scheduler, since a score can hang on it.
            self._periodic.enter_context(repeating({lost_work.sweep: LOST_WORK_SECONDS}))
            self._periodic.enter_context(pruning.pruning_host())
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()
        self.finish(SHUTDOWN_SECONDS)
        self._periodic.close()
        self.events.close()
        close_idle_sandboxes(after_seconds=0)
        with suppress(PlatformError):
            sweep_backends(settings.GOLDRUN_HOME)
        shutdown_backends()
        with suppress(DatabaseError):
            Worker.objects.filter(name=self.name).delete()
        self._alive.release()
        (self._folder / f"{self.name}.lock").unlink(missing_ok=True)

    def stop(self) -> None:
        """Claim no more runs, and give back those in hand."""
        self._closing.set()
        self._stopping.set()
        for claim in list(self._claims.values()):
            claim.stop.set()

    def finish(self, seconds: float | None = None) -> None:
        """Claim no more runs, and wait for those in hand."""
        self._closing.set()
        with self._changed:
            self._changed.wait_for(lambda: not any(self._busy.values()), seconds)

    def drain(self, name: str) -> None:
        """Do the queue's runs until there is none, if a slot is free. A busy slot will get to them too."""
        if self._occupy(name):
            self._work(name, Event())

    def start(self, name: str) -> Event | None:
        """Drain in the background, if a slot is free. The event is set once its first run, if any, ends."""
        if not self._occupy(name):
            return None
        ended = Event()
        Thread(target=self._work, args=[name, ended], name=f"slot-{name}", daemon=True).start()
        return ended

    def _occupy(self, name: str) -> bool:
        with self._lock:
            if self._closing.is_set() or self._busy[name] >= self.sizes[name]:
                return False
            self._busy[name] += 1
            return True

    def _work(self, name: str, ended: Event) -> None:
        try:
            while not self._closing.is_set() and (
                run := queue.claim_next(self.name, name, self._wanted, self._within_reach())
            ):
                claim = self._claims[run.lease] = Claim(run)
                try:
                    if self._stopping.is_set():
                        claim.stop.set()
                    with self.events.shown(run):
                        registry.execute(claim)
                finally:
                    del self._claims[run.lease]
                ended.set()
                self._notify()
                if claim.failed:  # Before the next run fails in the same way.
                    self._examine()
                if run.traits.validates:  # Its end may have let several submissions go on.
                    self.fill()
        except (DatabaseError, InterfaceError) as error:
            logger.warning("The database does not answer; any run in hand will be taken back: %s", error)
        finally:
            connection.close()
            with self._lock:
                self._busy[name] -= 1
            ended.set()
            self._notify()

    def fill(self) -> None:
        """Put free slots to work on queued rows, whether or not their messages arrived."""
        for name, size in self.sizes.items():
            if free := size - self._busy[name]:
                for _ in queue.claimable(name).filter(self._within_reach()).values_list("pk")[:free]:
                    self.start(name)

    def wait_for_ending(self, seen: int, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.endings != seen, seconds)

    def _notify(self) -> None:
        with self._changed:
            self.endings += 1
            self._changed.notify_all()

    def _within_reach(self) -> Q:
        return queue.within_reach(self._readiness.obstacle, self._readiness.takes_sample)

    def _examine(self) -> None:
        with self._examining:
            # Space that a run has taken comes back when it ends, so no snapshot is evicted for that.
            old, self._readiness = self._readiness, readiness.examine(may_evict=not self._claims)
            if self._readiness == old:
                return
            if not self._wanted:
                readiness.log_change(old, self._readiness)
            self._answer()

    def _beat(self) -> None:
        queue.renew(list(self._claims))
        self._answer()

    def _answer(self) -> None:
        described = {"host": socket.gethostname()[:200], "pid": os.getpid(), "slots": self.sizes[Queue.RUNS]}
        described |= asdict(self._readiness)
        Worker.objects.update_or_create(
            name=self.name,
            defaults={
                **described,
                "sandbox": self._sandbox,
                "isolates": self._isolates,
                "seen_at": timezone.now(),
            },
        )

    def _watch(self) -> None:
        """Stop the runs that were cancelled or taken back, and show the others' latest output."""
        if claims := dict(self._claims):
            held = set(queue.held(list(claims)).values_list("lease", flat=True))
            for lease, claim in claims.items():
                claim.flush() if lease in held else claim.stop.set()

    def _sweep(self) -> None:
        """A worker on this data folder whose file lock is free is dead, so its leases need not run out."""
        dead = []
        for path in self._folder.glob("*.lock"):
            if path.stem != self.name:
                with suppress(Timeout), FileLock(path, blocking=False):
                    dead.append(path)
        names = [path.stem for path in dead]
        self.events.lost(names)
        run_lifecycle.sweep(names)
        for path in dead:
            Worker.objects.filter(name=path.stem).delete()
            path.unlink(missing_ok=True)

    def _sweep_leftovers(self) -> None:
        sweep_backends(settings.GOLDRUN_HOME)
        with suppress(InputError):
            backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=True)
            self._sandbox = backend.describe()[:200]
        # The sample falls back to the local sandbox for want of its image, and other tasks never do.
        try:
            self._isolates = choose_backend(home=settings.GOLDRUN_HOME, bundled=False).name == "docker"
        except InputError:
            self._isolates = False
        Worker.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()
