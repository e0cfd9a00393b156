"""What a person may see. Pages, the API, ORS, commands and exports ask here, and hide nothing themselves.

Four things are kept from some readers of a benchmark:

- A checkpoint's prompt is *locked* until the evaluator's work has reached it.
- A tool's results along a chain are *sealed* until its last checkpoint is in.
- Gold, hidden tests and logs, and any reason that may quote them, are for maintainers. An evaluator sees them
  after handing in that task and then asking to, which marks that person's later work on the same issue.
- A prompt that shows another task's answer waits behind a question until the evaluator has handed that in.
  Opening it earlier marks their work on that task. Its title is shown only above it.

`permissions` says what a person may do.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Submission, Task, Tool
from evaluations.models.merge_reviews import MergeReview
from evaluations.models.reviews import HistoryEntry
from evaluations.models.workspaces import Workspace
from evaluations.scoring.sealing import seal
from evaluations.scoring.sheet import Sheet
from evaluations.services.people.roles import Reader, benchmarks_with_role, has_role, role_of
from evaluations.task_types import TASK_TYPES, types_that_give_away
from evaluations.verdicts import Verdict

Submissions = TypeVar("Submissions", bound=QuerySet[Submission])

PATCH_HIDDEN = "This benchmark shows a task's patches only to those who have handed in that task."
SEALED = "Results stay hidden until the chain's last checkpoint is handed in."
QUARANTINED = "The task is quarantined, so nothing is graded."
OPENLY_EXPLAINED = (HistoryEntry.Action.MANUAL_ON, HistoryEntry.Action.MANUAL_OFF)


class GoldAccess(StrEnum):
    OPEN = "open"
    ON_REQUEST = "on_request"
    AFTER_HANDING_IN = "after_handing_in"
    CLOSED = "closed"


@dataclass(frozen=True)
class ShownResult:
    verdict: str  # Empty while there is none, or while it is sealed.
    reason: str


# Prompts and titles.


def may_know_of(user: Reader, task: Task) -> bool:
    """A task that nobody has accepted is for maintainers, since its prompt may still give the fix away."""
    return task.state != Task.State.PROPOSED or has_role(user, task.benchmark, Role.MAINTAINER)


def locked_behind(user: Reader, task: Task, tool: Tool | None = None) -> Task | None:
    """The checkpoint that must be handed in before this evaluator reads this one. None means it is open.

    The lock follows the tool: naming one opens the checkpoints that it has reached, whoever brought it there.
    """
    if not task.chain or not _locked_tasks(user, task.benchmark).filter(pk=task.pk).exists():
        return None
    if tool and tool.pk and tools_able_to_take(task).filter(pk=tool.pk).exists():
        return None
    return _previous(task)


def tools_able_to_take(task: Task) -> QuerySet[Tool]:
    """The tools whose answer to the checkpoint before this one stands. Any evaluator may go on for them."""
    return Tool.objects.filter(pk__in=_standing_tools(_previous(task)))


def tools_due_at(task: Task) -> QuerySet[Tool]:
    """The tools whose next checkpoint is this one."""
    return tools_able_to_take(task).exclude(pk__in=_standing_tools(task))


def spoiled_by(user: Reader, task: Task) -> Task | None:
    """The task that this one's prompt would give away to this evaluator. None means the prompt is open."""
    if not task.type.gives_away or role_of(user, task.benchmark) != Role.EVALUATOR:
        return None
    opened = task.history.filter(user_id=user.pk or 0, action=HistoryEntry.Action.OPEN_PROMPT)
    if opened.exists() or task.workspaces.filter(user_id=user.pk or 0).exists() or has_seen_gold(user, task):
        return None
    siblings = task.benchmark.tasks.in_use().filter(key=task.key, task_type=task.type.gives_away)
    return siblings.exclude(version=None).exclude(submissions__user_id=user.pk or 0).first()


def open_prompt(user: User, task: Task) -> None:
    if spoiled_by(user, task):
        task.history.create(user=user, username=user.get_username(), action=HistoryEntry.Action.OPEN_PROMPT)


def titles_of(user: Reader, benchmark: Benchmark, tasks: Iterable[Task]) -> dict[int, str]:
    """Each task's title by its id, for wherever it is named without its prompt. A locked one has none."""
    tasks = list(tasks)
    spoiling = [task.key for task in tasks if task.type.gives_away]
    rows = benchmark.tasks.filter(key__in=spoiling).values_list("key", "task_type", "title")
    siblings = {(key, task_type): title for key, task_type, title in rows}
    titles = {task.pk: siblings.get((task.key, task.type.gives_away), task.title) for task in tasks}
    if chained := [task.pk for task in tasks if task.chain]:
        locked = _locked_tasks(user, benchmark).filter(pk__in=chained).values_list("pk", flat=True)
        titles |= dict.fromkeys(locked, "")
    return titles


