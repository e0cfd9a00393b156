"""What an audit reads of a task: from its trees, or from a dataset's patches alone."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from evaluations.audit.tokens import Token, tokenise
from evaluations.mining.paths import language_of
from evaluations.patches.parsing import parse_patch
from evaluations.patches.patch import FilePatch, Hunk
from evaluations.trees.git import run_git
from evaluations.trees.mirror import Mirror

MAX_FILE_BYTES = 1_000_000
MAX_FILES = 200
Reader = Callable[[str], bytes | None]


@dataclass(frozen=True)
class Excerpt:
    """Consecutive lines of a file after a change. With a repository at hand, that is the whole file."""

    lines: list[str]
    added: frozenset[int]  # Indexes into `lines`.
    heading: str = ""  # The definition that git says it lies in.
    whole: bool = False


@dataclass(frozen=True)
class ChangedFile:
    path: str
    is_new: bool
    excerpts: list[Excerpt]
    old_text: str  # As much as is known of the file before the change.
    removed: list[str]

    @property
    def language(self) -> str:
        return language_of(self.path)

    @cached_property
    def added(self) -> list[str]:
        return [excerpt.lines[index] for excerpt in self.excerpts for index in sorted(excerpt.added)]

    @cached_property
    def tokenised(self) -> list[tuple[Excerpt, list[Token]]]:
        """Each excerpt with its tokens. A file in no known language has none."""
        if not self.language:
            return []
        return [(each, tokenise(self.language, each.lines, whole=each.whole)) for each in self.excerpts]


@dataclass(frozen=True)
class Material:
    gold: list[ChangedFile]  # What is left to do.
    tests: list[ChangedFile]
    targets: Sequence[str] = ()  # The ids of the tests that gold makes pass, where they are known.
    given: list[ChangedFile] = field(default_factory=list)  # The part of the fix that is in place already.
    # Gives the start tree's lines that match any of some extended regular expressions, in any case.
    search: Callable[[Sequence[str]], str] | None = None

    def leaving(self, path: str) -> Self:
        """The same task with all of gold in place but for one file."""
        left = [file for file in self.gold if file.path == path]
        return replace(self, gold=left, given=[file for file in self.gold if file.path != path])

    def start_text(self, patterns: Sequence[str]) -> str:
        """All that the patches show of the start tree, and its lines that match if the tree is at hand."""
        known = [file.old_text for file in [*self.gold, *self.tests, *self.given]]
        known += [line for file in self.given for line in file.added]
        return "\n".join([*known, self.search(patterns) if self.search and patterns else ""])


def from_patches(gold: bytes, tests: bytes, targets: Sequence[str] = (), part: bytes = b"") -> Material:
    """`part` is what an edit or autocomplete task leaves to do of gold."""
    files, left = _files_of(gold), _files_of(part)
    if not left:
        return Material([_from_hunks(file) for file in files], _from_patch(tests), targets)
    to_do = {(file.path, _changes(hunk)) for file in left for hunk in file.hunks}
    paths = {file.path for file in left}
    for file in files:
        file.hunks = [hunk for hunk in file.hunks if (file.path, _changes(hunk)) not in to_do]
        # Hunks that were cut apart cannot be paired, so none of that file counts as given.
        if file.path in paths and any(_overlap(hunk, left) for hunk in file.hunks):
            file.hunks = []
    given = [_from_hunks(file) for file in files if file.hunks]
    return Material([_from_hunks(file) for file in left], _from_patch(tests), targets, given)


def from_trees(
    mirror: Mirror, *, base: str, start: str, gold: str, tests: str, targets: Sequence[str] = ()
) -> Material:
    """`tests` is gold with the hidden tests."""
    return Material(
        gold=list(_between(mirror, start, gold)),
        tests=list(_between(mirror, gold, tests)),
        targets=targets,
        given=list(_between(mirror, base, start)),
        search=partial(_search, mirror.path, start),
    )


def from_commits(git_dir: Path, base: str, fix: str, gold: bytes, tests: bytes) -> Material:
    """The two patches are git's own, and lead together from `base` to `fix`."""
    readers = partial(_blob, git_dir, base), partial(_blob, git_dir, fix)
    files = (list(_whole_files(patch, *readers)) for patch in (gold, tests))
    return Material(next(files), next(files), search=partial(_search, git_dir, base))


