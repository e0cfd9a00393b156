"""Numbered lines of a step's log: a window of them, or those that match."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from evaluations.models import Step
from evaluations.services.storage.logs import read_log
from webapp.presenters.highlighting import to_html

WINDOW_LINES = 400
LONGEST_LINE = 2000
MATCHES_SHOWN = 200
TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    found: range = range(0)

    @property
    def html(self) -> str:
        start = max(self.found.start - LONGEST_LINE // 2, 0)
        text = self.text[start : start + LONGEST_LINE].rstrip("\r").replace("\r", "\u240d")
        pieces = [("c", "…" if start else ""), ("", text)]
        if (rest := len(self.text) - start - LONGEST_LINE) > 0:
            pieces.append(("c", f" … and {rest:,} more characters, in the download"))
        shift = bool(start) - start
        return to_html(pieces, range(self.found.start + shift, self.found.stop + shift))


@dataclass(frozen=True)
class Window:
    step: Step
    first: int
    lines: list[Line]
    unfinished: Line | None  # The line that a running step is still writing.
    offset: int  # Of the first byte after `lines`.
    more: bool

    @property
    def following(self) -> int:
        return self.first + len(self.lines)


@dataclass(frozen=True)
class Match:
    step: Step
    line: Line


def whole_log(step: Step) -> bytes:
    return read_log(step, 0, step.size)


def as_text(log: bytes) -> str:
    return TERMINAL_CODES.sub("", log.decode(errors="replace")).replace("\0", "\ufffd")


def window_before(step: Step, line: int | None = None) -> Window:
    """The lines before `line`, or the last ones."""
    log = whole_log(step)
    end = log.count(b"\n") + 2
    line = min(line or end, end)
    first = max(line - WINDOW_LINES, 1)
    offset = len(log) - len(log.split(b"\n", first - 1)[-1])
    return _window(step, log[offset:], offset, first, line - first)


def window_from(step: Step, offset: int, first: int) -> Window:
    """The lines that follow an earlier window."""
    return _window(step, read_log(step, offset, max(step.size - offset, 0)), offset, first, WINDOW_LINES)


def _window(step: Step, log: bytes, offset: int, first: int, count: int) -> Window:
    *complete, rest = log.split(b"\n", count)
    lines = [Line(first + index, as_text(raw)) for index, raw in enumerate(complete)]
    offset += len(log) - len(rest)
    if len(complete) == count or not rest:
        return Window(step, first, lines, None, offset, more=bool(rest))
    last = Line(first + len(lines), as_text(rest))
    if step.finished_at:
        return Window(step, first, [*lines, last], None, offset + len(rest), more=False)
    return Window(step, first, lines, last, offset, more=False)


def search(steps: Iterable[Step], words: str) -> tuple[list[Match], bool]:
    """The first lines that hold `words` in either case, and whether there are more."""
    pattern = re.compile(re.escape(words), re.IGNORECASE)
    matches = (Match(step, line) for step in steps for line in _matching(as_text(whole_log(step)), pattern))
    found = list(islice(matches, MATCHES_SHOWN + 1))
    return found[:MATCHES_SHOWN], len(found) > MATCHES_SHOWN


def find_test(steps: Iterable[Step], test_id: str) -> Match | None:
    """Where a test's output starts: at its failure's heading if there is one, else at its first mention."""
    texts = [(step, as_text(whole_log(step))) for step in steps]
    for pattern in _test_patterns(test_id):
        for step, text in texts:
            if line := next(_matching(text, re.compile(pattern)), None):
                return Match(step, line)
    return None


def _test_patterns(test_id: str) -> list[str]:
    """Runners seldom print the whole id, so its endings are tried too, the longest first."""
    name, bracket, parameters = test_id.partition("[")
    parts = [re.escape(part) for part in re.split(r"::| > |[.#]", name.strip()) if part] or [""]
    parts[-1] += re.escape(bracket + parameters)
    endings = [r"\W{1,3}".join(parts[start:]) for start in range(max(len(parts) - 8, 0), len(parts))]
    whole = re.escape(test_id)
    headings = [
        rf"(?:FAIL|ERROR): {whole}",  # unittest, with the ids that it prints
        *(rf"_ (?:ERROR at \w+ of )?{ending} _" for ending in endings),  # pytest
        *(rf": {parts[-1]} \([\w.]*{owner}\b" for owner in parts[-2:-1]),  # unittest
        *(rf"(?:● |--- FAIL: |---- ){ending}(?![\w\[])" for ending in endings),  # Jest, Go, Cargo
    ]
    return [*headings, *(rf"{ending}(?![\w\[])" for ending in [whole, *endings])]


def _matching(text: str, pattern: re.Pattern[str]) -> Iterator[Line]:
    number, position = 1, 0
    while position < len(text) and (found := pattern.search(text, position)):
        start = text.rfind("\n", 0, found.start()) + 1
        end = text.find("\n", found.end())
        end = len(text) if end < 0 else end
        number += text.count("\n", position, start)
        yield Line(number, text[start:end], range(found.start() - start, found.end() - start))
        number, position = number + 1 + text.count("\n", start, end), end + 1
