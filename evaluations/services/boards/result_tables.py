"""Reads a benchmark's counted results into a sheet, in a fixed number of queries however many there are."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast

from evaluations.models import Benchmark, ReportedScore, Submission, Task, Tool, Validation
from evaluations.models.audits import StoredFinding
from evaluations.scoring.board import Mean
from evaluations.scoring.layout import Layout
from evaluations.scoring.sheet import Attempt, Line, Result, Sheet, Source, TaskFacts, ToolFacts
from evaluations.scoring.splicing import spliced
from evaluations.services.boards.quality import read_footprints, read_votes
from evaluations.task_types import TASK_TYPES

ROWS_AT_ONCE = 5_000
MOST_TASKS_UPDATED = 300

# The denominator: ready tasks, those that were and await another validation, and those that have only
# reported scores to go by.
IS_SCORED = Q(state__in=[Task.State.READY, Task.State.LISTED]) | Q(
    Q(was_ready=True) | Exists(ReportedScore.objects.filter(task=OuterRef("pk"))), state=Task.State.PENDING
)


def unsettled_tasks(benchmark: Benchmark) -> QuerySet[Task]:
    """The tasks that matter to a score, and whose validation is under way or still to come."""
    validating = Validation.objects.filter(version=OuterRef("version"), state=Validation.State.RUNNING)
    answered = Submission.objects.filter(task=OuterRef("pk"), counted=True)
    return benchmark.tasks.in_use().filter(
        Q(state=Task.State.PENDING) | Exists(validating) | Q(pending_change__isnull=False),
        Q(state=Task.State.READY) | Q(was_ready=True) | Exists(answered),
    )


def layout_of(task_type: str) -> Layout:
    return TASK_TYPES[task_type].layout


@dataclass(frozen=True)
class Reading:
    """A sheet, and the `results_revision` that each of its tasks had just before its results were read."""

    sheet: Sheet
    revisions: list[int]


def load_sheet(benchmark: Benchmark, task_type: str) -> Sheet:
    return read_sheet(benchmark, task_type).sheet


def read_sheet(benchmark: Benchmark, task_type: str, earlier: Reading | None = None) -> Reading:
    """With a reading of the benchmark's present revision, only the tasks that have changed are read again."""
    in_view = benchmark.tasks.filter(IS_SCORED, task_type=task_type)
    facts = in_view.annotate(has_findings=Exists(StoredFinding.objects.open().filter(task=OuterRef("pk"))))
    rows = list(facts.values_list("results_revision", *(field.name for field in fields(TaskFacts))))
    tasks, revisions = [TaskFacts(*row[1:]) for row in rows], [row[0] for row in rows]
    sheet = None
    if earlier and earlier.sheet.tasks == tasks:
        changed = [
            task for task, old, new in zip(tasks, earlier.revisions, revisions, strict=True) if old != new
        ]
        sheet = _updated(earlier.sheet, changed, in_view)
    sheet = sheet or _read_tasks(task_type, tasks, in_view)
    validating = unsettled_tasks(benchmark).filter(task_type=task_type).count()
    return Reading(replace(sheet, validating=validating), revisions)


def _updated(sheet: Sheet, changed: list[TaskFacts], in_view: QuerySet[Task]) -> Sheet | None:
    """None where the whole sheet has to be read, or that is quicker."""
    if len(changed) > MOST_TASKS_UPDATED:
        return None
    part = _read_tasks(sheet.task_type, changed, Task.objects.filter(pk__in=[task.id for task in changed]))
    tool_ids = {tool.id for tool in (*sheet.lines, *part.lines)}
    tools = _tool_facts(tool_ids)
    if len(tools) < len(tool_ids):  # One was merged into another, which took its reported scores too.
        return None
    unisolated = part.unisolated or (sheet.unisolated and _ran_locally(in_view))
    return replace(spliced(sheet, part, tools), unisolated=unisolated)


def _read_tasks(task_type: str, tasks: list[TaskFacts], chosen: QuerySet[Task]) -> Sheet:
    """`tasks` are the facts of the `chosen` ones."""
    if not tasks:
        return Sheet(task_type, [], {})
    reader = _LineReader(tasks, layout_of(task_type).metrics)
    ids = chosen.order_by().values("pk")
    reader.read_submissions(Submission.objects.filter(task__in=ids, outdated=False))
    reader.read_reported(ReportedScore.objects.filter(task__in=ids))
    lines = {tool: reader.lines[tool.id] for tool in _tool_facts(reader.lines)}
    return Sheet(
        task_type,
        tasks,
        lines,
        _ran_locally(chosen),
        votes=read_votes(chosen),
        footprints=read_footprints(chosen),
    )


