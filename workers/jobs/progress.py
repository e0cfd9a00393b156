"""A step whose log is Goldrun's own account of its progress."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from evaluations.metrics import ProgressMetrics
from evaluations.services.queueing import queue
from workers.claims import Claim

PROGRESS_SECONDS = 1


class Say(Protocol):
    def __call__(self, message: str, done: int | None = None) -> None: ...


@contextmanager
def narrated(claim: Claim, name: str) -> Iterator[Say]:
    """Gives a function that logs a line and shows it as the run's progress. A cancelled run stops in it."""
    shown_at = 0.0
    with claim.open(name) as log:

        def say(message: str, done: int | None = None) -> None:
            nonlocal shown_at
            claim.check()
            log.write(f"{message}\n".encode(errors="replace"))
            if time.monotonic() - shown_at > PROGRESS_SECONDS:
                shown_at = time.monotonic()
                queue.held([claim.run.lease]).update(metrics=ProgressMetrics(at=message, done=done))

        yield say
