"""The routes that describe an environment. None of them starts anything."""

from importlib.metadata import PackageNotFoundError, version
from typing import Any

from django.http import HttpRequest, JsonResponse

from evaluations.models import Benchmark, Task
from evaluations.ors_tools import tool_list
from evaluations.services.assistants.launches import open_tasks
from evaluations.services.people.roles import visible_benchmarks
from webapp.access import Rule, allow
from webapp.ors.access import SPLIT, Caller, route, task_at


@allow(Rule.ANYONE)
def health(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@route("GET")
def server_version(caller: Caller) -> dict[str, str | None]:
    try:
        return {"version": version("goldrun"), "build_sha": None}
    except PackageNotFoundError:
        return {"version": None, "build_sha": None}


@route("GET")
def list_environments(caller: Caller) -> list[str]:
    return sorted(benchmark.slug for benchmark in visible_benchmarks(caller.token.user))


@route("GET")
def splits(caller: Caller) -> list[dict[str, str]]:
    caller.benchmark()
    return [{"name": SPLIT, "type": "test"}]


@route("GET")
def tools(caller: Caller) -> dict[str, Any]:
    caller.benchmark()
    return {"tools": tool_list()}


@route("POST")
def tasks(caller: Caller) -> dict[str, Any]:
    """All of them, or a slice."""
    benchmark = _benchmark_of_split(caller)
    start, stop = (
        None if caller.body.get(end) is None else caller.whole_number(end) for end in ("start", "stop")
    )
    specs = [_spec(task) for task in open_tasks(benchmark).only("key", "task_type", "benchmark")]
    return {"tasks": specs[start:stop], "env_name": benchmark.slug}


@route("POST")
def num_tasks(caller: Caller) -> dict[str, int]:
    return {"num_tasks": open_tasks(_benchmark_of_split(caller)).count()}


@route("POST")
def task(caller: Caller) -> dict[str, Any]:
    benchmark = _benchmark_of_split(caller)
    return {"task": _spec(task_at(benchmark, caller.whole_number("index"))), "env_name": benchmark.slug}


def _benchmark_of_split(caller: Caller) -> Benchmark:
    benchmark = caller.benchmark()
    caller.check_split()
    return benchmark


def _spec(task: Task) -> dict[str, Any]:
    """Clients send this back as they please, so only its id is ever read."""
    return {"id": task.pk, "key": task.key, "task_type": task.task_type}