def _tool_facts(ids: Collection[int]) -> list[ToolFacts]:
    rows = Tool.objects.filter(pk__in=ids).values_list(*(field.name for field in fields(ToolFacts)))
    return [ToolFacts(*row) for row in rows]


def _ran_locally(tasks: QuerySet[Task]) -> bool:
    return Submission.objects.filter(task__in=tasks, counted=True, run__sandbox="local").exists()


class _LineReader:
    """Its loops run once for every tool and task, so they make as few objects as they can."""

    def __init__(self, tasks: list[TaskFacts], metrics: tuple[str, ...]) -> None:
        self.places = {task.id: index for index, task in enumerate(tasks)}
        self.metrics = metrics
        self.lines: dict[int, Line] = {}
        self.results: dict[tuple, Result] = {}

    def line(self, tool_id: int) -> Line:
        if tool_id not in self.lines:
            self.lines[tool_id] = Line.blank(len(self.places))
        return self.lines[tool_id]

    def read_submissions(self, submissions: QuerySet[Submission]) -> None:
        rows = submissions.order_by().values_list(
            *("pk", "task_id", "tool_id", "counted", "cost_usd", "seconds"),
            *("declared_attempts", "verdict", "cause", "source", "override", "saw_gold", "open_network"),
            Cast("metrics", TextField()) if self.metrics else Value(None, TextField()),
        )
        repeats: dict[tuple[int, int], list[tuple]] = {}
        for row in _plain_rows(rows):
            pk, task_id, tool_id, counted, cost_usd, seconds = row[:6]
            place = self.places.get(task_id)
            if place is None:  # The task became ready between two queries.
                continue
            line = self.lines.get(tool_id) or self.line(tool_id)
            if not counted:
                line.not_counted[place] += 1
                continue
            result = self.results.get(row[6:]) or self._single(row[6:])
            if line.results[place] is None:
                line.results[place], line.submissions[place] = result, (pk,)
                line.cost_usd[place], line.seconds[place] = cost_usd, seconds
            else:
                repeats.setdefault((tool_id, place), []).append((pk, result, cost_usd, seconds))
        for (tool_id, place), others in repeats.items():
            self._merge(self.lines[tool_id], place, others)

    def _single(self, key: tuple) -> Result:
        declared, verdict, cause, source, override, saw_gold, open_network, metrics = key
        stored = json.loads(metrics) if metrics else {}
        kept = {name: stored[name] for name in self.metrics if name in stored}
        same = (*key[:-1], repr(kept))
        if same not in self.results:
            source = Source.OVERRIDDEN if override else Source(source)
            attempt = Attempt(verdict, cause, source, bool(saw_gold), bool(open_network), kept)
            self.results[same] = Result.of([attempt], declared)
        self.results[key] = self.results[same]
        return self.results[key]

    def _merge(self, line: Line, place: int, others: list[tuple]) -> None:
        first = (
            *(line.submissions[place] or ()),
            line.results[place],
            line.cost_usd[place],
            line.seconds[place],
        )
        ids, singles, costs, times = zip(*sorted([first, *others]), strict=True)
        if singles not in self.results:
            self.results[singles] = Result.of([single.attempts[0] for single in singles], singles[0].declared)
        line.results[place], line.submissions[place] = self.results[singles], ids
        line.cost_usd[place], line.seconds[place] = Mean.of(costs).value, Mean.of(times).value

    def read_reported(self, scores: QuerySet[ReportedScore]) -> None:
        results: dict[float, Result] = {}
        for task_id, tool_id, score in _plain_rows(scores.values_list("task_id", "tool_id", "score")):
            line, place = self.line(tool_id), self.places.get(task_id)
            if place is not None and line.results[place] is None:
                if score not in results:
                    results[score] = Result(score, Source.REPORTED)
                line.results[place] = results[score]


def _plain_rows(rows: QuerySet[Any, Any]) -> Iterator[tuple]:
    """The rows as the driver gives them. Django's conversions would take longer than all the rest."""
    with connection.cursor() as cursor:
        cursor.execute(*rows.query.sql_with_params())
        while batch := cursor.fetchmany(ROWS_AT_ONCE):
            yield from batch
