"""Making one tool of two. Where both answered a task, the earlier answer is then the first attempt."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, ReportedScore, Run, Submission, Tool
from evaluations.models.accounts import ApiToken
from evaluations.models.assistants import Episode, Launch
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import counting, submitting
from evaluations.services.people import changes, tools
from evaluations.tool_names import spelling
from evaluations.wording import count


@dataclass(frozen=True)
class Merge:
    """What merging does. The rows are as they were before it."""

    submissions: int
    scores: int
    uncounted: list[Submission]  # They count now, and will not.
    dropped_scores: list[ReportedScore]  # The tool that stays has its own for these tasks.

    @property
    def digest(self) -> str:
        """Of what is lost, so that nobody confirms a loss that they were not shown."""
        return digest_of([each.pk for each in self.uncounted], [each.pk for each in self.dropped_scores])

    def to_json(self) -> dict[str, Any]:
        return {
            "submissions": self.submissions,
            "scores": self.scores,
            "uncounted": [each.pk for each in self.uncounted],
            "dropped_scores": [each.pk for each in self.dropped_scores],
        }

    @property
    def summary(self) -> str:
        return (
            f"Moved: {count(self.submissions, 'submission')} and {count(self.scores, 'reported score')}. "
            f"No longer counted: {count(len(self.uncounted), 'submission')} and "
            f"{count(len(self.dropped_scores), 'reported score')}."
        )


def duplicates(among: Iterable[Tool]) -> list[tuple[Tool, Tool]]:
    """Each tool that was stored under another spelling of an older one's name, with that older one."""
    alike = defaultdict(list)
    for tool in sorted(among, key=lambda tool: tool.pk):
        alike[spelling(tool.name)].append(tool)
    return [(later, first) for first, *others in alike.values() for later in others]


@transaction.atomic
def preview(source: Tool, target: Tool) -> Merge:
    """Does the merge and takes it back, so that the forecast cannot differ from the deed."""
    merged = _move(source, target)
    transaction.set_rollback(True)
    return merged


def merge(source: Tool, target: Tool, user: User | None, *, shown: str | None = None) -> Merge:
    """`source` goes, and its name leads to `target` from now on. `shown` is the digest of a preview."""
    try:
        with transaction.atomic():
            benchmarks: list[Benchmark | None] = [
                *tools.benchmarks_using(source) | tools.benchmarks_using(target)
            ]
            merged = _move(source, target)
            if shown not in (None, merged.digest):
                raise InputError("Work has come in since the preview, so nothing was merged. Look again.")
            _take_over(source, target)
            for benchmark in benchmarks or [None]:
                lost = sum(each.task.benchmark == benchmark for each in merged.uncounted)
                said = f" {count(lost, 'submission')} stopped counting here." if lost else ""
                changes.record(benchmark, user, f"merged the tool {source} into {target}.{said}")
    except IntegrityError:
        raise InputError(f"Work for {source} came in meanwhile, so nothing was merged. Try again.") from None
    return merged


def _move(source: Tool, target: Tool) -> Merge:
    if source.pk == target.pk:
        raise InputError(f"Choose two different tools, not {source} twice.")
    if Tool.objects.filter(pk__in=[source.pk, target.pk]).count() < 2:
        raise InputError("One of these tools has just been merged or deleted.")
    if source.setup != target.setup:
        raise InputError(f"{source} and {target} have different set-ups, which one row must not mix.")
    _check_idle(source, target)
    task_ids = sorted(set(source.submissions.values_list("task", flat=True)))
    for task_id in task_ids:
        counting.lock_task(task_id)
    both = Submission.objects.filter(tool__in=[source, target]).order_by("pk")
    counted = list(both.filter(counted=True).select_related("task__benchmark", "tool"))
    moved = list(source.submissions.select_related("version", "patch").defer("version__data"))
    source.submissions.update(tool=target)
    for submission in moved:
        _carry_identity(submission, source, target)
    for task_id in task_ids:
        for attempt, pk in enumerate(both.filter(task=task_id).values_list("pk", flat=True), start=1):
            Submission.objects.filter(pk=pk).exclude(attempt=attempt).update(attempt=attempt)
        counting.recount(task_id, target.pk)
    still = set(both.filter(counted=True).values_list("pk", flat=True))

    doubled = source.reported_scores.filter(task__in=target.reported_scores.values("task"))
    dropped = list(doubled.select_related("task__benchmark").order_by("pk"))
    doubled.delete()
    scores = source.reported_scores.update(tool=target)
    return Merge(len(moved), scores, [each for each in counted if each.pk not in still], dropped)


def _check_idle(source: Tool, target: Tool) -> None:
    both = [source, target]
    if archived := tools.benchmarks_using(source).filter(archived=True).first():
        archived.refuse_if_archived()
    live = Episode.objects.filter(tool__in=both, run__status__in=Run.OPEN)
    if live.exists() or Launch.objects.filter(tool__in=both, state=Launch.State.RUNNING).exists():
        raise InputError("An assistant is at work for one of these tools. Wait for it, or cancel it.")
    held = workspaces.held().select_related("task")
    if clash := held.filter(tool=source, task__in=held.filter(tool=target).values("task")).first():
        raise InputError(f"{clash.task} is open in a workspace for each of these tools. Release one first.")


def _carry_identity(submission: Submission, source: Tool, target: Tool) -> None:
    """So that sending the same answer again still adds nothing."""
    answer = (submission.version, submission.patch.digest, submission.start_tree, submission.sample)
    new = submitting.identity_of(target, *answer)
    if submission.identity == submitting.identity_of(source, *answer):
        taken = Submission.objects.filter(identity=new).exists()
        Submission.objects.filter(pk=submission.pk).update(identity=submission.identity if taken else new)


def _take_over(source: Tool, target: Tool) -> None:
    """Everything of the source's that has no bearing on a score."""
    live = set(workspaces.held().filter(tool__in=[source, target]).values_list("pk", flat=True))
    for workspace in source.workspaces.filter(state=Workspace.State.OPEN):
        if other := target.workspaces.filter(task=workspace.task_id, state=Workspace.State.OPEN).first():
            workspaces.close(other if workspace.pk in live else workspace, Workspace.State.RELEASED)
    for launch in Launch.objects.filter(tool=source):
        if kept := Launch.objects.filter(tool=target, benchmark=launch.benchmark_id).first():
            launch.episodes.update(launch=kept)
            kept.task_ids = sorted({*kept.task_ids, *launch.task_ids})
            kept.round = max(kept.round, launch.round)
            kept.save(update_fields=["task_ids", "round"])
            launch.delete()
    for model in (Workspace, Launch, Episode, ApiToken):
        model.objects.filter(tool=source).update(tool=target)
    target.refresh_from_db()
    for name in tools.DETAILS:
        if getattr(target, name) in (None, ""):
            setattr(target, name, getattr(source, name))
    target.merged_names = [*target.merged_names, *source.merged_names, source.name]
    target.added_by.add(*source.added_by.all(), *filter(None, [source.created_by]))
    Tool.objects.filter(pk=source.pk).delete()
    tools.save_tool(target)
