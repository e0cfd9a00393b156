"""Scores that were reported, not graded here, and where they disagree with our own."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db.models import Avg, Case, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Abs

from evaluations.errors import InputError
from evaluations.models import Benchmark, ReportedScore, Role, Submission, Task, Tool
from evaluations.records import ScoreRecord
from evaluations.services.people.tools import find_tool, tool_named
from evaluations.services.people.visibility import without_sealed
from evaluations.tool_names import spelling
from evaluations.verdicts import Verdict

TOLERANCE = 0.005  # Sheets round to whole percentages.
# Among `scores_of`:
ALSO_GRADED = Q(difference__isnull=False)
DISAGREES = Q(difference__gt=TOLERANCE)


@dataclass(frozen=True)
class Comparison:
    reported: ReportedScore
    submissions: list[Submission]  # The counted ones that have a verdict.

    @property
    def graded(self) -> float | None:
        resolved = [each.verdict == Verdict.RESOLVED for each in self.submissions]
        return sum(resolved) / len(resolved) if resolved else None

    @property
    def disagrees(self) -> bool:
        return self.graded is not None and abs(self.graded - self.reported.score) > TOLERANCE


def scores_of(benchmark: Benchmark, role: Role) -> QuerySet[ReportedScore]:
    """In order, each with its `difference` from the graded results that this role may see, or None."""
    same = _graded(role).filter(task=OuterRef("task"), tool=OuterRef("tool"))
    resolved = Avg(Case(When(verdict=Verdict.RESOLVED, then=1.0), default=0.0))
    graded = Subquery(same.values("task").annotate(share=resolved).values("share"))
    scores = ReportedScore.objects.filter(task__benchmark=benchmark).alias(
        difference=Abs(graded - F("score"))
    )
    return scores.select_related("task", "tool").order_by("task__key", "task__task_type", "tool__name")


def totals_of(scores: QuerySet[ReportedScore]) -> dict[str, int]:
    """Of `scores_of`: how many there are, how many were also graded, and how many of those disagree."""
    return {
        "total": scores.count(),
        "graded": scores.filter(ALSO_GRADED).count(),
        "differing": scores.filter(DISAGREES).count(),
    }


def compare(
    benchmark: Benchmark, role: Role = Role.MAINTAINER, only: Iterable[ReportedScore] | None = None
) -> list[Comparison]:
    """Each reported score, or `only` a page of them, beside the graded results that this role may see."""
    scores = list(scores_of(benchmark, role) if only is None else only)
    counted = _graded(role).filter(task__benchmark=benchmark, tool__in={score.tool_id for score in scores})
    if only is not None:
        counted = counted.filter(task__in={score.task_id for score in scores})
    graded: dict[tuple[int, int], list[Submission]] = {(each.task_id, each.tool_id): [] for each in scores}
    for submission in counted.order_by("pk").iterator(100):
        graded.get((submission.task_id, submission.tool_id), []).append(submission)
    return [Comparison(score, graded[score.task_id, score.tool_id]) for score in scores]


def _graded(role: Role) -> QuerySet[Submission]:
    counted = Submission.objects.filter(counted=True)
    return without_sealed(counted, role).exclude(verdict__in=["", Verdict.ERROR])


class ScoreKeeper:
    """Stores scores whose names were typed by hand, so "Github Copilot" is the tool github-copilot."""

    def __init__(self, benchmark: Benchmark, user: User | None) -> None:
        self.benchmark, self.user = benchmark, user
        self.keys = _spellings_of_keys(benchmark)
        graded = Tool.objects.filter(
            pk__in=Submission.objects.filter(task__benchmark=benchmark).values("tool")
        )
        self.tools = {spelling(tool.name): tool for tool in [*_reported_tools(benchmark.pk), *graded]}
        self.score_import_id: int | None = None
        # Two spellings that are both graded here are two rows, until someone merges them.
        self._found: dict[str, Tool | None] = {tool.name: tool for tool in graded}

    def tool_of(self, name: str) -> Tool | None:
        """None means that storing a score under this name makes a new tool."""
        if name not in self._found:
            self._found[name] = self.tools.get(spelling(name)) or find_tool(name)
        return self._found[name] or self.tools.get(spelling(name))

    def key_of(self, score: ScoreRecord) -> str:
        return self.keys.setdefault(score.task.casefold(), score.task)

    def without_repeats(self, scores: Iterable[ScoreRecord]) -> list[ScoreRecord]:
        """Raises `InputError` for two different scores by one tool on one task, however they are spelt."""
        firsts: dict[tuple[str, str, object], ScoreRecord] = {}
        for score in scores:
            tool = self.tool_of(score.tool) or spelling(score.tool)
            first = firsts.setdefault((self.key_of(score), score.task_type, tool), score)
            if first.score != score.score:
                alias = "" if first.tool == score.tool else f", where it is spelt {first.tool}"
                raise InputError(
                    f"{score.origin}: {score.tool} already has another score on {score.task}, "
                    f"in {first.origin}{alias}."
                )
        return list(firsts.values())

    def store(self, score: ScoreRecord) -> Task:
        key = self.key_of(score)
        found = re.fullmatch(r"(.+)-([0-9]{1,18})", key)
        described = {"repo": found[1], "task_num": int(found[2])} if found else {}
        task, _ = self.benchmark.tasks.get_or_create(
            key=key, task_type=score.task_type, defaults={"state": Task.State.LISTED, **described}
        )
        if not (tool := self.tool_of(score.tool)):
            tool = self.tools[spelling(score.tool)] = tool_named(score.tool, self.user)
        stored = task.reported_scores.filter(tool=tool).first() or ReportedScore(task=task, tool=tool)
        if stored.pk and not stored.imports:  # It was stored before imports were kept on record.
            stored.imports = [[None, stored.score, stored.origin]]
        earlier = [entry for entry in stored.imports if entry[0] != self.score_import_id]
        stored.imports = [*earlier, [self.score_import_id, score.score, score.origin]]
        stored.score, stored.origin = score.score, score.origin
        stored.save()
        return task


def _spellings_of_keys(benchmark: Benchmark) -> dict[str, str]:
    """A key may be given in any letter case, and without its subset if no other subset has it too."""
    tasks = set(benchmark.tasks.values_list("key", "subset"))
    short = [(key.removeprefix(f"{subset}/").casefold(), key) for key, subset in tasks if subset]
    uses = Counter(spelling for spelling, _ in short)
    return {spelling: key for spelling, key in short if uses[spelling] == 1} | {
        key.casefold(): key for key, _ in tasks
    }


def adopt_scores(benchmark_id: int, tool: Tool) -> None:
    """Give a tool that is now graded here the scores reported under another spelling of its name."""
    for other in _reported_tools(benchmark_id):
        if other == tool or spelling(other.name) != spelling(tool.name):
            continue
        if not other.submissions.filter(task__benchmark=benchmark_id).exists():
            scores = other.reported_scores.filter(task__benchmark=benchmark_id)
            scores.exclude(task__in=tool.reported_scores.values("task")).update(tool=tool)
            Benchmark.touch(benchmark_id)


def _reported_tools(benchmark_id: int) -> list[Tool]:
    return list(
        Tool.objects.filter(pk__in=ReportedScore.objects.filter(task__benchmark=benchmark_id).values("tool"))
    )
