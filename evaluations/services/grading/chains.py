"""One tool's way through a chain of checkpoints."""

from django.db.models import QuerySet

from evaluations.models import Submission, Task


def tasks_of(task: Task) -> QuerySet[Task]:
    """The chain's tasks in order."""
    return task.chain_tasks()


def walk_of(submission: Submission) -> list[tuple[Task, Submission | None]]:
    """Every task of the chain, with what the submission built on and what was built on it."""
    found = {submission.task_id: submission}
    step: Submission | None = submission
    while step and (step := step.parent):
        found[step.task_id] = step
    step = submission
    while step and (step := step.children.order_by("withdrawn", "-counted", "pk").first()):
        found[step.task_id] = step
    return [(task, found.get(task.pk)) for task in tasks_of(submission.task)]
