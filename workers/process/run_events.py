"""Shows each try of a run to Celery's monitors, as a task of its own.

No message stands for one run: workers take runs in turn, and also find them in the table. So whoever holds
the lease sends the events. They never carry a run's reason, which can name hidden tests.
"""

import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings

from evaluations.models import Run
from evaluations.verdicts import Verdict
from workers.publishing import publish_event

TASK_NAME = "goldrun.run"


class RunEvents:
    def __init__(self, node: str) -> None:
        self.node = node  # The worker's name among Celery's nodes.
        self._sender = ThreadPoolExecutor(1, "run-events")  # In order, and no run waits for the broker.

    @contextmanager
    def shown(self, run: Run) -> Iterator[None]:
        """Around the work on a claimed run."""
        if not settings.REDIS_URL:
            yield
            return
        began, described = time.monotonic(), {"run": run.pk, "kind": str(run.kind)}
        arguments = {"args": repr([run.pk]), "kwargs": repr({"kind": str(run.kind)})}
        self._send(run, "task-received", name=TASK_NAME, retries=run.tries - 1, **arguments)
        self._send(run, "task-started")
        try:
            yield
            this_try = Run.objects.filter(pk=run.pk, tries=run.tries)
            status, verdict = this_try.values_list("status", "verdict").first() or ("", "")
        except Exception as error:
            self._fail(run, f"was broken off by {type(error).__name__}")
            raise
        if status == Run.Status.CANCELLED:
            self._send(run, "task-revoked", terminated=True, signum=None, expired=False)
        elif status != Run.Status.FINISHED:
            self._fail(run, "ended this try without a result")
        elif verdict == Verdict.ERROR:
            self._fail(run, f"ended with the verdict {verdict}")
        else:
            result = repr(described | {"verdict": verdict})
            self._send(run, "task-succeeded", result=result, runtime=time.monotonic() - began)

    def lost(self, dead_workers: Collection[str]) -> None:
        """End the tasks of workers that can no longer say so themselves."""
        if settings.REDIS_URL:
            for run in Run.objects.filter(status=Run.Status.RUNNING, worker__in=dead_workers):
                self._fail(run, "lost its worker")

    def close(self) -> None:
        self._sender.shutdown()

    def _fail(self, run: Run, what: str) -> None:
        self._send(run, "task-failed", exception=f"{run} {what}.", traceback="")

    def _send(self, run: Run, event: str, /, **fields: Any) -> None:
        fields |= {"uuid": f"run-{run.pk}-try-{run.tries}", "timestamp": time.time()}
        # The sender is closed only if this run outlasted the worker's shutdown.
        with suppress(RuntimeError):
            self._sender.submit(publish_event, self.node, event, fields)
