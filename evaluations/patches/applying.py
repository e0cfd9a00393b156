"""Applying a patch to a tree: all of it or nothing, never reversed, and with no process started."""

import base64
import dataclasses
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from evaluations.errors import LimitError, NotApplied
from evaluations.limits import MB, limits, setting_name
from evaluations.patches.hunks import Misfit, Placer, splice, split_lines
from evaluations.patches.parsing import parse_patch
from evaluations.patches.patch import BinaryChange, FilePatch
from evaluations.trees.mirror import FOLDER, LINK, REGULAR, SUBMODULE, Entry, Mirror, plain_mode
from evaluations.trees.objects import apply_delta, object_id
from evaluations.trees.paths import show_path

# Binary content is compressed, and a delta can repeat itself. This bounds what a patch may unpack to.
UNPACKED_PER_PATCH_LIMIT = 10
_NAMES_LISTED = 10
_SUBMODULE_LINE = re.compile(rb"[-+]Subproject commit [0-9a-f]{7,64}(?:-dirty)?\s*")


@dataclass(frozen=True)
class Applied:
    tree: str
    repairs: list[str]
    ignored_paths: list[str]
    lenient: bool  # Whether it applied only because lenience was allowed.


def apply_patch(
    mirror: Mirror,
    tree: str,
    patch: bytes,
    *,
    protected: Callable[[str], bool] | None = None,
    lenient: bool = False,
) -> Applied:
    """Apply `patch` to `tree`, leaving out its changes to `protected` paths.

    Raises `NotApplied` (or `NotADiff`) naming the file and hunk, and `LimitError`.
    """
    parsed = parse_patch(patch)
    work = _Work(mirror, tree, protected or (lambda path: False), lenient)
    new_tree = work.apply(resolve_paths(mirror, tree, parsed.files))
    return Applied(new_tree, parsed.repairs + work.repairs(), sorted(map(show_path, work.ignored)), work.bent)


def was_made_for(mirror: Mirror, tree: str, patch: bytes) -> bool:
    """Whether the patch's `index` lines name this tree's files. Without such lines, nothing shows it."""
    try:
        named = [(file.old_path, file.old_id) for file in parse_patch(patch).files if file.old_id]
    except (NotApplied, LimitError):
        return False
    found = [(mirror.entry(tree, path), oid) for path, oid in named if path]
    return bool(found) and all(entry and entry.oid.startswith(oid) for entry, oid in found)


def resolve_paths(mirror: Mirror, tree: str, files: list[FilePatch]) -> list[FilePatch]:
    """Settle what loosely written headers mean by which files exist."""
    chosen: dict[str, str] = {}
    for file in files:
        if file.old_path and file.other_paths and not mirror.entry(tree, file.old_path):
            chosen.update((file.path, path) for path in file.other_paths if mirror.entry(tree, path))
    # A folder that proved to be a prefix for the files that exist is one for the new files too.
    prefixes = {name.removesuffix(path) for name, path in chosen.items()}
    prefixes |= {prefix for prefix in ("a/", "b/") if not mirror.lookup(tree, prefix[0])}
    for file in files:
        if file.old_path is None:
            chosen.update((file.path, p) for p in file.other_paths if file.path.removesuffix(p) in prefixes)
    return [
        dataclasses.replace(file, old_path=file.old_path and path, new_path=file.new_path and path)
        if file.other_paths and (path := chosen.get(file.path))
        else file
        for file in files
    ]