def title_of(user: Reader, task: Task) -> str:
    return titles_of(user, task.benchmark, [task])[task.pk]


def tasks_titled(user: Reader, benchmark: Benchmark, words: str) -> QuerySet[Task]:
    """The tasks whose title holds the words, less those whose own title `titles_of` hides."""
    found = benchmark.tasks.filter(title__icontains=words).exclude(pk__in=_locked_tasks(user, benchmark))
    for name, task_type in TASK_TYPES.items():
        if task_type.gives_away:
            spoiled = benchmark.tasks.filter(task_type=task_type.gives_away)
            found = found.exclude(task_type=name, key__in=spoiled.values("key"))
    return found


def may_see_patch(user: Reader, submission: Submission) -> bool:
    """A benchmark can hide patches from whoever could copy one: all who have yet to hand in their task."""
    task = submission.task
    if not task.benchmark.hides_patches or has_role(user, task.benchmark, Role.MAINTAINER):
        return True
    return (
        has_role(user, task.benchmark, Role.EVALUATOR)
        and task.submissions.filter(user_id=user.pk or 0).exists()
    )


def may_read_setups(user: Reader, benchmark: Benchmark) -> bool:
    """Whether the instruction files of its tools are open. Evaluators get them in workspaces anyway."""
    return has_role(user, benchmark, Role.EVALUATOR)


def may_read_notes(user: Reader, submission: Submission) -> bool:
    """Whether its notes and transcript are open. They may quote the prompt."""
    task = submission.task
    return (
        has_role(user, task.benchmark, Role.EVALUATOR)
        and not locked_behind(user, task)
        and may_see_patch(user, submission)
    )


def _locked_tasks(user: Reader, benchmark: Benchmark) -> QuerySet[Task]:
    """An evaluator has reached the last checkpoint that they took, and the one after their last answer."""
    if role_of(user, benchmark) != Role.EVALUATOR:
        return Task.objects.none()
    earlier = Task.objects.filter(**_same_chain("", ""), position__lt=OuterRef("position"))
    own = {**_same_chain("task__", ""), "user": user.pk}
    return (
        benchmark.tasks.exclude(chain="")
        .alias(previous=Subquery(earlier.order_by("-position").values("position")[:1]))
        .filter(
            Exists(earlier),
            ~Exists(Submission.objects.filter(**own, task__position__gte=OuterRef("previous"))),
            ~Exists(Workspace.objects.filter(**own, task__position__gte=OuterRef("position"))),
        )
    )


def _same_chain(inner: str, outer: str) -> dict[str, OuterRef]:
    """A subquery's filter for the outer row's chain. Each prefix leads from its query's row to a task."""
    return {inner + name: OuterRef(outer + name) for name in ("benchmark", "task_type", "chain")}


def _previous(task: Task) -> Task | None:
    return task.chain_tasks().filter(position__lt=task.position).last() if task.chain else None


def _standing_tools(task: Task | None) -> list[int]:
    standing = Submission.objects.filter(task=task, withdrawn=False, outdated=False)
    return list(standing.values_list("tool", flat=True))


# Verdicts and their reasons.


def result_for(user: Reader, submission: Submission) -> ShownResult:
    """The submission's verdict and the reason for that very verdict, as this reader may see them."""
    if hides_result(user, submission):
        return ShownResult("", SEALED)
    reason = _reason_beyond_run(submission) or (submission.run and reason_for(user, submission.run))
    return ShownResult(submission.verdict, reason or "")


def whole_result(submission: Submission) -> ShownResult:
    """The same with nothing hidden, for a maintainer's export and for commands on the data folder itself."""
    reason = _reason_beyond_run(submission) or (submission.run and submission.run.reason)
    return ShownResult(submission.verdict, reason or "")


def run_result_for(user: Reader, run: Run) -> ShownResult:
    """What one run concluded. That need not be what its submission stands at."""
    if run.submission and hides_result(user, run.submission):
        return ShownResult("", SEALED)
    return ShownResult(run.verdict, reason_for(user, run))


def reason_for(user: Reader, run: Run) -> str:
    """The run's own reason for those who may read its log, and otherwise what anyone may know."""
    for_anyone = open_reason(run)
    if run.reason in ("", for_anyone):
        return for_anyone
    return run.reason if may_read_run(user, run) else for_anyone


def open_reason(run: Run | None) -> str:
    """The run's reason as everyone who sees its verdict may read it.

    A judgement names no hidden test. An error or a quarantine may quote a log.
    """
    if run is None or run.is_open:
        return ""
    if run.status == Run.Status.CANCELLED:
        return "It was cancelled."
    if run.verdict == Verdict.ERROR:
        return "The run failed through no fault of the tool."
    if run.submission_id and run.verdict:
        return run.reason
    if run.submission is None:
        return ""
    if run.submission.task.state == Task.State.QUARANTINED:
        return QUARANTINED
    return (
        "A reviewer gives this verdict." if run.submission.task.manual_review else "The run gave no verdict."
    )


