"""Sends messages to the broker: that a run is queued, or soon will be, and events for monitors."""

import logging
import time
from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING, Any

from django.conf import settings

from evaluations.run_kinds import Queue

if TYPE_CHECKING:
    from celery import Celery

logger = logging.getLogger(__name__)

PAUSE_AFTER_FAILURE_SECONDS = 5
_paused_until = 0.0

# The in-memory broker reaches no one unless this very process consumes from it.
consumed_here = Event()


def publish_queued(run_id: int, queue: str, **signal: Any) -> None:
    _send_task("goldrun.take_runs", run_id, queue)


def publish_expected(version_id: int, **signal: Any) -> None:
    _send_task("goldrun.expect_run", version_id, Queue.RUNS)


def publish_event(node: str, event: str, fields: dict[str, Any]) -> None:
    def send(app: "Celery") -> None:
        with app.events.default_dispatcher(hostname=node) as dispatcher:
            dispatcher.send(event, **fields)

    _publish(send)


def _send_task(name: str, pk: int, queue: str) -> None:
    if settings.REDIS_URL or consumed_here.is_set():
        _publish(lambda app: app.send_task(name, [pk], queue=str(queue), retry=False, ignore_result=True))


def _publish(send: Callable[["Celery"], object]) -> None:
    """A message that is lost only costs time: workers also look at the table twice a second."""
    global _paused_until
    if time.monotonic() < _paused_until:
        return
    from workers.broker import app  # Loading Celery would slow the many commands that send nothing.

    try:
        send(app)
    except Exception as error:
        _paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
        logger.warning("The broker took no message: %s", error)
