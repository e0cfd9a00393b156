"""A whole worker, for `serve` and `worker`."""

from collections.abc import Iterator
from contextlib import contextmanager

from workers.celery import consuming
from workers.process.slots import Slots


@contextmanager
def working() -> Iterator[Slots]:
    """Take runs in background threads until the block ends. Runs in hand then go back to the queue."""
    with Slots() as slots, consuming(slots):
        yield slots
