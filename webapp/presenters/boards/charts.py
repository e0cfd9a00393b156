"""Plotly figures, each with the table behind it. static/js/charts.js draws them in the page's colours.

They are plain dictionaries, because Plotly's own classes take longer to build than a page may.
"""

import colorsys
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from evaluations.scoring import wording
from evaluations.scoring.board import Board, Mean, Row
from evaluations.scoring.breakdown import GROUPINGS, Group, best_trade_offs, groups_by
from evaluations.scoring.export import Record
from evaluations.scoring.sheet import ToolFacts
from evaluations.wording import count
from webapp.presenters.durations import duration

PALETTE = (
    *("#3b82d6", "#e07b27", "#2a9d74", "#c4549b", "#8467d7"),
    *("#d64545", "#1fa2b8", "#a68a12", "#7a8794", "#9c6644"),
)
GOLDEN_RATIO = 0.618033988749895
MOST_TOOLS = 8  # In a chart of groups. Its table has them all.
MOST_GROUPS = 12
LABEL_LENGTH = 28
SCORE_AXIS = {"tickformat": ".0%", "range": [0, 1.02], "fixedrange": True}

# The address of a tool's results, narrowed by the filters given as keywords. It is "" in the static site.
Link = Callable[..., str]


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    note: str
    figures: list[dict[str, Any]]
    head: list[str]
    body: list[tuple[ToolFacts, list[tuple[str, str]]]]  # Each tool's cells, as text and address.
    records: list[Record]

    @property
    def json(self) -> str:
        return json.dumps(self.figures, separators=(",", ":"))


def colour_of(tool: ToolFacts) -> str:
    """It follows from the tool alone, so it is the same on every page."""
    if 0 < tool.id <= len(PALETTE):
        return PALETTE[tool.id - 1]
    channels = colorsys.hls_to_rgb(tool.id * GOLDEN_RATIO % 1, 0.42 + tool.id % 3 * 0.07, 0.55)
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in channels)


def _text(text: str) -> str:
    """Plotly reads tags and entities in every label."""
    return escape(text, quote=False)


def _label(text: str) -> str:
    half = LABEL_LENGTH // 2
    return _text(text if len(text) <= LABEL_LENGTH else f"{text[: half - 1]}…{text[-half:]}")


def _whiskers(points: Sequence[Any]) -> dict[str, Any]:
    return {
        "type": "data",
        "array": [point.high - point.score for point in points],
        "arrayminus": [point.score - point.low for point in points],
        "thickness": 1.2,
        "width": 3,
    }


def _named_axis(names: Sequence[str]) -> dict[str, Any]:
    # By position, since two names may be shortened to one.
    return {"tickvals": list(range(len(names))), "ticktext": [*map(_label, names)], "fixedrange": True}


def score_chart(board: Board, link: Link) -> Chart:
    rows = board.rows
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [row.score for row in rows],
        "y": list(range(len(rows))),
        "error_x": _whiskers(rows),
        "marker": {"color": [colour_of(row.tool) for row in rows], "size": 13},
        "hovertext": [
            _text(f"{row.tool.name}: {wording.score_text(row)} ({wording.interval(row)})") for row in rows
        ],
        "customdata": [link(row.tool) for row in rows],
        "cliponaxis": False,
    }
    names = _named_axis([row.tool.name for row in rows]) | {
        "range": [len(rows) - 0.5, -0.5],
        "showgrid": False,
    }
    layout = {"height": 70 + (38 if len(rows) < 15 else 22) * len(rows), "xaxis": SCORE_AXIS, "yaxis": names}
    return Chart(
        "scores",
        "Scores with 95% intervals",
        "Intervals can overlap where a paired test still tells two tools apart.",
        [{"data": [trace], "layout": layout | {"showlegend": False}}],
        ["Score", "95% interval"],
        [
            (row.tool, [(wording.score_text(row), link(row.tool)), (wording.interval(row), "")])
            for row in rows
        ],
        [_record("scores", "", row, row.tasks, row) for row in rows],
    )


def _record(chart: str, group: str, row: Row, tasks: int, share: Any) -> Record:
    figures = {name: getattr(share, name) for name in ("solved", "score", "low", "high")}
    return {"chart": chart, "group": group, "tool": row.tool.name, "tasks": tasks, **figures}


def group_chart(board: Board, grouping: str, link: Link) -> Chart | None:
    groups = groups_by(board.sheet, board.rows, grouping)
    if len(groups) < (1 if grouping in ("repo", "size") else 2):
        return None
    rows, drawn = board.rows[:MOST_TOOLS], groups[:MOST_GROUPS]
    figures = [_bars(rows, drawn, grouping, link)]
    if grouping == "repo" and len(drawn) >= 3:
        figures.append(_radar(rows, drawn))
    note = "Lines that the real fix adds or removes. " if grouping == "size" else ""
    if len(rows) < len(board.rows) or len(drawn) < len(groups):
        note += f"The chart has the first {len(rows)} tools and {len(drawn)} groups, and the table has all."
    body = [
        (
            row.tool,
            [
                (f"{group.shares[index].score:.0%}", link(row.tool, **{grouping: group.name}))
                for group in groups
            ],
        )
        for index, row in enumerate(board.rows)
    ]
    records = [
        _record(grouping, group.name, row, group.tasks, share)
        for group in groups
        for row, share in zip(board.rows, group.shares, strict=True)
    ]
    head = [f"{group.name} ({group.tasks:,})" for group in groups]
    return Chart(grouping, f"By {GROUPINGS[grouping][0]}", note, figures, head, body, records)


