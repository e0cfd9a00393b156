"""The report export, and the pages that list tasks, reported scores and runs."""

import io
import multiprocessing
import re
import tempfile
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client

from benchmarks.scale.measuring import measured
from tests.support.large_benchmark import TESTS, TOOLS, fill, report_scores


def measure_export(sizes: list[int]) -> None:
    for tasks in sizes:
        slug = fill(tasks, outcomes=True).slug
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
            said = fresh_process.submit(_export, connection.settings_dict["NAME"], slug).result()
        print(f"{tasks:,} tasks of {TESTS} tests: {said}", flush=True)
    print("Target: a peak under 150 MB.")


def _export(database: str, slug: str) -> str:
    connection.settings_dict["NAME"] = database
    with tempfile.TemporaryDirectory() as folder:
        with measured() as cost:
            call_command("export", folder, benchmark=slug, format="report", stdout=io.StringIO())
        written = sum(path.stat().st_size for path in Path(folder).rglob("*.json"))
    connection.close()
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    return f"{written / 2**20:.0f} MB of reports in {cost}. The process peaks at {peak_kb / 1024:.0f} MB."


def measure_pages(sizes: list[int]) -> None:
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("admin"))
    for tasks in sizes:
        benchmark = report_scores(fill(tasks))
        print(f"{tasks:,} tasks, {tasks * TOOLS:,} submissions and as many reported scores")
        _fetch(client, "health", f"/b/{benchmark.slug}/health/")
        _fetch(client, "reported scores", f"/b/{benchmark.slug}/reported/")
        benchmark.tasks.update(chain="one chain")
        grading = benchmark.runs.filter(kind="grade")
        grading.update(status="queued", verdict="")
        _fetch(client, "queue, waiting", "/queue/")
        grading.update(status="cancelled")
        _fetch(client, "queue, cancelled", "/queue/?show=failed")
    print("Target: the same memory at each size, and for the queue the same few queries.")


def _fetch(client: Client, name: str, url: str) -> None:
    if (status := client.get(url).status_code) != 200:
        raise SystemExit(f"{url} gave {status}.")
    with measured() as cost:
        client.get(url)
    tracemalloc.start()
    client.get(url)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"  {name:17} {cost}, {peak_bytes / 2**20:.1f} MB at its peak", flush=True)
