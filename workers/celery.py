"""The Celery app, on Redis or on its in-memory broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import TYPE_CHECKING, Any

from celery import Celery
from django.conf import settings

if TYPE_CHECKING:
    from workers.process.slots import Slots

REDIS_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 2, "max_retries": 0}
MEMORY_OPTIONS = {"polling_interval": 0.01}

app = Celery("goldrun", broker=settings.REDIS_URL or "memory://localhost//", fixups=[], set_as_current=False)
app.conf.update(
    # Messages are acknowledged on arrival. Recovery rests on leases, so no long run is ever redelivered.
    task_acks_late=False,
    task_ignore_result=True,
    task_default_queue="runs",
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options=REDIS_OPTIONS if settings.REDIS_URL else MEMORY_OPTIONS,
)

_slots: "Slots | None" = None


@app.task(bind=True, name="goldrun.take_runs")
def take_runs(self: Any, run_id: int) -> None:
    """Work while the message's queue has runs. They are taken in turn, so `run_id` may not be the first."""
    if _slots:
        _slots.drain(self.request.delivery_info["routing_key"])


@app.task(name="goldrun.expect_run")
def expect_run(version_id: int) -> None:
    if _slots:
        from workers.process.prewarm import prewarm

        prewarm(version_id)


def is_consuming() -> bool:
    return _slots is not None


@contextmanager
def consuming(slots: "Slots") -> Iterator[None]:
    """Hand messages to `slots` from a Celery worker inside this process."""
    global _slots
    if not getattr(app, "consumer_thread", None):
        app.amqp.queues.select(list(slots.sizes))
        controller = app.WorkController(
            hostname=slots.name,
            pool_cls="threads",
            concurrency=sum(slots.sizes.values()) + 1,  # One more, to answer while all are busy.
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        app.consumer_thread = Thread(target=controller.start, name="celery", daemon=True)
        app.consumer_thread.start()
    _slots = slots
    try:
        yield
    finally:
        _slots = None
