"""Who sees a task's gold, hidden tests and test logs.

Maintainers always do. An evaluator does after handing in that task and then asking to, which marks
that person's later submissions on the same issue.
"""

from enum import StrEnum

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from evaluations.errors import InputError
from evaluations.models import Role, Run, Submission, Task, Tool
from evaluations.models.reviews import HistoryEntry
from evaluations.services.people.roles import Reader, benchmarks_with_role, role_of
from evaluations.verdicts import Verdict

SEALED = "Results stay hidden until the chain's last checkpoint is handed in."


class GoldAccess(StrEnum):
    OPEN = "open"
    ON_REQUEST = "on_request"
    AFTER_HANDING_IN = "after_handing_in"
    CLOSED = "closed"


def locked_behind(user: Reader, task: Task) -> Task | None:
    """The task that this evaluator must hand in before reading this one's prompt. None means it is open."""
    if not task.chain or role_of(user, task.benchmark) != Role.EVALUATOR:
        return None
    previous = task.chain_tasks().filter(position__lt=task.position).last()
    return previous if previous and not previous.submissions.filter(user_id=user.pk or 0).exists() else None


def has_finished(user: Reader, task: Task) -> bool:
    """Whether this person has handed in the chain's last task. A task with no chain is its own last."""
    last = task.chain_tasks().last() if task.chain else task
    return last is not None and last.submissions.filter(user_id=user.pk or 0).exists()


def is_sealed(user: Reader, submission: Submission) -> bool:
    """Whether this reader must not see the result yet, because its tool is still on its way."""
    task = submission.task
    if not task.chain or role_of(user, task.benchmark) == Role.MAINTAINER:
        return False
    last = task.chain_tasks().last()
    return last is not None and not last.submissions.filter(tool_id=submission.tool_id).exists()


def gold_access(user: Reader, task: Task) -> GoldAccess:
    role = role_of(user, task.benchmark)
    if role == Role.MAINTAINER:
        return GoldAccess.OPEN
    if role != Role.EVALUATOR:
        return GoldAccess.CLOSED
    opened = HistoryEntry.objects.filter(action=HistoryEntry.Action.OPEN_GOLD, task=task)
    if opened.filter(user_id=user.pk or 0).exists():
        return GoldAccess.OPEN
    return GoldAccess.ON_REQUEST if has_finished(user, task) else GoldAccess.AFTER_HANDING_IN


def may_see_gold(user: Reader, task: Task) -> bool:
    return gold_access(user, task) == GoldAccess.OPEN


def may_read_run(user: Reader, run: Run) -> bool:
    """Whether the run's logs and test results are open. Those of a run on a task count as gold."""
    if run.submission and is_sealed(user, run.submission):
        return False
    if task := task_of(run):
        return may_see_gold(user, task)
    role = role_of(user, run.benchmark)
    return role == Role.MAINTAINER or (role is not None and user.is_authenticated and run.user_id == user.pk)


def open_reason(run: Run | None) -> str:
    """The run's reason, if everyone who sees its verdict may read it.

    A judgement names no hidden test. An error or a quarantine may quote a log.
    """
    if run is None:
        return ""
    if run.verdict == Verdict.ERROR:
        return "The run failed through no fault of the tool."
    return run.reason if run.submission_id and run.verdict else ""


def without_sealed(submissions: QuerySet[Submission], role: Role) -> QuerySet[Submission]:
    """Leave out what `is_sealed` hides, so that no count or filter gives a verdict away."""
    if role == Role.MAINTAINER:
        return submissions

    def same_chain(prefix: str) -> dict[str, OuterRef]:
        return {prefix + name: OuterRef(f"task__{name}") for name in ("benchmark", "task_type", "chain")}

    later = Task.objects.filter(**same_chain(""), position__gt=OuterRef("task__position"))
    finished = Submission.objects.filter(~Exists(later), **same_chain("task__"), tool=OuterRef("tool"))
    return submissions.filter(Q(task__chain="") | Exists(finished))


def sees_workers(user: Reader) -> bool:
    """Whether this person may read the workers' names, and what holds them up."""
    return user.is_superuser or benchmarks_with_role(user, Role.MAINTAINER).exists()


def task_of(run: Run) -> Task | None:
    if run.submission:
        return run.submission.task
    return run.version.task if run.version else None


@transaction.atomic
def open_gold(user: User, task: Task) -> None:
    access = gold_access(user, task)
    if access == GoldAccess.ON_REQUEST:
        HistoryEntry.objects.create(
            task=task, user=user, username=user.get_username(), action=HistoryEntry.Action.OPEN_GOLD
        )
    elif access != GoldAccess.OPEN:
        raise InputError("The gold is for maintainers, and for an evaluator who has handed in this task.")


def has_seen_gold(user: User | None, task: Task) -> bool:
    """Whether this person has opened the gold of any task of the same issue."""
    if user is None:
        return False
    return HistoryEntry.objects.filter(
        action=HistoryEntry.Action.OPEN_GOLD, user=user, task__benchmark=task.benchmark_id, task__key=task.key
    ).exists()


def tools_waiting(task: Task) -> list[Tool]:
    """The benchmark's tools that have yet to hand in some task of this issue, in a type that they take."""
    submissions = Submission.objects.filter(
        task__benchmark=task.benchmark_id, withdrawn=False, outdated=False
    ).order_by()
    taken = set(submissions.values_list("tool", "task__task_type").distinct())
    done = set(submissions.filter(task__key=task.key).values_list("tool", "task__task_type"))
    siblings = Task.objects.filter(benchmark=task.benchmark_id, key=task.key)
    types = set(siblings.exclude(state=Task.State.QUARANTINED).values_list("task_type", flat=True))
    return list(Tool.objects.filter(pk__in={tool for tool, kind in taken - done if kind in types}))
