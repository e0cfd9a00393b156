"""The guide that leads a maintainer from a new benchmark to its first verdict."""

from typing import Any

from django.urls import reverse

from evaluations.models import Benchmark, Task
from evaluations.services.evaluating.first_steps import Step, next_step

# The routes on whose pages it stands.
PAGES = ("benchmark", "mine", "import", "import_run", "curate", "health", "recipes", "evaluate")

# Each step's name, its advice, and the route and words of its link.
STEPS = {
    Step.ADD_TASKS: (
        "Add tasks",
        "Give the address of your repository, or import a dataset.",
        "mine",
        "Mine a repository",
    ),
    Step.VALIDATE: (
        "Validate",
        "Each task's tests must fail without the real fix and pass with it. If no task's do, mend the "
        "recipe, which says how the repository is installed and tested.",
        "health",
        "See how the tasks fare",
    ),
    Step.CURATE: (
        "Curate",
        "Mining proposes tasks, called candidates. Keep those that are fair, and mend or drop the others.",
        "curate",
        "Curate the candidates",
    ),
    Step.EVALUATE: (
        "Take a task",
        "A task is ready. Add the assistant that you are trying as a tool, and take its first task.",
        "evaluate",
        "Evaluate a tool",
    ),
    Step.HAND_IN: (
        "Get a verdict",
        "Hand in the assistant's work. Its verdict starts the leaderboard.",
        "evaluate",
        "Go on with the task",
    ),
}


def guide(benchmark: Benchmark, route: str) -> dict[str, Any]:
    if route not in PAGES or not (current := next_step(benchmark)):
        return {}
    _, advice, target, words = STEPS[current]
    if current == Step.VALIDATE and benchmark.tasks.filter(state=Task.State.PROPOSED).exists():
        target = "mine"
    return {
        "steps": [(STEPS[step][0], step < current, step == current) for step in Step],
        "advice": advice,
        "link": (reverse(target, args=[benchmark.slug]), words) if target != route else None,
    }
