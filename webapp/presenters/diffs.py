"""The difference between two trees: a cheap list of files, and each file's rows when they are wanted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, islice, zip_longest
from os.path import commonprefix

from evaluations.trees.git import run_git
from evaluations.trees.mirror import SUBMODULE, Mirror
from webapp.presenters.highlighting import Piece, colour_lines, to_html

ROWS_AT_ONCE = 1500
LONGEST_LINE = 4000
# Up to here a file is lexed from its first line, so that a hunk inside a long string gets the right colours.
LEXED_FROM_TOP_LINES = 1500

HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
STATUSES = {"A": "added", "D": "deleted", "R": "renamed", "T": "type changed"}
MODES = {0o100644: "a plain file", 0o100755: "executable", 0o120000: "a link", SUBMODULE: "a submodule"}


@dataclass(frozen=True)
class FileChange:
    number: int
    path: str
    old_path: str
    status: str  # One of STATUSES, or "".
    old_mode: int
    new_mode: int
    old_oid: str
    new_oid: str
    added: int
    removed: int
    binary: bool

    @property
    def note(self) -> str:
        if self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            return f"Was {MODES.get(self.old_mode)}, now {MODES.get(self.new_mode)}."
        return "A link." if self.new_mode == 0o120000 else ""


@dataclass
class Row:
    sign: str  # "+", "-", " ", or "@" for a hunk's head and "\\" for a remark.
    text: str
    old: int | None = None
    new: int | None = None
    pieces: list[Piece] = field(default_factory=list)
    changed: range = range(0)

    @property
    def kind(self) -> str:
        return {"+": "added", "-": "removed", " ": "same"}.get(self.sign, "hunk")

    @property
    def html(self) -> str:
        return to_html(self.pieces or [("", self.text)], self.changed)


@dataclass(frozen=True)
class Excerpt:
    rows: list[Row]
    rest: int | None  # The row at which the next excerpt starts.

    def pairs(self) -> Iterator[tuple[Row | None, Row | None]]:
        """Old beside new."""
        for changing, group in groupby(self.rows, lambda row: row.sign in "+-"):
            rows = list(group)
            if changing:
                yield from zip_longest(*([row for row in rows if row.sign == sign] for sign in "-+"))
            else:
                yield from zip(rows, rows, strict=True)


@lru_cache(maxsize=8)
def list_changes(mirror: Mirror, old: str, new: str) -> Sequence[FileChange]:
    """Remembered, because each file that loads on demand asks for the list again."""
    if old == new:
        return []
    output = run_git(mirror.path, "diff-tree", "-r", "-M", "-z", "--raw", "--numstat", old, new)
    fields = iter(output.decode(errors="backslashreplace").split("\0")[:-1])
    heads, counts = [], []
    for first in fields:
        if first.startswith(":"):
            head = first[1:].split()
            old_path = next(fields)
            heads.append((head, old_path, next(fields) if head[4][0] == "R" else old_path))
        else:
            added, removed, path = first.split("\t", 2)
            counts.append((added, removed))
            if not path:  # A rename's two names follow.
                next(fields), next(fields)
    return [
        FileChange(
            number=number,
            path=path,
            old_path=old_path,
            status=STATUSES.get(head[4][0], ""),
            old_mode=int(head[0], 8),
            new_mode=int(head[1], 8),
            old_oid=head[2],
            new_oid=head[3],
            added=0 if added == "-" else int(added),
            removed=0 if removed == "-" else int(removed),
            binary=added == "-",
        )
        for number, ((head, old_path, path), (added, removed)) in enumerate(zip(heads, counts, strict=True))
    ]


def read_excerpt(
    mirror: Mirror, change: FileChange, start: int = 0, ignore_whitespace: bool = False
) -> Excerpt:
    if change.binary or SUBMODULE in (change.old_mode, change.new_mode):
        return Excerpt([], None)
    old = change.old_oid if change.old_mode else mirror.write_blob(b"")
    new = change.new_oid if change.new_mode else mirror.write_blob(b"")
    output = run_git(mirror.path, "diff", *(["-w"] if ignore_whitespace else []), old, new)
    excerpt = cut_excerpt(output, start)
    rows = excerpt.rows
    _colour(mirror, change.old_path, old, {row.old: row for row in rows if row.old and not row.new})
    _colour(mirror, change.path, new, {row.new: row for row in rows if row.new})
    return excerpt


def cut_excerpt(diff: bytes, start: int, count: int = ROWS_AT_ONCE) -> Excerpt:
    """Some rows of git's diff of two files."""
    rows = list(islice(_rows(diff), start, start + count + 1))
    excerpt = Excerpt(rows[:count], start + count if len(rows) > count else None)
    for before, after in excerpt.pairs():
        if before and after and before is not after:
            _mark_change(before, after)
    return excerpt


def _rows(diff: bytes) -> Iterator[Row]:
    old = new = None
    for raw in diff.split(b"\n")[:-1]:
        sign, text = raw[:1].decode(errors="replace"), _shown(raw[1:])
        if sign == "@" and (hunk := HUNK.match(sign + text)):
            old, new = int(hunk[1]), int(hunk[2])
            yield Row("@", sign + text)
        elif old is None or new is None:
            continue
        elif sign == "\\":
            yield Row(sign, "No newline at the end of the file")
        else:
            yield Row(sign, text, old if sign != "+" else None, new if sign != "-" else None)
            old, new = old + (sign != "+"), new + (sign != "-")


def _shown(line: bytes) -> str:
    text = (
        line[:LONGEST_LINE].decode(errors="backslashreplace").replace("\r", "\N{SYMBOL FOR CARRIAGE RETURN}")
    )
    return text if len(line) <= LONGEST_LINE else f"{text} … and {len(line) - LONGEST_LINE:,} more bytes"


def _colour(mirror: Mirror, path: str, oid: str, rows: dict[int, Row]) -> None:
    if not rows:
        return
    lines = {number: row.text for number, row in rows.items()}
    if (last := max(rows)) <= LEXED_FROM_TOP_LINES:
        lines = dict(enumerate(map(_shown, mirror.read(oid).split(b"\n", last)[:last]), start=1)) | lines
    for number, pieces in zip(lines, colour_lines(path, list(lines.values())), strict=True):
        if number in rows:
            rows[number].pieces = pieces


def _mark_change(before: Row, after: Row) -> None:
    """Set off what lies between the start and the end that two similar lines share."""
    head = len(commonprefix([before.text, after.text]))  # noqa: RUF071
    tail = len(commonprefix([before.text[head:][::-1], after.text[head:][::-1]]))  # noqa: RUF071
    if len(before.text[:head].strip()) + tail >= len(before.text.strip()) / 3:
        before.changed = range(head, len(before.text) - tail)
        after.changed = range(head, len(after.text) - tail)
