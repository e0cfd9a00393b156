"""Importing one more task into a repository whose tasks were all imported one at a time."""

import shutil
import statistics
from dataclasses import replace

from benchmarks.scale.measuring import Cost, measured
from evaluations.models import Pack, Store
from evaluations.services.storage import caches, mirrors
from evaluations.services.tasks.importing import import_records
from tests.support.large_benchmark import SMALL

SAMPLE = 50
FILES = {f"package_{at // 5}/module_{at}.py": f"NUMBER = {at}\n" * 40 for at in range(20)}


def add_task(number: int) -> Cost:
    base = SMALL.base | FILES | {"version.py": f"VERSION = {number}\n"}
    record = replace(replace(SMALL, base=base).record, key=f"small-{number}")
    with measured() as cost:
        import_records("packs", [record], config_text=SMALL.config)
    return cost


def measure(sizes: list[int]) -> None:
    costs: list[Cost] = []
    medians = []
    for tasks in sizes:
        costs += map(add_task, range(len(costs), tasks))
        seconds = [cost.seconds for cost in costs[-SAMPLE:]]
        cpu_seconds = statistics.median(cost.cpu_seconds for cost in costs[-SAMPLE:])
        medians.append(statistics.median(seconds))
        print(
            f"{tasks:,} tasks in {Pack.objects.count():,} packs. The last {SAMPLE} imports: "
            f"median {medians[-1] * 1000:.0f} ms ({cpu_seconds * 1000:.0f} ms of CPU), "
            f"mean {statistics.mean(seconds) * 1000:.0f} ms, slowest {max(seconds) * 1000:.0f} ms"
        )
        shutil.rmtree(caches.mirrors_folder())
        with measured() as cost:
            mirrors.open_store(Store.objects.get())
        print(f"  a host with no mirror gets them in {cost}", flush=True)
    print(f"The last size takes {medians[-1] / medians[0]:.2f} times as long a task as the first. Target: 1.")
