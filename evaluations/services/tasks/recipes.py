"""Editing benchmark.toml in the browser, and trying an edit before it is saved."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.metrics import TrialMetrics
from evaluations.models import Benchmark, Run, Step, Task, Version
from evaluations.payloads import TrialPayload
from evaluations.recipes.config import Config, parse_config
from evaluations.reports.lines import without_escapes
from evaluations.run_kinds import RunKind, StepRole
from evaluations.services.people import permissions
from evaluations.services.queueing import queue
from evaluations.services.storage import logs
from evaluations.services.tasks import versions
from evaluations.task_types import TASK_TYPES
from evaluations.task_types.base import Content
from evaluations.trees.sources import check_url

TAIL_BYTES = 6000


def recipe_types() -> list[str]:
    """The task types that benchmark.toml has a say in. The others bring their own way to run."""
    return [name for name, task_type in TASK_TYPES.items() if task_type.has_repository_recipe]


def tasks_with_recipes(benchmark: Benchmark) -> QuerySet[Task]:
    return benchmark.tasks.filter(task_type__in=recipe_types()).exclude(version=None)


def _parse(benchmark: Benchmark | None, text: str) -> Config:
    return parse_config(
        text, Path(benchmark.config_folder) if benchmark and benchmark.config_folder else None
    )


def _values(config: Config, key: str) -> list[Any]:
    tables = [
        keys for repo in config.repos.values() for keys in (repo.keys, *(o.keys for o in repo.overrides))
    ]
    return [keys[key] for keys in tables if key in keys]


def check_from_browser(benchmark: Benchmark | None, text: str, user: User) -> Config:
    """Refuse text that reaches for the server's own files or variables, beyond what is stored already."""
    config, stored = _parse(benchmark, text), _parse(benchmark, benchmark.config if benchmark else "")
    for url in {repo.url for repo in config.repos.values()} - {"", *(r.url for r in stored.repos.values())}:
        check_url(url)
    for value in set(_values(config, "dockerfile")) - set(_values(stored, "dockerfile")):
        if config.dockerfile_beside(value):
            raise InputError(
                "A file on the server can be named on the command line only. Paste the Dockerfile."
            )
    known = {name for names in _values(stored, "secrets") for name in names}
    added = sorted({name for names in _values(config, "secrets") for name in names} - known)
    if added and not permissions.may_administer(user):
        raise InputError(f"Only an administrator may give installs the worker's variable {added[0]}.")
    return config


def content_under(version: Version, text: str) -> Content:
    """What a version would be with `text` as its benchmark.toml. Nothing is stored."""
    benchmark = version.task.benchmark
    return versions.under(version, _parse(benchmark, benchmark.config), _parse(benchmark, text))


def start_trial(task: Task, text: str, user: User, seen: str = "") -> Run:
    """`seen` is the digest of the stored text that `text` was made from."""
    assert task.version
    content_under(task.version, text)
    return queue.enqueue(task.benchmark, RunKind.TRIAL, TrialPayload(text, seen), user, version=task.version)


@dataclass(frozen=True)
class TrialStep:
    step: Step
    state: str  # "running", "passed", "failed", or "" where a failure is what should happen.
    tail: str = ""


def trial_steps(run: Run) -> list[TrialStep]:
    """A trial's steps. The one that is running, or that spoiled it, comes with the end of its log."""
    steps = list(run.steps.filter(try_number=run.tries))
    found: TrialMetrics = run.metrics
    spoiled = not run.is_open and not found.get("works")
    shown = []
    for step in steps:
        state = "failed" if step.exit_code else "passed"
        if step.finished_at is None and run.is_open:
            state = "running"
        elif step.role == StepRole.BASELINE and step.exit_code:
            state = ""
        shown.append(TrialStep(step, state))
    failed = [each for each in shown if each.state == "failed"]
    if shown and (spoiled or shown[-1].state == "running"):
        chosen = failed[-1] if spoiled and failed else shown[-1]
        tail = logs.read_log(chosen.step, max(chosen.step.size - TAIL_BYTES, 0)).decode(errors="replace")
        tail = tail.partition("\n")[2] if chosen.step.size > TAIL_BYTES else tail
        shown[shown.index(chosen)] = replace(chosen, tail=without_escapes(tail).strip() or "No output.")
    return shown
