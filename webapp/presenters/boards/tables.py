"""Boards as rows of ready text. Templates that format a hundred rows themselves are several times slower."""

from collections.abc import Callable, Mapping
from typing import Any

from evaluations.scoring import wording
from evaluations.scoring.board import Board, Mean, Row
from evaluations.scoring.sheet import Source, ToolFacts
from evaluations.wording import count
from webapp.presenters.boards.charts import Link, colour_of
from webapp.presenters.durations import duration

# The best comes first in each.
ORDERS: dict[str, Callable[[Row], float | None]] = {
    "coverage": lambda row: -row.attempted,
    "cost": lambda row: row.cost_usd.value,
    "time": lambda row: row.seconds.value,
}


def sorted_rows(board: Board, order: str) -> list[Row]:
    """By score, unless `order` names another column. Unknown values go last."""

    def key(row: Row) -> tuple[bool, float]:
        if order in ORDERS:
            value = ORDERS[order](row)
        else:
            figure = row.figures.get(order)
            value = None if figure is None or figure.value is None else -figure.value
        return value is None, value or 0.0

    return sorted(board.rows, key=key)


def score_cell(row: Row, url: str) -> dict[str, str]:
    return {
        "url": url,
        "score": wording.score_text(row),
        "interval": wording.interval(row),
        "solved": f"{wording.amount(row.solved)}/{row.tasks:,}",
        "ranks": wording.rank_range(row),
        "style": f"--tool:{colour_of(row.tool)};--score:{row.score:.2%};"
        f"--low:{row.low:.2%};--high:{row.high:.2%}",
    }


def table_row(board: Board, row: Row, link: Link) -> dict[str, Any]:
    url, tool = link(row.tool), row.tool
    return score_cell(row, url) | {
        "id": str(tool.id),
        "rank": str(row.rank),
        "name": tool.name,
        "model": " · ".join(filter(None, [tool.model, tool.version, tool.mode])),
        "coverage": _coverage(row),
        "attempted": f"Attempted {row.attempted:,} of {row.tasks:,}",
        "attempts": f"{row.attempts:,}" if row.attempts else wording.DASH,
        "not_counted": f"{row.not_counted:,}" if row.not_counted else "",
        "cost": wording.dollars(row.cost_usd.value),
        "cost_known": _known(row.cost_usd, row),
        "time": duration(row.seconds.value),
        "time_known": _known(row.seconds, row),
        "sources": [
            (source.label + (f" {tasks:,}" if len(row.sources) > 1 else ""), _SOURCE_TONES.get(source, ""))
            for source, tasks in row.sources.items()
        ],
        "warnings": warnings(row),
        "figures": [
            (
                wording.figure_text(row.figures.get(column.key)),
                link(tool, subset=column.subset) if column.subset else url,
            )
            for column in board.columns
        ],
    }


_SOURCE_TONES = {Source.PRODUCED: "good", Source.REPORTED: "warn", Source.OVERRIDDEN: "info"}


def _coverage(row: Row) -> str:
    # Rounded down, so that 100% means every task.
    return f"{row.attempted * 100 // row.tasks}%"


def _known(mean: Mean, row: Row) -> str:
    return f"on {mean.known:,} of {row.attempted:,}" if 0 < mean.known < row.attempted else ""


def warnings(row: Row) -> list[tuple[str, str]]:
    """What a reader should know before trusting the row: a word or two, and a sentence."""
    found = []
    if why := wording.unsettled(row.pending, row.validating):
        found.append(("Provisional", f"The score may still change: {why}."))
    if row.before_cutoff:
        tasks = count(row.before_cutoff, "task")
        sentence = f"Its model may have met {tasks} in training: its cut-off is {row.tool.cutoff}."
        found.append(("Possible exposure", sentence))
    if row.saw_gold:
        attempts = count(row.saw_gold, "attempt")
        found.append(("Saw gold", f"The evaluator had seen the task's real fix before {attempts}."))
    if row.open_network or row.tool.web_access:
        found.append(("Web access", "It could reach the web, where the real fix may be."))
    return found


def overview_rows(boards: Mapping[str, Board], link: Callable[[str, ToolFacts], str]) -> list[dict[str, Any]]:
    """A row for each tool with a cell for each board, in the order of the first board that has the tool."""
    rows: dict[int, dict[str, Any]] = {}
    for column, (task_type, board) in enumerate(boards.items()):
        for row in board.rows:
            entry = rows.setdefault(row.tool.id, {"name": row.tool.name, "cells": [None] * len(boards)})
            entry["colour"] = colour_of(row.tool)
            entry["cells"][column] = score_cell(row, link(task_type, row.tool)) | {"warnings": warnings(row)}
    return list(rows.values())