def text_of(content: bytes) -> str:
    return content.decode(errors="replace").replace("\r", "").removeprefix("\ufeff")


def added_indexes(hunk: Hunk, first: int) -> Iterator[int]:
    """Where the hunk's added lines are, if its first line on the new side is at `first`."""
    kept = (line for line in hunk.lines if line[:1] != b"-")
    return (index for index, line in enumerate(kept, first) if line[:1] == b"+")


def _files_of(patch: bytes) -> list[FilePatch]:
    files = parse_patch(patch).files if patch.strip() else []
    return [file for file in files if file.new_path and not file.binary][:MAX_FILES]


def _from_patch(patch: bytes) -> list[ChangedFile]:
    return [_from_hunks(file) for file in _files_of(patch)]


def _changes(hunk: Hunk) -> tuple[bytes, ...]:
    return tuple(line for line in hunk.lines if line[:1] != b" ")


def _overlap(hunk: Hunk, files: list[FilePatch]) -> bool:
    ours = {line for line in _changes(hunk) if re.search(rb"\w", line)}
    return any(ours.intersection(other.lines) for file in files for other in file.hunks)


def _marked(hunk: Hunk, marks: bytes) -> list[str]:
    return [text_of(line[1:]).removesuffix("\n") for line in hunk.lines if line[:1] in marks]


def _removed(file: FilePatch) -> list[str]:
    return [line for hunk in file.hunks for line in _marked(hunk, b"-")]


def _from_hunks(file: FilePatch) -> ChangedFile:
    is_new = file.old_path is None
    excerpts = [
        Excerpt(_marked(hunk, b" +"), frozenset(added_indexes(hunk, 0)), hunk.heading, whole=is_new)
        for hunk in file.hunks
        if sum(map(len, hunk.lines)) <= MAX_FILE_BYTES
    ]
    old = "\n".join(line for hunk in file.hunks for line in [hunk.heading, *_marked(hunk, b" -")])
    return ChangedFile(file.path, is_new or file.moved, excerpts, old, _removed(file))


def _between(mirror: Mirror, old: str, new: str) -> Iterator[ChangedFile]:
    return _whole_files(mirror.diff(old, new), partial(mirror.read_file, old), partial(mirror.read_file, new))


def _whole_files(patch: bytes, read_old: Reader, read_new: Reader) -> Iterator[ChangedFile]:
    """`patch` is git's own, so its line numbers are right."""
    for file in _files_of(patch):
        after = read_new(file.path) or b""
        if len(after) > MAX_FILE_BYTES:
            yield _from_hunks(file)
            continue
        before = read_old(file.old_path) if file.old_path else None
        added = frozenset(index for hunk in file.hunks for index in added_indexes(hunk, hunk.new_start - 1))
        excerpt = Excerpt(text_of(after).split("\n"), added, whole=True)
        is_new = file.old_path != file.path
        yield ChangedFile(file.path, is_new, [excerpt], text_of(before or b""), _removed(file))


def _blob(git_dir: Path, commit: str, path: str) -> bytes:
    return run_git(git_dir, "cat-file", "blob", f"{commit}:{path}")


def _search(git_dir: Path, tree: str, patterns: Sequence[str]) -> str:
    asked = "\n".join(patterns).encode(errors="replace")
    options = ("--no-color", "-h", "-I", "-i", "-E", "-f", "-")
    return text_of(run_git(git_dir, "grep", *options, tree, "--", stdin=asked, allowed_exits=(0, 1)))
