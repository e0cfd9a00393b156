"""What a patch costs when its result is in the cache: handing it in, and then its run.

Everything happens in one thread, on SQLite, or with DATABASE_URL set in a database of its own on PostgreSQL.
"""

import argparse
import logging
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.scale.measuring import Cost, measured  # It sets Django up.

# isort: split

from django.db import connection

from evaluations.models import Task
from evaluations.records import Prediction
from evaluations.services.grading import submitting
from evaluations.services.people.tools import tool_named
from evaluations.services.queueing import queue
from tests.support.large_benchmark import fill
from tests.support.shop import RIGHT, hand_in, make_shop
from workers.claims import Claim
from workers.jobs import registry


def grade(task: Task, tool_name: str) -> tuple[Cost, Cost]:
    tool, task = tool_named(tool_name), Task.objects.select_related("benchmark").get(pk=task.pk)
    with measured() as handing_in:
        submission = submitting.submit(task, tool, Prediction("bench", task.key, patch=RIGHT))
    with measured() as running:
        run = queue.claim_next("bench", "runs")
        assert run
        registry.execute(Claim(run))
    submission.refresh_from_db()
    assert submission.verdict == "resolved" and submission.run and submission.run.cached_from_id
    return handing_in, running


def measure(tasks: int, patches: int, folder: Path) -> None:
    shop = make_shop(folder)
    fill(tasks)
    (task,) = shop.load(shop.record(), slug=f"shop-{tasks}")
    hand_in(task, RIGHT)
    costs = [grade(task, f"Again {number}") for number in range(patches)]
    print(f"Beside {tasks:,} tasks on {connection.vendor}:")
    for label, parts in (("handing in", [0]), ("the run", [1]), ("together", [0, 1])):
        queries, seconds, cpu_seconds = (
            median(sum(getattr(cost[part], name) for part in parts) for cost in costs)
            for name in ("queries", "seconds", "cpu_seconds")
        )
        print(
            f"  {label:12}{queries:3.0f} queries, {seconds * 1000:3.0f} ms (CPU: {cpu_seconds * 1000:.0f} ms)"
        )
    print("  (target for both together: at most 16 queries and 19 ms)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, nargs="+", default=[200, 2000], help="the sizes to measure")
    parser.add_argument("--patches", type=int, default=41)
    options = parser.parse_args()
    logging.disable(logging.INFO)
    original = connection.settings_dict["NAME"]
    connection.creation.create_test_db(verbosity=0, serialize=False)
    try:
        for tasks in options.tasks:
            with tempfile.TemporaryDirectory(prefix="bench-") as folder:
                measure(tasks, options.patches, Path(folder))
    finally:
        connection.creation.destroy_test_db(original, verbosity=0)


if __name__ == "__main__":
    main()
