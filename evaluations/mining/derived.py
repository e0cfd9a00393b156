"""Cuts the edit task and the autocomplete task out of a gold patch, with no model."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from evaluations.mining.paths import IN_GOLD, is_code, is_written_by_hand, language_of
from evaluations.mining.source_lines import Line, enclosing_name, read_lines, statement_snippets
from evaluations.patches.parsing import parse_patch
from evaluations.records import Snippets

MAX_ADDED_LINES = 8
MAX_HUNKS_TO_COMPLETE = 10

# No assistant can tell which number a release will have.
_SETS_VERSION = re.compile(r"""(?i)version_*\s*(:[^=]*)?[=:]\s*["'(]v?\d""")


@dataclass(frozen=True)
class Derived:
    language: str = ""
    edit_file: str = ""
    edit_patch: bytes = b""
    changed_names: list[str] = field(default_factory=list)  # Functions and classes, in the file to edit.
    autocomplete_patch: bytes = b""
    snippets: list[Snippets] = field(default_factory=list)


@dataclass(frozen=True)
class _Hunk:
    raw: bytes
    added: list[int]  # Indexes into the file as gold has it.
    removed_at: list[int]


@dataclass(frozen=True)
class _File:
    path: str
    header: bytes
    hunks: list[_Hunk]
    lines: list[Line]

    def changed_code(self) -> list[int]:
        """The lines of real code that were added, or that stand where others were removed."""
        changed = (index for hunk in self.hunks for index in hunk.added or hunk.removed_at)
        return [index for index in changed if index < len(self.lines) and self.lines[index].is_real_code]


def derive(gold_patch: bytes, test_patch: bytes, read_gold: Callable[[str], bytes]) -> Derived:
    """`gold_patch` is git's own, so its sections and hunks can be cut apart and left as they are."""
    files = [file for file in _code_files(gold_patch, read_gold) if file.changed_code()]
    if not files:
        paths = (file.path for file in parse_patch(gold_patch).files)
        return Derived(language=next((language_of(path) for path in paths if is_code(path, IN_GOLD)), ""))

    tested = " ".join(file.path for file in parse_patch(test_patch).files).lower()

    def weight(file: _File) -> int:
        """A file that the hidden tests are named after is likelier to be the one that they need."""
        stem = posixpath.splitext(posixpath.basename(file.path))[0].lower()
        return len(file.changed_code()) * (4 if stem in tested else 1)

    target = max(files, key=weight)
    names = (enclosing_name(target.lines, index) for index in target.changed_code())
    patch = b""
    snippets: list[Snippets] = []
    for file in files:
        chosen = [(hunk, lines) for hunk in file.hunks if (lines := _snippets_for(file, hunk))]
        if chosen := chosen[: MAX_HUNKS_TO_COMPLETE - len(snippets)]:
            patch += file.header + b"".join(hunk.raw for hunk, _ in chosen)
            snippets += [Snippets(lines, file.path) for _, lines in chosen]
    return Derived(
        language=language_of(target.path),
        edit_file=target.path,
        edit_patch=target.header + b"".join(hunk.raw for hunk in target.hunks),
        changed_names=[name for name in dict.fromkeys(names) if name],
        autocomplete_patch=patch,
        snippets=snippets,
    )


def without_hunks(
    patch: bytes, snippets: Sequence[Snippets], dropped: Collection[tuple[str, int]]
) -> tuple[bytes, list[Snippets]]:
    """An autocomplete patch of `derive` and its snippets, less the hunks at these paths and positions."""
    kept_patch, kept, waiting = b"", [], iter(snippets)
    for section in re.split(rb"(?m)^(?=diff --git )", patch)[1:]:
        header, *hunks = re.split(rb"(?m)^(?=@@ )", section)
        path = parse_patch(section).files[0].path
        pairs = [(hunk, next(waiting)) for hunk in hunks]
        if pairs := [pair for at, pair in enumerate(pairs) if (path, at) not in dropped]:
            kept_patch += header + b"".join(hunk for hunk, _ in pairs)
            kept += [each for _, each in pairs]
    return kept_patch, kept


def changes_one_code_file(gold_patch: bytes) -> bool:
    """If so, an edit task finds none of the fix's code in place, and starts where the agent task does."""
    return sum(is_code(file.path, IN_GOLD) for file in parse_patch(gold_patch).files) == 1


def _code_files(gold_patch: bytes, read_gold: Callable[[str], bytes]) -> Iterator[_File]:
    for section in re.split(rb"(?m)^(?=diff --git )", gold_patch)[1:]:
        header, *hunks = re.split(rb"(?m)^(?=@@ )", section)
        if not hunks or re.search(rb"(?m)^(deleted file mode|(new file mode|index \S+) 120000)", header):
            continue
        path = parse_patch(section).files[0].path
        if is_written_by_hand(path, IN_GOLD):
            yield _File(path, header, [_hunk(raw) for raw in hunks], read_lines(path, read_gold(path)))


def _hunk(raw: bytes) -> _Hunk:
    header, *body = raw.split(b"\n")
    index = max(int(re.findall(rb"\+(\d+)", header)[0]) - 1, 0)
    added, removed_at = [], []
    for line in body:
        if line.startswith(b"+"):
            added.append(index)
        elif line.startswith(b"-") and re.match(rb"-\s*\w", line):
            removed_at.append(max(index - 1, 0))
        index += line.startswith((b"+", b" "))
    return _Hunk(raw, added, removed_at)


def _snippets_for(file: _File, hunk: _Hunk) -> list[str]:
    """None, unless the hunk holds one short contiguous addition of nothing but real code."""
    added = hunk.added
    if not 0 < len(added) <= MAX_ADDED_LINES or added[-1] - added[0] >= len(added):
        return []
    lines = [line for line in file.lines[added[0] : added[-1] + 1] if line.text.strip()]
    if not lines or lines[0].in_string or not all(line.is_real_code for line in lines):
        return []
    if any(_SETS_VERSION.search(line.text) for line in lines):
        return []
    return statement_snippets(lines, language_of(file.path))
