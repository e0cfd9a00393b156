from argparse import ArgumentParser
from difflib import get_close_matches
from typing import Any

from django.db import transaction

from evaluations.errors import InputError
from evaluations.models import Benchmark, Task
from evaluations.services.tasks import retiring
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator


class Command(GoldrunCommand):
    help = "Take a task out of every queue and score, or put it back. Its results and history stay."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", help="the task's key")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task_type", help="only the task of this type; without it, every task of that key")
        add_flag(parser, "reason", default="", metavar="TEXT", help="for the history; needed to retire")
        add_flag(parser, "undo", action="store_true", help="restore the task")

    def run(
        self, key: str, benchmark: str | None, task_type: str | None, reason: str, undo: bool, **_: Any
    ) -> None:
        tasks, user = _find(find_benchmark(benchmark, to_change=True), key, task_type), administrator()
        act = retiring.restore if undo else retiring.retire
        with transaction.atomic():
            changed = [each for task in tasks for each in act(task, user, reason)]
        for task in changed:
            retired = task.state == Task.State.RETIRED
            self.row({"task": task.key, "task_type": task.task_type, "retired": retired, "state": task.state})
        if any(task.state == Task.State.PENDING for task in changed):
            self.progress(f"Next: goldrun validate --benchmark {tasks[0].benchmark.slug}")


def _find(benchmark: Benchmark, key: str, task_type: str | None) -> list[Task]:
    tasks = list(benchmark.tasks.filter(key=key) if key.isprintable() else [])
    if not tasks:
        close = get_close_matches(key, list(benchmark.tasks.values_list("key", flat=True)[:2000]), 1)
        hint = f" The closest is {close[0]}." if close else ""
        raise InputError(f"The benchmark {benchmark.slug} has no task {key!r}.{hint}")
    if not (chosen := [task for task in tasks if task_type in (None, "", task.task_type)]):
        raise InputError(f"{key} has no {task_type} task, only {', '.join(t.task_type for t in tasks)}.")
    return chosen
