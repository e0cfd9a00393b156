"""A whole worker, for `serve` and `worker`."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

from django.conf import settings

from workers.broker import app
from workers.process.slots import Slots
from workers.process.tasks import served_by
from workers.publishing import consumed_here


@contextmanager
def working() -> Iterator[Slots]:
    """Take runs in background threads until the block ends. Runs in hand then go back to the queue."""
    with Slots() as slots, consuming(slots):
        yield slots


def is_consuming() -> bool:
    return consumed_here.is_set()


@contextmanager
def consuming(slots: Slots) -> Iterator[None]:
    """Hand messages to `slots` from a Celery worker inside this process."""
    with served_by(slots):
        if not getattr(app, "consumer_thread", None):
            controller = app.WorkController(
                hostname=slots.events.node,
                queues=[str(name) for name in slots.sizes],
                pool_cls="threads",
                concurrency=sum(slots.sizes.values()) + 1,  # One more, to answer while all are busy.
                use_eventloop=False,
                without_gossip=True,
                without_heartbeat=not settings.REDIS_URL,
                without_mingle=True,
            )
            app.consumer_thread = Thread(target=controller.start, name="celery", daemon=True)
            app.consumer_thread.start()
        consumed_here.set()
        try:
            yield
        finally:
            consumed_here.clear()
