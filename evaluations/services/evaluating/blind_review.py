"""Hands a reviewer one resolved patch at a time, and keeps whether they would merge it."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Benchmark, Submission, Task
from evaluations.models.merge_reviews import MergeReview
from evaluations.services.boards.result_tables import IS_SCORED
from evaluations.services.evaluating import workspaces
from evaluations.services.grading.solutions import trees_of
from evaluations.services.storage import mirrors
from evaluations.task_types import TASK_TYPES
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Verdict

# How often a patch that one other person has reviewed comes first, so that agreement can be measured.
SECOND_OPINION_SHARE = 0.25
# How many reviews a tool may be ahead and still be drawn. With none, the order would give the tools away.
SLACK = 1


class LineComment(TypedDict):
    path: str
    line: int
    removed: bool  # The line's number is that of the old file.
    text: str


@dataclass(frozen=True)
class Patch:
    task_id: int
    submission_id: int | None = None  # None is the task's gold.
    tool_id: int | None = None


def reviewable_tasks(benchmark: Benchmark, task_type: str = "") -> QuerySet[Task]:
    """Those whose patch is the whole work, and whose prompt does not show which patch is gold."""
    types = {name: each for name, each in TASK_TYPES.items() if task_type in ("", name)}
    names = [name for name, each in types.items() if each.open_to_assistants and not each.judged_in_place]
    return benchmark.tasks.filter(IS_SCORED, task_type__in=names, chain="").exclude(version=None)


def open_review(benchmark: Benchmark, user: User) -> MergeReview | None:
    return MergeReview.objects.filter(task__benchmark=benchmark, user=user, finished_at=None).first()


def patches_for(benchmark: Benchmark, user: User, task_type: str = "") -> list[Patch]:
    """What this person may still review: nothing that they handed in, had before, or are working on."""
    working_on = workspaces.unfinished().filter(user=user, task__benchmark=benchmark).values("task__key")
    tasks = reviewable_tasks(benchmark, task_type).exclude(key__in=working_on)
    submissions = Submission.objects.filter(task__in=tasks)
    own = set(submissions.filter(user=user).values_list("task", "solution_tree"))
    resolved = submissions.filter(counted=True, verdict=Verdict.RESOLVED).exclude(solution_tree="")
    rows = list(resolved.order_by("pk").values_list("task", "pk", "tool", "solution_tree"))
    patches = [Patch(task, pk, tool) for task, pk, tool, tree in rows if (task, tree) not in own]
    # Gold comes only from tasks that a tool solved too, so that it is a baseline on the same tasks.
    shared = {patch.task_id for patch in patches}
    golds = tasks.exclude(version__gold_tree="").values_list("pk", flat=True)
    patches += [Patch(task) for task in golds if task in shared]
    had = set(MergeReview.objects.filter(task__in=tasks, user=user).values_list("task", "submission"))
    return [patch for patch in patches if (patch.task_id, patch.submission_id) not in had]


@transaction.atomic
def take_next(
    benchmark: Benchmark, user: User, task_type: str = "", chance: random.Random | None = None
) -> MergeReview | None:
    """This person's open review, else a new one. None means that nothing is left for them."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)  # Two clicks give one review.
    if review := open_review(benchmark, user):
        return review
    if not (patches := patches_for(benchmark, user, task_type)):
        return None
    # Open ones count, so that people who start together get different patches.
    given = MergeReview.objects.filter(
        Q(finished_at=None) | Q(would_merge__isnull=False),
        task__in=reviewable_tasks(benchmark, task_type),
        is_sample=False,
    )
    reviewed = [Patch(*row) for row in given.values_list("task", "submission", "submission__tool")]
    patch = choose(patches, reviewed, chance or random.SystemRandom())
    task = Task.objects.get(pk=patch.task_id)
    assert task.version_id
    return MergeReview.objects.create(
        task=task,
        version_id=task.version_id,
        submission_id=patch.submission_id,
        user=user,
        username=user.get_username(),
    )


def choose(patches: Sequence[Patch], reviewed: Sequence[Patch], chance: random.Random) -> Patch:
    """One of the least reviewed tools, gold being one, and then that tool's least reviewed task."""
    times = Counter(reviewed)
    by_tool, by_task = Counter(each.tool_id for each in reviewed), Counter(each.task_id for each in reviewed)
    tools = list(dict.fromkeys(patch.tool_id for patch in patches))
    fewest = min(by_tool[tool] for tool in tools)
    tool = chance.choice([tool for tool in tools if by_tool[tool] <= fewest + SLACK])
    wanted = 1 if chance.random() < SECOND_OPINION_SHARE else 0
    return min(
        (patch for patch in patches if patch.tool_id == tool),
        key=lambda patch: (times[patch] != wanted, times[patch], by_task[patch.task_id], chance.random()),
    )


def trees_under(review: MergeReview) -> tuple[Mirror, str, str]:
    """A mirror with the trees before and after the patch."""
    if review.submission:
        mirror, start, solution = trees_of(review.submission)
        return mirror, start, solution or start
    return mirrors.open_mirror(review.version), review.version.start_tree, review.version.gold_tree


def answer(review: MergeReview, reason: str, note: str = "", comments: Sequence[LineComment] = ()) -> None:
    """The reason says whether they would merge it. It is final, since the board then shows whose it was."""
    if reason not in MergeReview.Reason.values:
        raise InputError("Say whether you would merge it, by choosing a reason.")
    would_merge = reason in MergeReview.ACCEPTING
    _finish(review, would_merge=would_merge, reason=reason, note=note, comments=list(comments))


def skip(review: MergeReview) -> None:
    _finish(review)


@transaction.atomic
def _finish(review: MergeReview, **fields: object) -> None:
    if not MergeReview.objects.filter(pk=review.pk, finished_at=None).update(
        finished_at=timezone.now(), **fields
    ):
        raise InputError("You have finished this review already, and an answer cannot be changed.")
    Benchmark.touch(review.task.benchmark_id)
