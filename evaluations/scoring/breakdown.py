"""Where tools are strong: scores by group of tasks, by task, and against what they cost."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evaluations.scoring.board import Row, solved_in
from evaluations.scoring.filters import PATCH_SIZES, patch_size
from evaluations.scoring.pairing import Units
from evaluations.scoring.sheet import Sheet, TaskFacts
from evaluations.scoring.statistics import wilson_interval

# By the name of the filter that shows one of the groups alone.
GROUPINGS: dict[str, tuple[str, Callable[[TaskFacts], str]]] = {
    "repo": ("repository", lambda task: task.repo),
    "size": ("patch size", patch_size),
    "subset": ("subset", lambda task: task.subset),
    "language": ("language", lambda task: task.language),
    "difficulty": ("difficulty", lambda task: task.difficulty),
}


@dataclass(frozen=True)
class Share:
    solved: float
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class Group:
    name: str
    tasks: int
    shares: list[Share]  # Parallel to the rows.


def groups_by(sheet: Sheet, rows: Sequence[Row], grouping: str) -> list[Group]:
    """The largest group first, but patch sizes in their own order. Tasks with no such fact are in none."""
    members: dict[str, list[int]] = {}
    for index, task in enumerate(sheet.tasks):
        if name := GROUPINGS[grouping][1](task):
            members.setdefault(name, []).append(index)
    order = (
        PATCH_SIZES if grouping == "size" else sorted(members, key=lambda name: (-len(members[name]), name))
    )
    return [_group(sheet, rows, name, members[name]) for name in order if name in members]


def _group(sheet: Sheet, rows: Sequence[Row], name: str, places: list[int]) -> Group:
    worth = Units([sheet.tasks[index] for index in places]).worth
    shares = []
    for row in rows:
        solved = solved_in(map(sheet.lines[row.tool].results.__getitem__, places))
        shares.append(Share(solved, solved / len(places), *wilson_interval(solved / len(places), worth)))
    return Group(name, len(places), shares)


def best_trade_offs(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Of (price, score) points, those that no other beats on one without losing on the other."""
    frontier: list[tuple[float, float]] = []
    for price, score in sorted(points, key=lambda point: (point[0], -point[1])):
        if not frontier or score > frontier[-1][1]:
            frontier.append((price, score))
    return frontier


@dataclass(frozen=True)
class TaskRate:
    place: int
    rate: float
    solvers: str  # "all", "none" or "some" of the tools; "" where nobody has a verdict on the task.


def task_rates(sheet: Sheet) -> list[TaskRate]:
    """Every task in view, the most often solved first."""
    rates = []
    for place, results in enumerate(zip(*(line.results for line in sheet.lines.values()), strict=True)):
        solved = solved_in(results)
        if solved:
            solvers = "all" if solved == len(results) else "some"
        else:
            solvers = "none" if any(result and not result.pending for result in results) else ""
        rates.append(TaskRate(place, solved / len(results), solvers))
    return sorted(rates, key=lambda rate: (-rate.rate, not rate.solvers))
