"""Saving one key of benchmark.toml on the Recipes page, which gives every task a new version."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from benchmarks.scale.measuring import measured
from evaluations.models import Benchmark, Run
from evaluations.run_kinds import RunKind
from evaluations.services.queueing import queue
from evaluations.services.tasks.config_file import text_digest
from tests.support.large_benchmark import fill
from workers.claims import Claim
from workers.jobs import registry


@contextmanager
def another_writer(benchmark: Benchmark) -> Iterator[list[float]]:
    """Writes to the benchmark's row five times a second, as verdicts would. Gives how long each waited."""
    waits, done = [0.0], threading.Event()

    def write() -> None:
        while not done.wait(0.2):
            started = time.perf_counter()
            Benchmark.touch(benchmark.pk)
            waits.append(time.perf_counter() - started)
        connection.close()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def measure(sizes: list[int]) -> None:
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("admin"))
    for tasks in sizes:
        benchmark = fill(tasks)
        form = {"config": f"{benchmark.config}timeout_seconds = 77\n", "seen": text_digest(benchmark.config)}
        with another_writer(benchmark) as waits:
            with measured() as saving:
                client.post(f"/b/{benchmark.slug}/recipes/", form | {"save": ""})
            with measured() as rest:
                while run := benchmark.runs.filter(
                    kind=RunKind.RECONFIGURE, status=Run.Status.QUEUED
                ).first():
                    registry.execute(Claim(queue.claim(run.pk, "benchmark")))
        waiting = benchmark.runs.filter(status=Run.Status.WAITING).count()
        if benchmark.tasks.filter(version__recipe__timeout_seconds=77).count() != tasks:
            raise SystemExit("The change did not reach every task.")
        print(f"{tasks:,} tasks, with {waiting:,} submissions to grade again")
        for name, cost in ("saving", saving), ("in the background", rest):
            print(f"  {name:18} {cost}; longest transaction {cost.longest_transaction_seconds:.2f} s")
        print(f"  another writer waited at most {max(waits):.2f} s", flush=True)
    print("Target: no transaction over 1 s.")
