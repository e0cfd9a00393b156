"""How quickly a large leaderboard answers, and how that grows with its tasks.

`python -m benchmarks.leaderboard` uses SQLite. With DATABASE_URL set, it makes and drops a database of its
own on that PostgreSQL server. Pages are fetched through Django's whole stack, without a socket.
"""

import argparse
import json
import os
import random
import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from evaluations.models import Benchmark, Submission, Tool  # noqa: E402
from evaluations.services.grading import counting  # noqa: E402
from tests.support.results import SIGNS, add_field  # noqa: E402

FILTERS = ["repo=billing", "language=python", "tag=bug", "since=2024-03-01", "source=graded", "common=1"]


@dataclass(frozen=True)
class Timing:
    seconds: list[float]
    cpu_seconds: list[float]  # This process's, which a busy machine disturbs less.

    def __str__(self) -> str:
        def summary(values: list[float]) -> str:
            p95 = sorted(values)[round(0.95 * (len(values) - 1))]
            return f"median {statistics.median(values) * 1000:5.0f} ms, p95 {p95 * 1000:5.0f} ms"

        return f"{summary(self.seconds)}   (CPU: {summary(self.cpu_seconds)})"


def footprint(chance: random.Random) -> dict[str, int]:
    sizes = {name: chance.randint(1, 60) for name in ("files", "lines", "gold_files", "gold_lines")}
    return sizes | {"outside_gold": chance.randint(0, 2), "adds_tests": chance.random() < 0.3}


def fill(slug: str, tools: int, tasks: int) -> None:
    """Every tool on every task, each with its own cost, time and size. All but the first bypass the ORM."""
    add_field(slug, 1, tasks)
    columns = [field.column for field in Submission._meta.concrete_fields if not field.primary_key]
    varied = ["tool_id", "identity", "verdict", "cause", "cost_usd", "seconds", "metrics"]
    copied = ", ".join(f'"{column}"' for column in columns if column not in varied)
    table, chance = Submission._meta.db_table, random.Random(1)
    source = f"SELECT {'%s, ' * len(varied)}{copied} FROM {table} WHERE id = %s"
    statement = f"INSERT INTO {table} ({', '.join(varied)}, {copied}) {source}"
    ease = {
        pk: chance.random()
        for pk in Submission.objects.filter(task__benchmark__slug=slug).values_list("pk", flat=True)
    }
    with transaction.atomic(), connection.cursor() as cursor:
        for number in range(2, tools + 1):
            tool, skill, rows = (
                Tool.objects.get_or_create(name=f"Tool {number}")[0],
                chance.uniform(0.3, 0.7),
                [],
            )
            for pk, easy in ease.items():
                fields = SIGNS["1" if (easy + chance.random()) / 2 < skill else chance.choice("000bnt")]
                result = fields["verdict"], fields.get("cause", ""), chance.random(), 600 * chance.random()
                metrics = {"footprint": footprint(chance)} if fields["verdict"] == "resolved" else {}
                rows.append((tool.pk, f"{tool.pk}-{pk}".zfill(64), *result, json.dumps(metrics), pk))
            cursor.executemany(statement, rows)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")
    Benchmark.touch(Benchmark.objects.get(slug=slug).pk)


def timed(client: Client, urls: list[str], before: Callable[[], None] = lambda: None) -> Timing:
    timing = Timing([], [])
    for url in urls:
        before()
        started, cpu_started = time.perf_counter(), time.process_time()
        status = client.get(url).status_code
        timing.seconds.append(time.perf_counter() - started)
        timing.cpu_seconds.append(time.process_time() - cpu_started)
        if status != 200:
            raise SystemExit(f"{url} gave {status}.")
    return timing


def measure(client: Client, tools: int, tasks: int, repeats: int) -> tuple[float, int]:
    """Print one size's figures. Returns the time and the memory of a page just after a verdict."""
    slug = f"tasks-{tasks}"
    fill(slug, tools, tasks)
    url = f"/b/{slug}/leaderboards/agent/"
    submission = Submission.objects.filter(task__benchmark__slug=slug).earliest("pk")
    benchmark_id = submission.task.benchmark_id

    def new_verdict() -> None:
        submission.override = "unresolved" if submission.verdict == "resolved" else "resolved"
        submission.save(update_fields=["override"])
        counting.refresh(submission)

    def queries() -> int:
        with CaptureQueriesContext(connection) as captured:
            client.get(url)
        return len(captured)

    print(
        f"{connection.vendor}, {tools} tools, {tasks:,} tasks: {queries()} queries at first, then {queries()}"
    )
    print(f"  leaderboard          {timed(client, [url] * repeats)}")
    fresh = timed(client, [url] * repeats, new_verdict)
    print(f"  after a new verdict  {fresh}   (target: at most 300 ms)")
    print(f"  read afresh          {timed(client, [url] * 2, lambda: Benchmark.touch(benchmark_id))}")
    print(f"  with a new filter    {timed(client, [f'{url}?{query}' for query in FILTERS])}")
    for view in ("charts", "tasks", "compare"):
        print(f"  {view:20} {timed(client, [f'{url}{view}/'] * 5)}")
    new_verdict()
    tracemalloc.start()
    client.get(url)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"  peak memory after a new verdict: {peak_bytes / 2**20:.1f} MB", flush=True)
    return statistics.median(fresh.seconds), peak_bytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=100)
    parser.add_argument("--tasks", type=int, default=2000, help="a tenth as many are measured too")
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        client = Client(SERVER_NAME="localhost")
        client.force_login(User.objects.create_superuser("admin"))
        small, large = (
            measure(client, options.tools, tasks, options.repeats)
            for tasks in (options.tasks // 10, options.tasks)
        )
        slower, larger = large[0] / small[0], large[1] / small[1]
        print(f"Ten times the tasks: {slower:.1f} times the time, {larger:.1f} times the memory.")
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)


if __name__ == "__main__":
    main()
