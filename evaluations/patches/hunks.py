"""Finding where a file's hunks go."""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from evaluations.patches.parsing import quote_line
from evaluations.patches.patch import Hunk

_SPACES = re.compile(rb"\s+")


class Misfit(Exception):
    """A hunk has no place in the file. The message goes on from the file's name."""


@dataclass(frozen=True, order=True)
class Block:
    """One run of changed lines: those from `start` up to `end`, counted from 0, give way to `added`."""

    start: int
    end: int
    added: tuple[bytes, ...]
    hunk: int = dataclasses.field(compare=False, default=0)


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their ends. As in git, only LF ends a line."""
    *whole, last = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([last] if last else [])


def splice(lines: Sequence[bytes], blocks: Sequence[Block]) -> bytes:
    result: list[bytes] = []
    at = 0
    for block in sorted(blocks):
        result += lines[at : block.start]
        result += block.added
        at = block.end
    result += lines[at:]
    return b"".join([line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]] + result[-1:])


def _without_end(line: bytes) -> bytes:
    return line.rstrip(b"\r\n") + (b"\n" if line.endswith(b"\n") else b"")


def _loosely(line: bytes) -> bytes:
    return _SPACES.sub(b" ", line.rstrip()) + b"\n"


class _Text:
    """Lines, searchable for a run of them without a Python loop over the file."""

    def __init__(self, lines: list[bytes]) -> None:
        self.lines = lines

    @cached_property
    def _joined(self) -> tuple[bytes, list[int]]:
        return b"\n" + b"".join(self.lines), list(itertools.accumulate(map(len, self.lines), initial=0))

    def holds(self, wanted: list[bytes], at: int) -> bool:
        return 0 <= at <= len(self.lines) and self.lines[at : at + len(wanted)] == wanted

    def nearest(self, wanted: list[bytes], to: int) -> Iterator[int]:
        """Every place that holds the lines, the nearest first, and the later of two that are as near."""
        text, offsets = self._joined
        needle = b"\n" + b"".join(wanted)
        to = min(max(to, 0), len(self.lines))
        later, earlier = text.find(needle, offsets[to]), text.rfind(needle, 0, offsets[to] + len(needle) - 1)
        while later >= 0 or earlier >= 0:
            below, above = bisect.bisect_left(offsets, later), bisect.bisect_left(offsets, earlier)
            if earlier < 0 or (later >= 0 and below - to <= to - above):
                at, later = below, text.find(needle, later + 1)
            else:
                at, earlier = above, text.rfind(needle, 0, earlier + len(needle) - 1)
            if self.holds(wanted, at):
                yield at


class Placer:
    """Places hunks in one file. Hunks may come in any order and share context, but not changed lines."""

    def __init__(self, lines: list[bytes], *, line_ends_lost: bool = False, lenient: bool = False) -> None:
        self.lines = lines
        self.line_ends_lost = line_ends_lost
        self.lenient = lenient
        self.needed_lenience = False
        self._exact = _Text([_without_end(line) for line in lines] if line_ends_lost else lines)
        # Line i is at 2i + 1, and the gap before it at 2i.
        self._changed = bytearray(2 * len(lines) + 1)
        self._growth = 0

    @cached_property
    def _loose(self) -> _Text:
        return _Text([_loosely(line) for line in self.lines])

    def place(self, hunks: Sequence[Hunk]) -> list[Block]:
        blocks = []
        for index, hunk in enumerate(hunks):
            for block in self._place(hunk, index):
                if block.start == block.end:
                    self._changed[2 * block.start] = 1
                else:
                    first, end = 2 * block.start + 1, 2 * block.end
                    self._changed[first:end] = b"\1" * (end - first)
                self._growth += len(block.added) - (block.end - block.start)
                blocks.append(block)
        return blocks

    def _place(self, hunk: Hunk, index: int) -> list[Block]:
        old = [_without_end(line) for line in hunk.old_lines] if self.line_ends_lost else hunk.old_lines
        if (at := self._find(hunk, old, self._exact)) is not None:
            return self._blocks(hunk, at, index, adopt_ends=self.line_ends_lost)
        for shorter in _with_less_context(hunk) if self.lenient else ():
            if (at := self._find(shorter, list(map(_loosely, shorter.old_lines)), self._loose)) is not None:
                self.needed_lenience = True
                return self._blocks(shorter, at, index, adopt_ends=True)
        where = f" (line {hunk.old_start})" if hunk.numbered else ""
        raise Misfit(f"hunk {index + 1}{where} {self._explain(hunk, old)}")

    def _find(self, hunk: Hunk, old: list[bytes], text: _Text) -> int | None:
        free = (at for at in self._candidates(hunk, old, text) if self._is_free(hunk, at, len(old)))
        if hunk.numbered:
            return next(free, None)
        places = list(itertools.islice(free, 2))
        return places[0] if len(places) == 1 else None

    def _candidates(self, hunk: Hunk, old: list[bytes], text: _Text) -> Iterator[int]:
        if not old:  # Nothing can be checked, so only a header that is right in itself is believed.
            if not self.lines:
                yield 0
            elif hunk.numbered and not hunk.recounted and hunk.old_start <= len(self.lines):
                yield hunk.old_start
            return
        if hunk.numbered:
            likely = [hunk.old_start - 1, hunk.new_start - 1 - self._growth]
            if hunk.lines[0][:1] == b" " != hunk.lines[-1][:1]:  # Context above only: the file's end.
                likely.append(len(self.lines) - len(old))
            yield from (at for at in likely if text.holds(old, at))
        yield from text.nearest(old, hunk.old_start - 1)

    def _is_free(self, hunk: Hunk, at: int, length: int) -> bool:
        ends_file = hunk.lines[-1][:1] == b"+" and not hunk.lines[-1].endswith(b"\n")
        if ends_file and at + length != len(self.lines):
            return False
        first = 2 * at + (hunk.lines[0][:1] != b"+")
        last = 2 * (at + length) - (hunk.lines[-1][:1] != b"+")
        return self._changed.find(1, first, last + 1) < 0

    def _blocks(self, hunk: Hunk, at: int, index: int, adopt_ends: bool) -> list[Block]:
        blocks = []
        for is_context, group in itertools.groupby(hunk.lines, key=lambda line: line[:1] == b" "):
            lines = list(group)
            added = [] if is_context else [line[1:] for line in lines if line[:1] == b"+"]
            end = at + len(lines) - len(added)
            if adopt_ends and self._has_crlf_near(at):
                added = [line.rstrip(b"\r\n") + b"\r\n" if line.endswith(b"\n") else line for line in added]
            if not is_context:
                blocks.append(Block(at, end, tuple(added), index))
            at = end
        return blocks

    def _has_crlf_near(self, at: int) -> bool:
        ended = [line for line in self.lines[max(at - 1, 0) : at + 1] if line.endswith(b"\n")]
        return bool(ended) and ended[-1].endswith(b"\r\n")

    def _explain(self, hunk: Hunk, old: list[bytes]) -> str:
        if not old:
            return "has no context to say where it goes"
        if next(self._exact.nearest(old, 0), None) is not None:
            if not hunk.numbered:
                return "has no line numbers, and its context does not single out one place"
            return "overlaps an earlier hunk, or ends the file where the file goes on"
        if (at := next(self._loose.nearest(list(map(_loosely, old)), hunk.old_start), None)) is not None:
            same = all(
                a.rstrip(b"\r\n") == b.rstrip(b"\r\n") for a, b in zip(old, self.lines[at:], strict=False)
            )
            what = "line ends (CRLF, LF or none at the end of the file)" if same else "spaces or tabs"
            return f"differs from the file in its {what}"
        # The longest start of the hunk that the file holds shows which line is the first to be wrong.
        low = bisect.bisect_left(
            range(1, len(old)), True, key=lambda n: next(self._exact.nearest(old[:n], 0), None) is None
        )
        if low == 0:
            return f"does not match: the file has no line {quote_line(old[0])}"
        at = next(self._exact.nearest(old[:low], hunk.old_start - 1)) + low
        found = f"line {at + 1} is {quote_line(self.lines[at])}" if at < len(self.lines) else "the file ends"
        return f"does not match: it expects {quote_line(old[low])} where {found}"


def _with_less_context(hunk: Hunk) -> Iterator[Hunk]:
    """The hunk, then with its context cut down step by step to one line a side, as by `git apply -C1`."""
    changed = [at for at, line in enumerate(hunk.lines) if line[:1] != b" "] or [0, len(hunk.lines) - 1]
    above, below = changed[0], len(hunk.lines) - 1 - changed[-1]
    yield hunk
    for keep in range(min(max(above, below) - 1, 10), 0, -1):
        cut = max(above - keep, 0)
        yield dataclasses.replace(
            hunk,
            old_start=hunk.old_start + cut,
            new_start=hunk.new_start + cut,
            lines=hunk.lines[cut : changed[-1] + 1 + keep],
        )
