"""Scores that were reported, not graded here, and where they disagree with our own."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from django.contrib.auth.models import User

from evaluations.models import Benchmark, ReportedScore, Role, Submission, Task, Tool
from evaluations.records import ScoreRecord
from evaluations.services.people.tools import tool_named
from evaluations.services.people.visibility import without_sealed
from evaluations.verdicts import Verdict

TOLERANCE = 0.005  # Sheets round to whole percentages.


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


def compare(benchmark: Benchmark, role: Role = Role.MAINTAINER) -> list[Comparison]:
    """Each reported score beside the graded results that a reader with this role may see."""
    scores = ReportedScore.objects.filter(task__benchmark=benchmark)
    counted = Submission.objects.filter(
        task__in=scores.values("task"), tool__in=scores.values("tool"), counted=True
    )
    graded = defaultdict(list)
    for submission in without_sealed(counted, role).exclude(verdict__in=["", Verdict.ERROR]).order_by("pk"):
        graded[submission.task_id, submission.tool_id].append(submission)
    ordered = scores.select_related("task", "tool").order_by("task__key", "task__task_type", "tool__name")
    return [Comparison(score, graded[score.task_id, score.tool_id]) for score in ordered]


class ScoreKeeper:
    """Stores scores whose names were typed by hand, so "Github Copilot" is the tool github-copilot."""

    def __init__(self, benchmark: Benchmark, user: User | None) -> None:
        self.benchmark, self.user = benchmark, user
        self.keys = _spellings_of_keys(benchmark)
        graded = Tool.objects.filter(
            pk__in=Submission.objects.filter(task__benchmark=benchmark).values("tool")
        )
        self.tools = {_spelling(tool.name): tool for tool in [*_reported_tools(benchmark.pk), *graded]}

    def store(self, score: ScoreRecord) -> Task:
        key = self.keys.setdefault(score.task.casefold(), score.task)
        found = re.fullmatch(r"(.+)-([0-9]{1,18})", key)
        described = {"repo": found[1], "task_num": int(found[2])} if found else {}
        task, _ = self.benchmark.tasks.get_or_create(
            key=key, task_type=score.task_type, defaults={"state": Task.State.LISTED, **described}
        )
        if _spelling(score.tool) not in self.tools:
            self.tools[_spelling(score.tool)] = tool_named(score.tool, self.user)
        ReportedScore.objects.update_or_create(
            task=task,
            tool=self.tools[_spelling(score.tool)],
            defaults={"score": score.score, "origin": score.origin},
        )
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
        if other == tool or _spelling(other.name) != _spelling(tool.name):
            continue
        if not other.submissions.filter(task__benchmark=benchmark_id).exists():
            scores = other.reported_scores.filter(task__benchmark=benchmark_id)
            scores.exclude(task__in=tool.reported_scores.values("task")).update(tool=tool)
            Benchmark.touch(benchmark_id)


def _reported_tools(benchmark_id: int) -> list[Tool]:
    return list(
        Tool.objects.filter(pk__in=ReportedScore.objects.filter(task__benchmark=benchmark_id).values("tool"))
    )


def _spelling(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip()).casefold()
