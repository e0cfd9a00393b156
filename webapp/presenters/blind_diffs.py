"""A patch as a blind reviewer sees it: whole, with no address to follow, and with tools' names masked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from evaluations.trees.mirror import Mirror
from webapp.presenters.diffs import FileChange, Row, list_changes, read_excerpt

MASK = "[a tool]"
SHORTEST_NAME = 4  # Masking a shorter one would garble code.
MOST_ROWS = 3000


@dataclass(frozen=True)
class BlindFile:
    change: FileChange
    path: str
    rows: list[tuple[str, Row]]  # Each with the name of its comment's field, or "" if it takes none.
    cut: bool


def blind_files(mirror: Mirror, old: str, new: str, names: Iterable[str]) -> list[BlindFile]:
    spelt = [
        r"[\s_-]*".join(map(re.escape, re.split(r"[\s_-]+", name)))
        for name in sorted(names, key=len, reverse=True)
        if len(name) >= SHORTEST_NAME
    ]
    naming = re.compile(rf"(?<![a-z0-9])(?:{'|'.join(spelt) or '(?!)'})(?![a-z0-9])", re.IGNORECASE)
    files, rows_left = [], MOST_ROWS
    for change in list_changes(mirror, old, new):
        excerpt = read_excerpt(mirror, change) if rows_left > 0 else None
        rows = excerpt.rows if excerpt else []
        rows_left -= len(rows)
        for row in rows:
            if row.sign == "+" and naming.search(row.text):
                row.text, row.pieces, row.changed = naming.sub(MASK, row.text), [], range(0)
        fields = [(_field_name(change, row), row) for row in rows]
        files.append(
            BlindFile(change, naming.sub(MASK, change.path), fields, not excerpt or bool(excerpt.rest))
        )
    return files


def _field_name(change: FileChange, row: Row) -> str:
    if row.new:
        return f"line-{change.number}-new-{row.new}"
    return f"line-{change.number}-old-{row.old}" if row.old else ""
