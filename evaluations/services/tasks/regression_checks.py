"""Turns the wider suite on for tasks that were stored before there was one."""

from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from evaluations.models import Benchmark, Task
from evaluations.recipes.recipe import REGRESSION_SECONDS
from evaluations.services.grading import counting, solutions
from evaluations.services.tasks import recipes, versions


def tasks_without(benchmark: Benchmark) -> QuerySet[Task]:
    """A recipe that says 0 has chosen to go without, and is not among these."""
    return recipes.tasks_with_recipes(benchmark).exclude(version__recipe__has_key="regression_seconds")


def turn_on(benchmark: Benchmark) -> int:
    """Give each such task a new version, which has its submissions graded again, and say how many."""
    changed = 0
    for task_id in list(tasks_without(benchmark).values_list("pk", flat=True)):
        with transaction.atomic():
            task = counting.lock_task(task_id)
            versions.take_pending_change(task)
            content = solutions.current_version(task).content
            if content.recipe.regression_seconds is None:
                recipe = replace(content.recipe, regression_seconds=REGRESSION_SECONDS)
                versions.set_content(task, replace(content, recipe=recipe))
                changed += 1
    Benchmark.touch(benchmark.pk)
    return changed
