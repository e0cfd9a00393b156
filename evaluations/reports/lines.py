"""Console bytes made into plain lines: decoded, without colours or timestamps, and bounded in length."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import IO

from evaluations.text import output_encoding

Lines = Iterable[tuple[int, str]]  # Each with its number, and no trailing blank.

BLOCK_BYTES = 1 << 18
LINE_CHARS = 8000

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\([A-Z0-9]|[=>78M])|[\0\ufeff]"
)
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_STAMP = rf"(?:\d{{4}}-\d\d-\d\d[T ])?{_TIME}"
# CI services, `gh run view --log` and image builds.
_PREFIX = re.compile(
    rf"^(?:(?:[^\t\n]{{1,200}}\t){{2}}(?=\d{{4}}-))?(?:{_STAMP}|\[{_STAMP}\]|#\d+ \d+\.\d+)(?: |$)",
    re.MULTILINE,
)
_LINE_END = re.compile(r"\r*\n\r+|\r+\n?")
_CURSOR_BACK = re.compile(r"\x1b\[\d*[DG]")  # A progress bar is about to be written over.


def without_escapes(text: str) -> str:
    return _ESCAPES.sub("", text)


def _shortened(line: str) -> str:
    """A test's name starts a line and its status ends it, so the middle is what goes."""
    return line if len(line) <= LINE_CHARS else line[: LINE_CHARS // 2] + line[-LINE_CHARS // 2 :]


def _cleaned(text: str) -> str:
    if any(mark in text for mark in "\x1b\0\ufeff\r"):  # Far quicker than the patterns' own search.
        text = _LINE_END.sub("\n", without_escapes(_CURSOR_BACK.sub("\r", text)))
    text = _PREFIX.sub("", text)
    return "\n".join([_shortened(line.rstrip()) for line in text.split("\n")])


def clean_blocks(stream: IO[bytes]) -> Iterator[str]:
    """The stream as blocks of whole lines. Memory does not grow with it, or with any one line."""
    data = stream.read(BLOCK_BYTES)
    decoder = codecs.getincrementaldecoder(output_encoding(data))("replace")
    rest = ""
    while data:
        text = rest + decoder.decode(data)
        # A last carriage return waits, since a line feed may follow it.
        end = text.rfind("\n") + 1 or text.rstrip("\r").rfind("\r") + 1
        rest = _shortened(text[end:])
        if end:
            yield _cleaned(text[:end])
        data = stream.read(BLOCK_BYTES)
    if rest:
        yield _cleaned(rest + "\n")


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def counts(text: str) -> dict[str, int]:
    """The figures of a line such as "3 passed, 1 failed", by the word after each."""
    return {word: int(number) for number, word in re.findall(r"(?<![\w.])(\d{1,12}) ([a-z]+)", text)}
