"""Makes Celery's own `worker` and `beat` commands do Goldrun's work.

Each process that executes tasks holds a `Slots`: every child of the prefork pool, or else the worker itself.
The prefork pool's parent holds none, because it must have no thread or connection when it forks.
"""

import logging
from contextlib import ExitStack
from ctypes import c_bool
from multiprocessing import RawValue
from typing import Any

from billiard.pool import EX_RECYCLE
from billiard.process import current_process
from celery import bootsteps, signals
from celery.concurrency import prefork, solo
from django.conf import settings
from django.db import connections
from django.utils.module_loading import import_string

from evaluations.errors import InputError, PlatformError
from evaluations.run_kinds import Queue
from evaluations.services.storage.database import prepare_database
from workers.broker import app
from workers.process.periodic import repeating
from workers.process.slots import Slots, slot_counts
from workers.process.tasks import served_by
from workers.sandboxes import sandbox_setting

STOP_POLL_SECONDS = 0.1
CHILD_START_SECONDS = 300  # A child first examines the Docker engine, which may be slow to answer.


def install() -> None:
    app.conf.update(
        beat_schedule_filename=str(settings.GOLDRUN_HOME / "celerybeat-schedule"),
        worker_concurrency=slot_counts()[Queue.RUNS],
        worker_pool_start_method="fork",
        worker_proc_alive_timeout=CHILD_START_SECONDS,
    )
    signals.celeryd_init.connect(_start_worker)
    signals.beat_init.connect(_prepare)
    signals.after_setup_logger.connect(_format_log)
    signals.after_setup_task_logger.connect(_format_log)


def _prepare(**signal: Any) -> None:
    """Celery logs a receiver's exception and goes on, so these end the process instead."""
    if not settings.REDIS_URL:
        raise SystemExit(
            "Celery's worker and beat need Redis. Set REDIS_URL, as in redis://localhost:6379/0. "
            "Without Redis, use `goldrun serve` or `goldrun worker`."
        )
    try:
        sandbox_setting()
        prepare_database()
    except (InputError, PlatformError) as error:
        raise SystemExit(str(error)) from error
    finally:
        connections.close_all()


def _start_worker(**signal: Any) -> None:
    _prepare()
    app.steps["worker"].add(SlotsStep)


def _format_log(logger: logging.Logger, **signal: Any) -> None:
    """Celery's flags choose the level and the file. Goldrun's format masks secrets."""
    logging_settings: dict[str, Any] = settings.LOGGING
    for handler in logger.handlers:
        handler.setFormatter(import_string(logging_settings["formatters"]["masked"]["()"])())


class SlotsStep(bootsteps.StartStopStep):
    """Opens and closes the slots with the pool."""

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._worker = worker
        self._forks = issubclass(worker.pool_cls, prefork.TaskPool)
        self._solo = issubclass(worker.pool_cls, solo.TaskPool)
        self._slots: Slots | None = None
        self._opened = ExitStack()
        # Children share it, and it has no lock that a signal handler or a killed child could leave held.
        self._stopping = RawValue(c_bool, False)
        signals.worker_shutting_down.connect(self.close, weak=False)
        if self._forks:
            signals.worker_process_init.connect(self._start_child, weak=False)
            signals.worker_process_shutdown.connect(self._stop_child, weak=False)

    def start(self, worker: Any) -> None:
        if not self._forks:
            self._open(self._sizes(1 if self._solo else worker.concurrency))

    def close(self, worker: Any = None, **signal: Any) -> None:
        self._stopping.value = True

    def stop(self, worker: Any) -> None:
        self._opened.close()

    terminate = stop

    def _start_child(self, **signal: Any) -> None:
        children, index = self._worker.concurrency, current_process().index
        shares = {
            name: total // children + (index % children < total % children)
            for name, total in self._sizes(children).items()
        }
        self._open(shares)

    def _stop_child(self, exitcode: int, **signal: Any) -> None:
        if self._slots and exitcode == EX_RECYCLE:  # As after --max-tasks-per-child, which is no shutdown.
            self._slots.finish()
        self._opened.close()

    def _sizes(self, concurrency: int) -> dict[str, int]:
        """The whole worker's slots. --concurrency counts runs, or episodes where it serves only those."""
        served = app.amqp.queues.consume_from
        counted = Queue.RUNS if Queue.RUNS in served else Queue.EPISODES
        sizes = slot_counts() | {counted.value: concurrency}
        return {name: size if name in served else 0 for name, size in sizes.items()}

    def _open(self, sizes: dict[str, int]) -> None:
        slots = self._slots = Slots(None, **sizes)
        slots.events.node = self._worker.hostname

        def stop_with_worker() -> None:
            if self._stopping.value:
                slots.stop()

        self._opened.enter_context(slots)
        self._opened.enter_context(repeating({stop_with_worker: STOP_POLL_SECONDS}))
        # The solo pool executes tasks in the thread that also answers pings.
        self._opened.enter_context(served_by(slots, tasks_may_wait=not self._solo))
