"""Turns a sheet into a leaderboard."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from evaluations.scoring.layout import Figure, Layout
from evaluations.scoring.pairing import Units, UnitScores, rank_ranges
from evaluations.scoring.quality import NOTHING_MEASURED, MergeRate, Quality, TypicalFootprint, quality_of
from evaluations.scoring.sheet import Line, Result, Sheet, Source, ToolFacts
from evaluations.scoring.statistics import wilson_interval


@dataclass(frozen=True)
class Mean:
    """A mean over the tasks where the figure is known."""

    value: float | None
    known: int

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Mean":
        known = [value for value in values if value is not None]
        return cls(sum(known) / len(known) if known else None, len(known))


@dataclass(frozen=True)
class Row:
    tool: ToolFacts
    rank: int  # By score. Equal scores share it.
    best_rank: int
    worst_rank: int
    score: float  # The share that is known to be solved. Pending results may add to it.
    low: float
    high: float
    solved: float
    attempted: int
    tasks: int
    pending: int  # Tasks that await a verdict, or whose run ended in an error of ours.
    attempts: int
    not_counted: int
    cost_usd: Mean
    seconds: Mean
    sources: dict[Source, int]
    outcomes: dict[str, int]  # Counted attempts by `Attempt.outcome`.
    saw_gold: int
    open_network: int
    before_cutoff: int  # Tasks in view that the model could have met in training.
    figures: dict[str, Figure]
    validating: int = 0  # As the sheet's.
    would_merge: MergeRate | None = None
    footprint: TypicalFootprint | None = None

    @property
    def provisional(self) -> bool:
        return bool(self.pending or self.validating)

    @property
    def known_score(self) -> float | None:
        """None in place of a zero that only pending results make."""
        return None if self.pending and not self.solved else self.score


@dataclass(frozen=True)
class _Totals:
    """What one tool's line gives, whatever the other tools did."""

    line: Line
    solved: float
    scores: UnitScores | None  # None if every submission was withdrawn: its row is then only a trace.
    figures: dict[str, Figure]
    tallies: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Board:
    sheet: Sheet  # What is in view.
    layout: Layout
    rows: list[Row]
    columns: list[Figure]  # The task type's own, without regard to their values.
    units: int
    quality: Quality = NOTHING_MEASURED
    totals: dict[int, _Totals] = field(default_factory=dict, repr=False)  # By tool id, for the next board.

    @property
    def chained(self) -> bool:
        return self.units < len(self.sheet.tasks)

    @property
    def provisional(self) -> bool:
        return bool(self.sheet.validating or any(row.pending for row in self.rows))


def solved_in(results: Iterable[Result | None]) -> float:
    # Rounded, so that thirds summed in another order still tie.
    return round(math.fsum([result.score for result in results if result]), 9)


def make_board(sheet: Sheet, layout: Layout, earlier: Board | None = None) -> Board:
    """Score every tool on all of the sheet's tasks: one that it did not attempt is unsolved.

    An `earlier` board changes no figure. It spares the work on the tools whose results are still the same.
    """
    units = Units(sheet.tasks)
    dates = sorted(task.date for task in sheet.tasks if task.date)
    known = (
        earlier.totals if earlier and (earlier.sheet.tasks, earlier.layout) == (sheet.tasks, layout) else {}
    )
    totals = {
        tool.id: old
        if (old := known.get(tool.id)) and old.line == line
        else _totals(line, sheet, layout, units)
        for tool, line in sheet.lines.items()
    }
    solved = {tool: totals[tool.id].solved for tool in sheet.lines}
    tools = sorted(sheet.lines, key=lambda tool: (-solved[tool], tool.name.casefold(), tool.name))
    entrants = {tool: scores for tool in tools if (scores := totals[tool.id].scores)}
    ranges = dict(zip(entrants, rank_ranges(list(entrants.values())), strict=True))
    quality = quality_of(sheet, _unchanged_footprints(earlier, sheet, totals) if earlier else None)
    rows: list[Row] = []
    for place, tool in enumerate(tools, start=1):
        line = sheet.lines[tool]
        rank = rows[-1].rank if rows and rows[-1].solved == solved[tool] else place
        best, worst = ranges.get(tool, (rank, rank))
        score = solved[tool] / len(sheet.tasks)
        low, high = wilson_interval(score, units.worth)
        tallies = totals[tool.id].tallies
        if tallies["pending"]:  # The interval must hold however they turn out.
            possible = solved[tool] + math.fsum(result.undecided for result in line.results if result)
            high = wilson_interval(min(possible / len(sheet.tasks), 1), units.worth)[1]
        rows.append(
            Row(
                tool=tool,
                rank=rank,
                # With uneven coverage, shared tasks and scores can disagree: the range then holds both.
                best_rank=min(best, rank),
                worst_rank=max(worst, rank),
                score=score,
                low=low,
                high=high,
                solved=solved[tool],
                tasks=len(sheet.tasks),
                before_cutoff=bisect_right(dates, tool.cutoff) if tool.cutoff else 0,
                figures=totals[tool.id].figures,
                validating=sheet.validating,
                would_merge=quality.would_merge.get(tool.id),
                footprint=quality.footprints.get(tool.id),
                **tallies,
            )
        )
    columns = {key: figure for row in rows for key, figure in row.figures.items()}
    return Board(sheet, layout, rows, list(columns.values()), units.count, quality, totals)


def _totals(line: Line, sheet: Sheet, layout: Layout, units: Units) -> _Totals:
    scores = UnitScores(line.results, units) if any(line.results) else None
    figures = {figure.key: figure for figure in layout.figures(sheet.tasks, line.results)}
    return _Totals(line, solved_in(line.results), scores, figures, _tallies(line))


def _unchanged_footprints(
    earlier: Board, sheet: Sheet, totals: dict[int, _Totals]
) -> dict[int, TypicalFootprint]:
    return {
        tool: typical
        for tool, typical in earlier.quality.footprints.items()
        if totals.get(tool) is earlier.totals[tool]
        and sheet.footprints_by_tool.get(tool) == earlier.sheet.footprints_by_tool[tool]
    }


def _tallies(line: Line) -> dict:
    results = Counter(filter(None, line.results))
    sources: Counter[Source] = Counter()
    outcomes: Counter[str] = Counter()
    saw_gold = open_network = 0
    for result, count in results.items():
        sources[result.source] += count
        for attempt in result.attempts:
            outcomes[attempt.outcome] += count
            saw_gold += count * attempt.saw_gold
            open_network += count * attempt.open_network
    return {
        "attempted": results.total(),
        "pending": sum(count for result, count in results.items() if result.pending),
        "attempts": outcomes.total(),
        "not_counted": sum(line.not_counted),
        "cost_usd": Mean.of(line.cost_usd),
        "seconds": Mean.of(line.seconds),
        "sources": {source: sources[source] for source in Source if sources[source]},
        "outcomes": dict(outcomes),
        "saw_gold": saw_gold,
        "open_network": open_network,
    }
