"""A command's time limit, which blames the command only for time in which it was being listened to."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from evaluations.errors import PlatformError

STALL_SECONDS = 5  # A sandbox looks at its command ten times a second.
HARMLESS_SHARE = 0.1  # Of the limit.


class TimeLimit:
    """While the worker or its engine stands still, a command may end unseen, or wait to print."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._began = self._looked_at = time.monotonic()
        self._stalled_seconds = 0.0

    @property
    def used(self) -> float:
        return time.monotonic() - self._began

    @property
    def left(self) -> float:
        return self._seconds - self.used

    def is_passed(self) -> bool:
        """Raises `PlatformError` if it is, but long pauses between these questions may be why."""
        self._look()
        if self._looked_at - self._began <= self._seconds:
            return False
        if self._stalled_seconds > HARMLESS_SHARE * self._seconds:
            raise PlatformError(
                f"The worker or its engine stood still for {self._stalled_seconds:.0f} s, "
                "so it cannot tell whether the command would have ended in time."
            )
        return True

    @contextmanager
    def no_stall(self) -> Iterator[None]:
        """Around work that the command itself can make slow, and so must not excuse it."""
        self._look()
        yield
        self._looked_at = time.monotonic()

    def _look(self) -> None:
        before, self._looked_at = self._looked_at, time.monotonic()
        if (pause := self._looked_at - before) > STALL_SECONDS:
            self._stalled_seconds += pause
