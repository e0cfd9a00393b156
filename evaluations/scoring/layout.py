"""How a task type adds its own columns and units to a leaderboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from evaluations.scoring.sheet import Result, TaskFacts


@dataclass(frozen=True)
class Figure:
    """One tool's cell in a column of the task type's own."""

    key: str  # Its name in JSON and CSV.
    label: str
    value: float | None  # None shows as a dash.
    help: str = ""
    percent: bool = True  # The value is a share of 1.
    subset: str = ""  # The figure is this subset's, and links to its results.


def _no_figures(tasks: Sequence[TaskFacts], results: Sequence[Result | None]) -> list[Figure]:
    return []


@dataclass(frozen=True)
class Layout:
    """A task type's `layout` attribute.

    `figures` is called once for each tool, with the tasks in view and the tool's result on each of them.
    The chains of one problem are always one unit of intervals and tests.
    """

    score_label: str = "Resolved"
    task_noun: str = "task"
    metrics: tuple[str, ...] = ()  # The keys of `Judgement.metrics` that `figures` reads from attempts.
    figures: Callable[[Sequence[TaskFacts], Sequence[Result | None]], list[Figure]] = _no_figures