def _reason_beyond_run(submission: Submission) -> str:
    """Why the submission does not stand at its run's verdict, or "" if it does."""
    if submission.override and submission.verdict:
        decision = submission.history.filter(action=HistoryEntry.Action.OVERRIDE).last()
        return f"Decided by a reviewer. {decision.reason if decision else ''}".rstrip()
    if submission.verdict or not (submission.run and submission.run.verdict):
        return ""
    if submission.task.state == Task.State.QUARANTINED:
        return QUARANTINED
    return "It has yet to be graded on the task as that is now."


def is_sealed(user: Reader, submission: Submission) -> bool:
    """Whether this reader must not see the result yet, because its tool is still on its way."""
    task = submission.task
    if not task.chain or role_of(user, task.benchmark) == Role.MAINTAINER:
        return False
    last = task.chain_tasks().last()
    return last is not None and not last.submissions.filter(tool_id=submission.tool_id).exists()


def hides_result(user: Reader, submission: Submission) -> bool:
    """`is_sealed`, except that a patch which did not apply is said at once, since no test has seen it."""
    did_not_apply = submission.verdict == Verdict.NOT_APPLIED and not submission.solution_tree
    return not did_not_apply and is_sealed(user, submission)


def without_sealed(submissions: Submissions, role: Role) -> Submissions:
    """Leave out what `is_sealed` hides, so that no count or filter gives a verdict away."""
    if role == Role.MAINTAINER:
        return submissions
    later = Task.objects.filter(**_same_chain("", "task__"), position__gt=OuterRef("task__position"))
    finished = Submission.objects.filter(
        ~Exists(later), **_same_chain("task__", "task__"), tool=OuterRef("tool")
    )
    return submissions.filter(Q(task__chain="") | Exists(finished))


def sealed_sheet(view: Sheet, whole: Sheet, role: Role) -> Sheet:
    """A board's results, as far as this role may see them one by one."""
    return view if role == Role.MAINTAINER else seal(view, whole)


# Gold, hidden tests and logs.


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


def history_for(user: Reader, task: Task) -> list[HistoryEntry]:
    """What was done to the task itself. Why it was curated may quote its gold or its hidden tests."""
    entries = list(task.history.filter(submission=None))
    if not may_see_gold(user, task):
        for entry in entries:
            entry.reason = entry.reason if entry.action in OPENLY_EXPLAINED else ""
    return entries


def may_read_run(user: Reader, run: Run) -> bool:
    """Whether the run's logs and test results are open. Those of a run on a task count as gold."""
    if run.submission and is_sealed(user, run.submission):
        return False
    if task := task_of(run):
        return may_see_gold(user, task)
    role = role_of(user, run.benchmark)
    return role == Role.MAINTAINER or (role is not None and user.is_authenticated and run.user_id == user.pk)


def has_finished(user: Reader, task: Task) -> bool:
    """Whether this person has handed in the chain's last task. A task with no chain is its own last."""
    last = task.chain_tasks().last() if task.chain else task
    return last is not None and last.submissions.filter(user_id=user.pk or 0).exists()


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


def has_seen_gold(user: Reader | None, task: Task) -> bool:
    """Whether this person has opened the gold, or reviewed a patch blind, on any task of the same issue.

    So has one who opened a prompt that gives this task away before handing it in.
    """
    if user is None:
        return False
    issue = {"user": user.pk or 0, "task__benchmark": task.benchmark_id, "task__key": task.key}
    prompt = Q(
        action=HistoryEntry.Action.OPEN_PROMPT, task__task_type__in=types_that_give_away(task.task_type)
    )
    opened = HistoryEntry.objects.filter(Q(action=HistoryEntry.Action.OPEN_GOLD) | prompt, **issue)
    return opened.exists() or MergeReview.objects.filter(**issue).exists()


def tools_waiting(task: Task) -> list[Tool]:
    """The benchmark's tools that have yet to hand in some task of this issue, in a type that they take."""
    submissions = Submission.objects.filter(
        task__benchmark=task.benchmark_id, withdrawn=False, outdated=False
    ).order_by()
    taken = set(submissions.values_list("tool", "task__task_type").distinct())
    done = set(submissions.filter(task__key=task.key).values_list("tool", "task__task_type"))
    siblings = Task.objects.in_use().filter(benchmark=task.benchmark_id, key=task.key)
    types = set(siblings.exclude(state=Task.State.QUARANTINED).values_list("task_type", flat=True))
    return list(Tool.objects.filter(pk__in={tool for tool, kind in taken - done if kind in types}))


def sees_workers(user: Reader) -> bool:
    """Whether this person may read the workers' names, and what holds them up."""
    return user.is_superuser or benchmarks_with_role(user, Role.MAINTAINER).exists()