def _hover(row: Row, index: int, groups: Sequence[Group]) -> list[str]:
    return [
        _text(f"{row.tool.name}, {group.name}: {wording.amount(group.shares[index].solved)} of {group.tasks}")
        for group in groups
    ]


def _bars(rows: Sequence[Row], groups: Sequence[Group], grouping: str, link: Link) -> dict[str, Any]:
    traces = [
        {
            "type": "bar",
            "name": _label(row.tool.name),
            "x": list(range(len(groups))),
            "y": [group.shares[index].score for group in groups],
            "error_y": _whiskers([group.shares[index] for group in groups]),
            "marker": {"color": colour_of(row.tool)},
            "hovertext": _hover(row, index, groups),
            "customdata": [link(row.tool, **{grouping: group.name}) for group in groups],
        }
        for index, row in enumerate(rows)
    ]
    names = _named_axis([f"{group.name} ({group.tasks:,})" for group in groups])
    return {"data": traces, "layout": {"height": 380, "xaxis": names, "yaxis": SCORE_AXIS, "bargap": 0.3}}


def _radar(rows: Sequence[Row], groups: Sequence[Group]) -> dict[str, Any]:
    closed = [*groups, groups[0]]
    angles = [360 * index / len(groups) for index in range(len(groups))]
    traces = [
        {
            "type": "scatterpolar",
            "mode": "lines+markers",
            "name": _label(row.tool.name),
            "r": [group.shares[index].score for group in closed],
            "theta": [*angles, 0],
            "line": {"color": colour_of(row.tool)},
            "hovertext": _hover(row, index, closed),
        }
        for index, row in enumerate(rows)
    ]
    polar = {
        "radialaxis": {"range": [0, 1], "tickformat": ".0%", "tickvals": [0.5, 1]},
        "angularaxis": {
            "tickvals": angles,
            "ticktext": [_label(group.name) for group in groups],
            "rotation": 90,
        },
    }
    margin = {"l": 70, "r": 70, "t": 40, "b": 40}
    return {"data": traces, "layout": {"height": 380, "polar": polar, "showlegend": False, "margin": margin}}


def trade_off_chart(board: Board, price: str, link: Link) -> Chart | None:
    """Score against `price`, which is "cost_usd" or "seconds". A tool whose price is unknown is left out."""
    means: dict[ToolFacts, Mean] = {row.tool: getattr(row, price) for row in board.rows}
    points = [(row, value) for row in board.rows if (value := means[row.tool].value) is not None]
    if not points:
        return None
    word, spell, unit = (
        ("cost", wording.dollars, "US dollars") if price == "cost_usd" else ("time", duration, "Seconds")
    )
    frontier = best_trade_offs([(value, row.score) for row, value in points])
    joined = {
        "type": "scatter",
        "mode": "lines",
        "name": "Best trade-offs",
        "x": [value for value, _ in frontier],
        "y": [score for _, score in frontier],
        "line": {"dash": "dot", "color": "#8f8d84"},
        "hoverinfo": "skip",
    }
    tools = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": _label(row.tool.name),
            "x": [value],
            "y": [row.score],
            "marker": {"color": colour_of(row.tool), "size": 13},
            "hovertext": [_text(f"{row.tool.name}: {wording.score_text(row)} at {spell(value)}")],
            "customdata": [link(row.tool)],
            "cliponaxis": False,
            "showlegend": len(points) <= MOST_TOOLS or (value, row.score) in frontier,
        }
        for row, value in points
    ]
    prices = {"title": {"text": f"{unit} an attempt"}, "rangemode": "tozero", "fixedrange": True}
    body = [
        (
            row.tool,
            [
                (wording.score_text(row), link(row.tool)),
                (spell(value), link(row.tool)),
                (f"{means[row.tool].known:,} of {row.attempted:,}", ""),
                ("Yes" if (value, row.score) in frontier else "No", ""),
            ],
        )
        for row, value in points
    ]
    unknown = len(board.rows) - len(points)
    return Chart(
        word,
        f"Score against {word}",
        "As each submission stated it." + (f" Unknown for {count(unknown, 'tool')}." if unknown else ""),
        [{"data": [joined, *tools], "layout": {"height": 380, "xaxis": prices, "yaxis": SCORE_AXIS}}],
        ["Score", f"Mean {word}", "Tasks where it is known", "Best trade-off"],
        body,
        [_record(word, "", row, row.tasks, row) | {price: value} for row, value in points],
    )


def all_charts(board: Board, link: Link, groupings: Sequence[str] = tuple(GROUPINGS)) -> list[Chart]:
    if not board.rows:
        return []
    charts = [
        score_chart(board, link),
        *(group_chart(board, grouping, link) for grouping in groupings),
        *(trade_off_chart(board, price, link) for price in ("cost_usd", "seconds")),
    ]
    return [chart for chart in charts if chart]
