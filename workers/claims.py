"""A run while a worker holds it."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any

from evaluations.errors import Stopped
from evaluations.models import Run, Step
from evaluations.run_kinds import StepRole
from evaluations.services.grading import run_lifecycle
from evaluations.services.storage.logs import LogWriter
from evaluations.verdicts import Outcome


class Claim:
    """What a job gets. It is also the `Steps` that the job's work is written to."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.stop = Event()  # Set when the run is cancelled, its lease is lost or the worker shuts down.
        self.step_prefix = ""
        self.step_role = ""
        self.failed = False  # Whether its job raised an error.
        self._logs: list[LogWriter] = []

    @contextmanager
    def steps_as(self, role: str) -> Iterator[None]:
        """The steps opened meanwhile have this `StepRole`, and their names begin with it."""
        self.step_role, self.step_prefix = role, f"{role.replace('_', ' ').capitalize()}: "
        try:
            yield
        finally:
            self.step_role = self.step_prefix = ""

    @contextmanager
    def open(self, name: str, command: str = "", role: str = StepRole.OWN) -> Iterator[LogWriter]:
        self.check()
        role = self.step_role or role
        step = Step.objects.create(
            run=self.run, try_number=self.run.tries, name=self.step_prefix + name, role=role, command=command
        )
        log = LogWriter(step)
        self._logs.append(log)
        try:
            yield log
        finally:
            self._logs.remove(log)
            log.close()

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def flush(self) -> None:
        for log in list(self._logs):
            log.flush()

    def finish(self, outcome: Outcome | None = None, **fields: Any) -> None:
        """End the run with these of its fields, such as `reason`. A job that just returns ends it too."""
        if not run_lifecycle.finish(self.run, outcome, **fields):
            raise Stopped
