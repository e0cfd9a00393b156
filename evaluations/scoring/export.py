"""Views as plain records, and records as CSV, JSON or Markdown."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from evaluations.scoring.board import Row
from evaluations.scoring.comparison import Comparison
from evaluations.scoring.wording import DASH

Record = dict[str, Any]

FORMULA_START = re.compile("\\s*[=+\\-@\uff1d\uff0b\uff0d\uff20]|[\\t\\r\\n]")
MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|~&$]")


def row_record(row: Row) -> Record:
    return {
        "tool": row.tool.name,
        "rank": row.rank,
        "score": row.known_score,
        "low": row.low,
        "high": row.high,
        "attempted": row.attempted,
        "tasks": row.tasks,
        "solved": row.solved,
        "best_rank": row.best_rank,
        "worst_rank": row.worst_rank,
        "provisional": row.provisional,
        "attempts": row.attempts,
        "not_counted": row.not_counted,
        "cost_usd": row.cost_usd.value,
        "seconds": row.seconds.value,
        "sources": {str(source): count for source, count in row.sources.items()},
        "before_cutoff": row.before_cutoff,
        "columns": {key: figure.value for key, figure in row.figures.items()},
        "pending": row.pending,
        "would_merge": asdict(row.would_merge) if row.would_merge else {},
        "footprint": asdict(row.footprint) if row.footprint else {},
    }


def comparison_record(comparison: Comparison) -> Record:
    counts = ("only_a", "only_b", "p_value", "both", "neither", "shared", "left_out")
    figures = ("difference", "low", "high", "test", "more_tasks", "sentence")
    return {
        "a": comparison.a.name,
        "b": comparison.b.name,
        **{name: getattr(comparison, name) for name in counts + figures},
        "winner": comparison.winner and comparison.winner.name,
        "provisional": comparison.provisional,
    }


def with_caveats(records: Sequence[Record], caveats: Sequence[str]) -> list[Record]:
    """On every row, since a file has no other place for them and a row may be copied alone."""
    return [record | {"caveats": " ".join(caveats)} if caveats else record for record in records]


def as_json(records: Sequence[Record]) -> str:
    return json.dumps(records, indent=1, default=str) + "\n"


def as_csv(records: Sequence[Record]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8. No text is taken for a formula."""
    out = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons cannot start a cell inside a name.
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    for row in _grid(records):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and FORMULA_START.match(cell) else cell for cell in row
        )
    return "\ufeff" + out.getvalue()


def as_markdown(records: Sequence[Record]) -> str:
    if not records:
        return ""
    head, *body = ([_markdown_cell(cell) for cell in row] for row in _grid(records))
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *body])


def _markdown_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.4g}" if abs(cell) < 1 else f"{cell:.2f}".rstrip("0").rstrip(".")
    return DASH if cell is None else MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(str(cell).split()))


def _grid(records: Sequence[Record]) -> list[list[Any]]:
    """A header and rows. Each key of a nested record is a column of its own."""
    flat = [
        {
            (name, key): cell
            for name, value in record.items()
            for key, cell in (value.items() if isinstance(value, dict) else [("", value)])
        }
        for record in records
    ]
    columns = list(dict.fromkeys(column for record in flat for column in record))
    head = [f"{name}: {key}" if key else name for name, key in columns]
    return [head, *([record.get(column) for column in columns] for record in flat)] if flat else []


# By file extension: the media type and the writer.
FORMATS: dict[str, tuple[str, Callable[[Sequence[Record]], str]]] = {
    "csv": ("text/csv", as_csv),
    "json": ("application/json", as_json),
    "md": ("text/markdown", as_markdown),
}