class _Work:
    def __init__(self, mirror: Mirror, tree: str, protected: Callable[[str], bool], lenient: bool) -> None:
        self.mirror, self.tree, self.protected, self.lenient = mirror, tree, protected, lenient
        self.edits: dict[str, Entry | None] = {}
        self.blobs: dict[str, bytes] = {}  # Kept back until the whole patch is known to apply.
        self.arrived: set[str] = set()  # Paths that a new, renamed or copied file has taken.
        self.leaving: set[str] = set()  # Paths that a rename still has to vacate.
        self.ignored: set[str] = set()
        self.stubs: list[str] = []
        self.submodules: list[str] = []
        self.bent = False
        self.unpacked_bytes_left = limits().patch_mb * MB * UNPACKED_PER_PATCH_LIMIT

    def apply(self, files: list[FilePatch]) -> str:
        self.leaving = {file.old_path or "" for file in files if file.moved and not file.copied}
        if files and not any(map(_says_something, files)):
            raise NotApplied(f"{files[0].name}: the patch names this file but holds no hunk for it.")
        for file in filter(_says_something, files):
            try:
                self._apply_file(file)
            except Misfit as misfit:
                hint = " The patch is reversed, or already applied." if self._fits_reversed(file) else ""
                raise NotApplied(f"{file.name}: {misfit}.{hint}") from None
        self._check_folders()
        for entry in self.edits.values():
            if entry and entry.oid in self.blobs:
                self.mirror.write_blob(self.blobs[entry.oid])
        return self.mirror.edit(self.tree, self.edits)

    def repairs(self) -> list[str]:
        found = []
        for names, what in (
            (self.stubs, "Dropped binary files whose content is not in the patch"),
            (self.submodules, "Dropped links to other repositories, whose content is not in the patch"),
        ):
            if names:
                more = f" and {len(names) - _NAMES_LISTED} more" if len(names) > _NAMES_LISTED else ""
                found.append(f"{what}: {', '.join(names[:_NAMES_LISTED])}{more}.")
        return found

    def _entry(self, path: str) -> Entry | None:
        return self.edits[path] if path in self.edits else self.mirror.entry(self.tree, path)

    def _read(self, entry: Entry | None) -> bytes:
        if entry is None:
            return b""
        return self.blobs[entry.oid] if entry.oid in self.blobs else self.mirror.read(entry.oid)

    def _apply_file(self, file: FilePatch) -> None:
        # Each side of a rename is protected by itself, so that it does not matter whether git saw one.
        changed = {file.new_path, None if file.copied else file.old_path} - {None}
        ignored = {path for path in changed if path and self.protected(path)}
        self.ignored |= ignored
        if ignored == changed:
            return
        if file.problem:
            raise NotApplied(f"{file.name}: {file.problem}.")
        if file.binary and not file.binary_change:
            self.stubs.append(file.name)
            return
        if SUBMODULE in (file.old_mode, file.new_mode) or self._only_names_commits(file):
            self.submodules.append(file.name)
            return

        source = self._source(file)
        content = self._new_content(file, source)
        if file.new_path is None and content:
            raise Misfit("the patch deletes this file, but the file holds lines that the patch does not")
        if file.old_path and file.old_path != file.new_path and not file.copied:
            swapped_in = source != self._entry(file.old_path)
            self.leaving.discard(file.old_path)
            if file.old_path not in ignored and not swapped_in:
                self.edits[file.old_path] = None
        if file.new_path and file.new_path not in ignored:
            self._write(file, file.new_path, source, content)

    def _only_names_commits(self, file: FilePatch) -> bool:
        """Git gives no mode for a submodule that has the same commit as before, and is only `-dirty`."""
        lines = [line for hunk in file.hunks for line in hunk.lines]
        present = self._entry(file.path)
        is_file = file.old_path is None or (present is not None and present.mode != SUBMODULE)
        return bool(lines) and not is_file and all(map(_SUBMODULE_LINE.fullmatch, lines))

    def _source(self, file: FilePatch) -> Entry | None:
        if file.old_path is None:
            return None
        # In one diff, renames and copies start from the old tree, whatever came before them.
        original = self.mirror.entry(self.tree, file.old_path)
        if file.moved and original and (file.copied or file.old_path in self.arrived):
            return original
        if entry := self._entry(file.old_path):
            return entry
        if file.moved and original:
            return original
        if file.old_path == file.new_path and len(file.hunks) == 1 and not file.hunks[0].old_lines:
            return None  # A new file whose header does not say so.
        what = f"{show_path(file.old_path)}, which it comes from," if file.moved else "this file"
        other = "reversed, or " if file.new_path is None else ""
        raise Misfit(f"{what} is not in the start tree, so the patch may be {other}for another task")

    def _new_content(self, file: FilePatch, source: Entry | None) -> bytes:
        content = self._read(source)
        is_named_blob = bool(source and file.old_id and source.oid.startswith(file.old_id))
        if file.binary_change:
            if source and file.old_id and not is_named_blob:
                raise Misfit("the binary change was made for another version of this file")
            return self._unpack(file, file.binary_change, content)
        if not file.hunks:
            return b"" if file.new_path is None and is_named_blob else content
        only = file.hunks[0]
        if (
            content
            and len(file.hunks) == 1
            and only.old_start == 0
            and not only.old_lines
            and not is_named_blob
        ):
            raise Misfit("hunk 1 writes this file from nothing, but the file exists already")
        lines = split_lines(content)
        placer = Placer(lines, line_ends_lost=file.line_ends_lost, lenient=self.lenient)
        blocks = placer.place(file.hunks)
        self.bent |= placer.needed_lenience
        return splice(lines, blocks)

    def _write(self, file: FilePatch, path: str, source: Entry | None, content: bytes) -> None:
        if file.old_path != path:
            present = self._entry(path)
            # An edit task's new file is handed out empty, so writing over an empty file is no clash.
            if present and path not in self.leaving and self._read(present):
                raise Misfit("the patch creates this file, but it exists already")
            self.arrived.add(path)
        mode = plain_mode(file.new_mode or (source.mode if source else REGULAR))
        if mode == FOLDER:
            raise Misfit("the patch gives this file the mode of a folder")
        if mode == LINK and (not content or b"\0" in content or len(content) > 4000):
            raise Misfit("the patch makes this a link, but not to a path")
        oid = object_id("blob", content)
        self.blobs[oid] = content
        self.edits[path] = Entry(mode, oid)

    def _unpack(self, file: FilePatch, change: BinaryChange, old: bytes) -> bytes:
        try:
            if change.size > self.unpacked_bytes_left:
                raise OverflowError
            inflater = zlib.decompressobj()
            data = inflater.decompress(b"".join(map(_decode_line, change.lines)), change.size + 1)
            if len(data) != change.size or not inflater.eof:
                raise ValueError
            content = apply_delta(old, data, self.unpacked_bytes_left) if change.is_delta else data
        except (ValueError, zlib.error):
            raise Misfit("its binary content is damaged or cut short") from None
        except OverflowError:
            limit = f"{UNPACKED_PER_PATCH_LIMIT} times the limit of {limits().patch_mb} MB"
            raise LimitError(
                f"{file.name}: the patch unpacks to more than {limit} ({setting_name('patch_mb')})."
            ) from None
        self.unpacked_bytes_left -= len(content)
        return content

    def _fits_reversed(self, file: FilePatch) -> bool:
        present = self._entry(file.path)
        if file.new_path is None:
            return False
        if present is None or not file.hunks:
            return present is not None and file.moved and not self._entry(file.old_path or "")
        lines = split_lines(self._read(present))
        hunks = [hunk.reversed() for hunk in file.hunks]
        try:
            blocks = Placer(lines, line_ends_lost=file.line_ends_lost).place(hunks)
        except Misfit:
            return False
        return all(hunk.old_lines for hunk in hunks) and (bool(file.old_path) or not splice(lines, blocks))

    def _check_folders(self) -> None:
        """No file may be written through a link or a file, or in place of a folder that stays."""
        for path, entry in self.edits.items():
            if entry is None:
                continue
            parent = path
            while parent := parent.rpartition("/")[0]:
                if self._entry(parent):
                    raise NotApplied(
                        f"{show_path(path)}: {show_path(parent)} is a file or link, not a folder."
                    )
            present = self.mirror.lookup(self.tree, path)
            inside = self.mirror.entries(present.oid) if present and present.mode == FOLDER else {}
            if any(self._entry(f"{path}/{name}") for name in inside):
                raise NotApplied(f"{show_path(path)}: the patch writes a file where there is a folder.")


def _says_something(file: FilePatch) -> bool:
    return bool(file.hunks or file.binary or file.problem or file.new_mode or file.old_path != file.new_path)


def _decode_line(line: bytes) -> bytes:
    """A line of base 85, whose first letter gives its length: A to Z, then a to z."""
    length = line[0] - ord("A") + 1 if line[:1].isupper() else line[0] - ord("a") + 27
    return base64.b85decode(line[1:])[:length]
