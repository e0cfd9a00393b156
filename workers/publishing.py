"""Tells the workers that a run is queued, or soon will be."""

import logging
import sys
import time
from typing import Any

from django.conf import settings

logger = logging.getLogger(__name__)

PAUSE_AFTER_FAILURE_SECONDS = 5
_paused_until = 0.0


def publish_queued(run_id: int, queue: str, **signal: Any) -> None:
    _publish("take_runs", run_id, queue)


def publish_expected(version_id: int, **signal: Any) -> None:
    _publish("expect_run", version_id, "runs")


def _publish(task: str, pk: int, queue: str) -> None:
    """A message that is lost only costs time: workers also look at the table twice a second."""
    global _paused_until
    worker = sys.modules.get("workers.celery")
    # The in-memory broker reaches no one unless this very process consumes from it.
    if not (settings.REDIS_URL or (worker and worker.is_consuming())) or time.monotonic() < _paused_until:
        return
    from workers.celery import app

    try:
        app.tasks[f"goldrun.{task}"].apply_async([pk], queue=queue, retry=False)
    except Exception as error:
        _paused_until = time.monotonic() + PAUSE_AFTER_FAILURE_SECONDS
        logger.warning("The broker took no message: %s", error)
