"""How far a new benchmark has come on the way to its first verdict."""

from enum import IntEnum

from evaluations.models import Benchmark, Submission, Task, Validation
from evaluations.models.workspaces import Workspace
from evaluations.verdicts import Verdict


class Step(IntEnum):
    ADD_TASKS = 1
    VALIDATE = 2
    CURATE = 3
    EVALUATE = 4
    HAND_IN = 5


def next_step(benchmark: Benchmark) -> Step | None:
    """None once a submission has a verdict, and for a benchmark of reported scores."""
    submissions = Submission.objects.filter(task__benchmark=benchmark)
    if benchmark.bundled or submissions.exclude(verdict__in=["", Verdict.ERROR]).exists():
        return None
    states = set(benchmark.tasks.order_by().values_list("state", flat=True).distinct())
    if Task.State.LISTED in states:
        return None
    if Task.State.READY in states:
        taken = Workspace.objects.filter(task__benchmark=benchmark, state=Workspace.State.OPEN)
        return Step.HAND_IN if submissions.exists() or taken.exists() else Step.EVALUATE
    if benchmark.tasks.filter(state=Task.State.PROPOSED, validation__state=Validation.State.READY).exists():
        return Step.CURATE
    return Step.VALIDATE if states else Step.ADD_TASKS
