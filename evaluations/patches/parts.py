"""Start trees for tasks that leave only a part of gold to do."""

from dataclasses import dataclass

from evaluations.errors import InputError
from evaluations.patches.applying import apply_patch, resolve_paths
from evaluations.patches.hunks import Block, Misfit, Placer, splice, split_lines
from evaluations.patches.parsing import parse_patch
from evaluations.patches.patch import FilePatch
from evaluations.trees.mirror import REGULAR, Entry, Mirror

CONTEXT_LINES = 3


@dataclass(frozen=True)
class Gap:
    """An addition that an autocomplete task leaves out. Lines come without their ends."""

    path: str
    line: int  # Counted from 1 in the start tree: the addition goes in just before this line.
    added: list[str]
    before: list[str]
    after: list[str]
    hunk: int = 0  # Which of the file's hunks in the part it comes from, counted from 0.


@dataclass(frozen=True)
class _Part:
    file: FilePatch
    gold: FilePatch
    lines: list[bytes]  # The file in gold.
    undo: list[Block]  # What takes the part out of `lines` again.


def without_part(mirror: Mirror, base_tree: str, gold_patch: bytes, part_patch: bytes) -> str:
    """Base with gold's other hunks: the tree that LiveSWEBench's own patches are written against."""
    gold_tree, parts = _locate(mirror, base_tree, gold_patch, part_patch)
    edits: dict[str, Entry | None] = {}
    for part in parts:
        old_path, path = part.gold.old_path, part.gold.path
        base = mirror.entry(base_tree, old_path) if old_path else None
        content = splice(part.lines, part.undo)
        if not part.file.hunks or content == (mirror.read(base.oid) if base else b""):
            edits[path] = None
            if old_path and not part.gold.copied:
                edits[old_path] = base
        else:
            edits[path] = _rewritten(mirror, gold_tree, path, content)
    return mirror.edit(gold_tree, edits)


def edit_start(mirror: Mirror, base_tree: str, gold_patch: bytes, part_patch: bytes) -> tuple[str, str]:
    """Gold, except the one file that the part changes, and that file's path. A new file starts empty."""
    gold_tree, parts = _locate(mirror, base_tree, gold_patch, part_patch)
    if len(parts) != 1:
        names = ", ".join(part.file.name for part in parts[:5])
        raise InputError(f"An edit task changes one file, but its patch changes {len(parts)}: {names}.")
    gold = parts[0].gold
    entry = mirror.entry(base_tree, gold.old_path) if gold.old_path else None
    return mirror.edit(
        gold_tree, {gold.path: entry or _rewritten(mirror, gold_tree, gold.path, b"")}
    ), gold.path


def autocomplete_start(
    mirror: Mirror, base_tree: str, gold_patch: bytes, part_patch: bytes
) -> tuple[str, list[Gap]]:
    """Gold without the lines that the part adds, and where those go, in the part's order."""
    gold_tree, parts = _locate(mirror, base_tree, gold_patch, part_patch)
    edits, gaps = {}, []
    for part in parts:
        cuts = sorted(Block(block.start, block.end, (), block.hunk) for block in part.undo)
        if not (cuts := [cut for cut in cuts if cut.end > cut.start]):
            continue
        content = splice(part.lines, cuts)
        edits[part.gold.path] = _rewritten(mirror, gold_tree, part.gold.path, content)
        start_lines, cut_so_far, found = split_lines(content), 0, []
        for cut in cuts:
            at = cut.start - cut_so_far
            cut_so_far += cut.end - cut.start
            before, after = start_lines[max(at - CONTEXT_LINES, 0) : at], start_lines[at : at + CONTEXT_LINES]
            added = part.lines[cut.start : cut.end]
            found.append(Gap(part.gold.path, at + 1, _text(added), _text(before), _text(after), cut.hunk))
        gaps += sorted(found, key=lambda gap: gap.hunk)
    if not gaps:
        raise InputError("An autocomplete task needs lines to complete, but its patch adds none.")
    return mirror.edit(gold_tree, edits), gaps


def _text(lines: list[bytes]) -> list[str]:
    return [line.rstrip(b"\r\n").decode(errors="replace") for line in lines]


def _rewritten(mirror: Mirror, tree: str, path: str, content: bytes) -> Entry:
    present = mirror.entry(tree, path)
    return Entry(present.mode if present else REGULAR, mirror.write_blob(content))


def _locate(mirror: Mirror, base_tree: str, gold_patch: bytes, part_patch: bytes) -> tuple[str, list[_Part]]:
    gold_tree = apply_patch(mirror, base_tree, gold_patch).tree
    gold_files = {file.path: file for file in resolve_paths(mirror, base_tree, parse_patch(gold_patch).files)}
    files: dict[str, FilePatch] = {}
    for file in resolve_paths(mirror, base_tree, parse_patch(part_patch).files):
        if file.problem:
            raise InputError(f"{file.name}: {file.problem}.")
        if file.path not in gold_files:
            raise InputError(
                f"{file.name} is in the task's own patch, but the gold patch does not change it."
            )
        if files.setdefault(file.path, file) is not file:
            files[file.path].hunks += file.hunks
    if not files:
        raise InputError("The task's own patch is empty: it leaves nothing to do.")
    parts = []
    for path, file in files.items():
        gold = gold_files[path]
        base = mirror.read_file(base_tree, gold.old_path) if gold.old_path else None
        lines = split_lines(mirror.read_file(gold_tree, path) or b"")
        parts.append(_Part(file, gold, lines, _undo(file, gold, split_lines(base or b""), lines)))
    return gold_tree, parts


def _undo(file: FilePatch, gold: FilePatch, base: list[bytes], lines: list[bytes]) -> list[Block]:
    """Pairing the part's changes with gold's own is exact, however much the file repeats itself."""
    try:
        everything = sorted(Placer(base, line_ends_lost=gold.line_ends_lost).place(gold.hunks))
        wanted = Placer(base, line_ends_lost=file.line_ends_lost).place(file.hunks)
        if set(wanted) <= set(everything) and splice(base, everything) == b"".join(lines):
            hunk_of, undo, growth = {block: block.hunk for block in wanted}, [], 0
            for block in everything:
                if block in hunk_of:
                    start, removed = block.start + growth, tuple(base[block.start : block.end])
                    undo.append(Block(start, start + len(block.added), removed, hunk_of[block]))
                growth += len(block.added) - (block.end - block.start)
            return undo
    except Misfit:
        pass
    # The part was cut out of gold's hunks in some other way, so look for its result in gold's file.
    try:
        return Placer(lines, line_ends_lost=file.line_ends_lost).place(
            [hunk.reversed() for hunk in file.hunks]
        )
    except Misfit as misfit:
        raise InputError(f"{file.name}: the task's own patch is not a part of gold: {misfit}.") from None
