"""An evaluator's queue: where a tool stands on one task type, and which task comes next."""

from dataclasses import dataclass, field

from django.contrib.auth.models import User

from evaluations.models import Benchmark, Submission, Task, Tool
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import pilots, workspaces
from evaluations.services.people import visibility
from evaluations.task_types import TASK_TYPES, types_that_give_away


@dataclass
class Worklist:
    """Every ready task in scope is in exactly one of these lists. So is every open workspace."""

    done: list[Task] = field(default_factory=list)
    mine: list[Workspace] = field(default_factory=list)
    others: list[Workspace] = field(default_factory=list)
    skipped: list[Task] = field(default_factory=list)
    after_agent: list[Task] = field(default_factory=list)  # A task that they give away is still to do.
    after_chain: list[Task] = field(default_factory=list)
    free: list[Task] = field(default_factory=list)
    total: int = 0
    in_pilot: bool = False


def worklist(
    benchmark: Benchmark, task_type: str, tool: Tool, user: User, *, whole: bool = False
) -> Worklist:
    """The type's pilot if it has one, unless `whole` asks for every task."""
    pilot = None if whole else pilots.pilot_task_ids(benchmark, task_type)
    tasks = list(benchmark.tasks.filter(task_type=task_type, state=Task.State.READY))
    done = _answered(benchmark, tool)
    here = {"task__benchmark": benchmark, "task__task_type": task_type, "tool": tool}
    holds = workspaces.held().filter(**here) | workspaces.unfinished().filter(**here, user=user)
    held = {each.task_id: each for each in holds.select_related("task", "user")}
    skipped = _skipped(benchmark, tool, user)
    first = TASK_TYPES[task_type].gives_away
    waiting = _keys_left(benchmark, first, done | skipped, pilot is not None) if first else set()

    found = Worklist(in_pilot=pilot is not None)
    stalled: set[str] = set()
    for task in _in_order(tasks):
        if pilot is not None and task.pk not in pilot:
            if task.pk not in done and (hold := held.get(task.pk)):
                (found.mine if hold.user_id == user.pk else found.others).append(hold)
            continue
        found.total += 1
        if task.pk in done:
            found.done.append(task)
            continue
        if hold := held.get(task.pk):
            (found.mine if hold.user_id == user.pk else found.others).append(hold)
        elif task.chain in stalled or visibility.locked_behind(user, task, tool):
            found.after_chain.append(task)
        elif task.pk in skipped:
            found.skipped.append(task)
        else:
            (found.after_agent if task.key in waiting else found.free).append(task)
        if task.chain:
            stalled.add(task.chain)
    return found


def take_next(
    benchmark: Benchmark, task_type: str, tool: Tool, user: User, *, whole: bool = False, early: bool = False
) -> Workspace | None:
    """Resume this person's open task, or take the next. `early` may give away a task yet to do."""
    queue = worklist(benchmark, task_type, tool, user, whole=whole)
    for task in [*(each.task for each in queue.mine), *queue.free, *(queue.after_agent if early else [])]:
        try:
            return workspaces.take(task, tool, user, unless_answered=True)
        except workspaces.Taken:
            continue
    return None


def take_after(last: Workspace) -> Workspace | None:
    """Go on as this person was going: past the pilot, or ahead with a tool that takes no agent tasks."""
    task = last.task
    drawn_before = task.benchmark.pilots.filter(task_type=task.task_type, created_at__lt=last.created_at)
    whole = any(task.pk not in pilot.task_ids for pilot in drawn_before)
    early = _goes_ahead(last, in_pilot=not whole)
    return take_next(task.benchmark, task.task_type, last.tool, last.user, whole=whole, early=early)


def _goes_ahead(last: Workspace, *, in_pilot: bool) -> bool:
    """Whether it was taken out of turn, by a tool that has not begun on the type that it gives away."""
    task = last.task
    first = {"task__benchmark": task.benchmark_id, "task__task_type": task.type.gives_away}
    if not task.type.gives_away or last.tool.submissions.filter(**first).exists():
        return False
    skipped = _skipped(task.benchmark, last.tool, last.user)
    in_pilot = in_pilot and pilots.pilot_task_ids(task.benchmark, task.task_type) is not None
    return task.key in _keys_left(task.benchmark, task.type.gives_away, skipped, in_pilot)


def agent_task_left(workspace: Workspace) -> Task | None:
    """The task that this workspace gives away, if its tool has yet to do it."""
    task = workspace.task
    if not task.type.gives_away:
        return None
    given_away = Task.objects.filter(
        benchmark=task.benchmark_id, key=task.key, task_type=task.type.gives_away, state=Task.State.READY
    )
    return given_away.exclude(pk__in=_answered(task.benchmark, workspace.tool)).first()


def has_seen_most_of_gold(workspace: Workspace) -> bool:
    """Whether the evaluator has had a task that gives this one away."""
    task = workspace.task
    siblings = {
        "task__benchmark": task.benchmark_id,
        "task__key": task.key,
        "task__task_type__in": types_that_give_away(task.task_type),
    }
    return Workspace.objects.filter(user=workspace.user, **siblings).exists()


def _answered(benchmark: Benchmark, tool: Tool) -> set[int]:
    answers = Submission.objects.answers().filter(task__benchmark=benchmark, tool=tool)
    return set(answers.values_list("task_id", flat=True))


def _skipped(benchmark: Benchmark, tool: Tool, user: User) -> set[int]:
    rows = Workspace.objects.filter(
        task__benchmark=benchmark, tool=tool, user=user, state=Workspace.State.SKIPPED
    )
    return set(rows.values_list("task_id", flat=True))


def _keys_left(benchmark: Benchmark, task_type: str, dealt_with: set[int], in_pilot: bool) -> set[str]:
    pilot = pilots.pilot_task_ids(benchmark, task_type) if in_pilot else None
    tasks = benchmark.tasks.filter(task_type=task_type, state__in=[Task.State.READY, Task.State.PENDING])
    rows = tasks.values_list("pk", "key")
    return {key for pk, key in rows if pk not in dealt_with and (pilot is None or pk in pilot)}


def _in_order(tasks: list[Task]) -> list[Task]:
    """As imported, with each chain's tasks together and by position."""
    first: dict[str, int] = {}
    for task in tasks:
        first.setdefault(task.chain, task.pk)
    return sorted(tasks, key=lambda task: (first[task.chain] if task.chain else task.pk, task.position))
