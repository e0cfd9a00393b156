"""Goldrun's Celery tasks. They are the same under `goldrun worker` and under a stock Celery worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection

from evaluations.run_kinds import Queue
from workers.broker import app
from workers.process.periodic import PeriodicWork
from workers.process.prewarm import prewarm
from workers.process.scheduling import SCHEDULE
from workers.process.slots import Slots

_slots: Slots | None = None
_tasks_may_wait = True


@contextmanager
def served_by(slots: Slots, tasks_may_wait: bool = True) -> Iterator[None]:
    """Hand the messages that reach this process to `slots`."""
    global _slots, _tasks_may_wait
    _slots, _tasks_may_wait = slots, tasks_may_wait
    try:
        yield
    finally:
        _slots = None


@app.task(bind=True, name="goldrun.take_runs")
def take_runs(self: Any, run_id: int) -> None:
    """Set a free slot to work on the message's queue. Runs go in turn, so `run_id` may not be the first.

    The task lasts as long as the first run, so that the pool gives the next message to another process.
    It does not last for a whole batch or for an episode, which would hold up the other messages.
    """
    name = self.request.delivery_info["routing_key"]
    if _slots and (first_run_ended := _slots.start(name)) and _tasks_may_wait and name == Queue.RUNS:
        first_run_ended.wait()


@app.task(name="goldrun.expect_run")
def expect_run(version_id: int) -> None:
    if _slots:
        prewarm(version_id)


def _add_periodic_task(name: str, work: PeriodicWork, seconds: float) -> None:
    @app.task(name=name, shared=False, lazy=False)
    def periodic() -> None:
        try:
            work()
        finally:
            connection.close()

    # One that is still waiting when the next is due is dropped.
    app.conf.beat_schedule[name] = {"task": name, "schedule": seconds, "options": {"expires": seconds}}


for _name, (_work, _seconds) in SCHEDULE.items():
    _add_periodic_task(_name, _work, _seconds)
