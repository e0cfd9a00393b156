"""Starts sandboxes before they are needed and removes them afterwards, so that no run waits for either."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock, Thread, current_thread

from evaluations.errors import PlatformError, RecipeError
from workers.sandboxes.shell import ShellSandbox

logger = logging.getLogger(__name__)

MAX_SPARES = 6
MAX_WAIT_SECONDS = 30 * 60
REMEMBERED_KEYS = 256

Launch = Callable[[], ShellSandbox]


class Spares:
    def __init__(self) -> None:
        self._lock = Lock()
        self._waiting: list[tuple[str, float, Future[ShellSandbox]]] = []
        self._owed: OrderedDict[str, int] = OrderedDict()  # For each key seen lately, the spares to start.
        self._threads: set[Thread] = set()

    def take(self, key: str, launch: Launch) -> ShellSandbox:
        """A spare if there is one, else a new sandbox. A key that comes twice is expected again."""
        with self._lock:
            spare = next((spare for spare in self._waiting if spare[0] == key), None)
            if spare:
                self._waiting.remove(spare)
            self._owed[key] = self._owed.get(key, 0) + (spare is not None or key in self._owed)
            self._owed.move_to_end(key)
            if len(self._owed) > REMEMBERED_KEYS:
                self._owed.popitem(last=False)
        return (spare and _usable(spare[2])) or launch()

    def restock(self, key: str, launch: Launch) -> None:
        """Start the spare that a `take` left owing, if there is one."""
        with self._lock:
            if not self._owed.get(key):
                return
            self._owed[key] -= 1
        self._add(key, launch)

    def provide(self, key: str, launch: Launch, count: int = 1) -> None:
        """Start spares until there are so many."""
        for _ in range(count - sum(spare[0] == key for spare in self._waiting)):
            self._add(key, launch)

    def later(self, work: Callable[[], object]) -> None:
        """Do `work` in the background."""

        def run() -> None:
            try:
                work()
            except PlatformError as error:
                logger.warning("A sandbox is left for the sweep: %s", error)
            finally:
                self._threads.discard(current_thread())

        thread = Thread(target=run, name="sandbox-chore", daemon=True)
        try:
            with self._lock:
                self._threads.add(thread)
                thread.start()
        except RuntimeError:  # No thread can start while the interpreter exits.
            self._threads.discard(thread)
            run()

    def expire(self, older_than_seconds: float = MAX_WAIT_SECONDS) -> None:
        now = time.monotonic()
        with self._lock:
            old = [spare for spare in self._waiting if now - spare[1] >= older_than_seconds]
            self._waiting = [spare for spare in self._waiting if spare not in old]
        for _, _, future in old:
            future.add_done_callback(_close)

    def clear(self) -> None:
        self.expire(0)
        self.settle()

    def settle(self) -> None:
        """Wait for the work in the background."""
        while True:
            with self._lock:
                threads = list(self._threads)
            if not threads:
                return
            for thread in threads:
                thread.join()

    def _add(self, key: str, launch: Launch) -> None:
        future: Future[ShellSandbox] = Future()

        def fill() -> None:
            try:
                future.set_result(launch())
            except Exception as error:
                future.set_exception(error)

        with self._lock:
            self._waiting.append((key, time.monotonic(), future))
            surplus, self._waiting = self._waiting[:-MAX_SPARES], self._waiting[-MAX_SPARES:]
        self.later(fill)
        for _, _, old in surplus:
            old.add_done_callback(_close)


def _usable(future: Future[ShellSandbox]) -> ShellSandbox | None:
    try:
        sandbox = future.result()
    except (PlatformError, RecipeError):
        return None
    if sandbox.is_ready():
        return sandbox
    sandbox.close()
    return None


def _close(future: Future[ShellSandbox]) -> None:
    if not future.exception():
        future.result().close()
