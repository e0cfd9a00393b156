"""Chains: what an evaluator may see along one, and one tool's way through it."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import QuerySet

from evaluations.models import Role, Submission, Task
from evaluations.services.people.roles import role_of

Reader = User | AnonymousUser

SEALED = "Results stay hidden until the chain's last checkpoint is handed in."


def tasks_of(task: Task) -> QuerySet[Task]:
    """The chain's tasks in order."""
    return Task.objects.filter(
        benchmark_id=task.benchmark_id, task_type=task.task_type, chain=task.chain
    ).order_by("position")


def locked_behind(user: Reader, task: Task) -> Task | None:
    """The task that this evaluator must hand in before reading this one's prompt. None means it is open."""
    if not task.chain or role_of(user, task.benchmark) != Role.EVALUATOR:
        return None
    previous = tasks_of(task).filter(position__lt=task.position).last()
    return previous if previous and not previous.submissions.filter(user_id=user.pk or 0).exists() else None


def has_finished(user: Reader, task: Task) -> bool:
    """Whether this person has handed in the chain's last task. A task with no chain is its own last."""
    last = tasks_of(task).last() if task.chain else task
    return last is not None and last.submissions.filter(user_id=user.pk or 0).exists()


def is_sealed(user: Reader, submission: Submission) -> bool:
    """Whether this reader must not see the result yet, because its tool is still on its way."""
    task = submission.task
    if not task.chain or role_of(user, task.benchmark) == Role.MAINTAINER:
        return False
    last = tasks_of(task).last()
    return last is not None and not last.submissions.filter(tool_id=submission.tool_id).exists()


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
