"""A patch, once read."""

from dataclasses import dataclass, field

from evaluations.trees.paths import show_path

_OPPOSITE = {b"+": b"-", b"-": b"+", b" ": b" "}


@dataclass(frozen=True)
class Hunk:
    """Each line starts with b" ", b"-" or b"+". It ends with its newline, unless the file has none there."""

    old_start: int
    new_start: int
    lines: list[bytes]
    heading: str = ""
    numbered: bool = True  # False if the `@@` line gave no line numbers.
    recounted: bool = False

    @property
    def old_lines(self) -> list[bytes]:
        return [line[1:] for line in self.lines if line[:1] != b"+"]

    def reversed(self) -> "Hunk":
        lines = [_OPPOSITE[line[:1]] + line[1:] for line in self.lines]
        return Hunk(self.new_start, self.old_start, lines, self.heading, self.numbered, self.recounted)


@dataclass(frozen=True)
class BinaryChange:
    is_delta: bool
    size: int  # In bytes, unpacked.
    lines: list[bytes]  # As written: base 85 over zlib.


@dataclass
class FilePatch:
    """The change to one file. A new file has no `old_path`, and a deleted one no `new_path`."""

    old_path: str | None = None
    new_path: str | None = None
    hunks: list[Hunk] = field(default_factory=list)
    old_mode: int | None = None
    new_mode: int | None = None
    old_id: str = ""  # The start of the blob's id. It is compared, never looked up.
    copied: bool = False
    binary: bool = False
    binary_change: BinaryChange | None = None  # None in a stub, which only says that the files differ.
    other_paths: list[str] = field(default_factory=list)  # What else a loosely written header may mean.
    line_ends_lost: bool = False  # It was converted to CRLF, so it no longer tells which lines had CRLF.
    problem: str = ""  # Why it cannot be applied to any tree.

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def name(self) -> str:
        """The path, for messages."""
        return show_path(self.path)

    @property
    def added(self) -> int:
        return sum(line[:1] == b"+" for hunk in self.hunks for line in hunk.lines)

    @property
    def removed(self) -> int:
        return sum(line[:1] == b"-" for hunk in self.hunks for line in hunk.lines)

    @property
    def moved(self) -> bool:
        """Renamed or copied."""
        return None not in (self.old_path, self.new_path) and self.old_path != self.new_path


@dataclass(frozen=True)
class Patch:
    files: list[FilePatch]
    repairs: list[str]  # A sentence for each thing that had to be put right to read it.
