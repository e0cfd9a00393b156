"""Wording that gold's strings and the tests' strings have in common."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from evaluations.audit.material import ChangedFile
from evaluations.audit.tokens import Sort, Token
from evaluations.audit.uses import Literal, literals_in, unquoted

# Two words in a row happen by chance, unless they are all that one of the strings says.
MIN_WORDS = 3
MAX_PLACES = 200

_PLACEHOLDER = re.compile(r"[$#]?\{[^{}]*\}|%(?:\(\w+\))?[-#0-9.]*[a-z]")
_WORD = re.compile(r"\\[a-zA-Z]|([^\W_]+)")


@dataclass(frozen=True)
class SharedMessage:
    words: str
    whole: str  # Gold's message, with `{}` for each value that it fills in.
    in_gold: str
    in_tests: str
    test_path: str


def words_of(text: str) -> list[str]:
    """Without case, punctuation or escapes, in which a pattern differs from the text that it matches."""
    return [word.lower() for word in _WORD.findall(text) if word]


def shared_messages(file: ChangedFile, literals: Sequence[Literal]) -> Iterator[SharedMessage]:
    checked = [
        words_of(literal.text if "\n" in literal.text else unquoted(literal.text)) for literal in literals
    ]
    places: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
    for number, words in enumerate(checked):
        for at, pair in enumerate(pairwise(words)):
            places[pair].append((number, at))
    for excerpt, tokens in file.tokenised:
        for message in _messages(tokens, excerpt.added):
            best: tuple[list[str], int] = ([], 0)
            for part in message.split("{}"):
                ours = words_of(part)
                for start, pair in enumerate(pairwise(ours)):
                    for number, at in places.get(pair, [])[:MAX_PLACES]:
                        run = _common_start(ours[start:], checked[number][at:])
                        is_all = len(run) in (len(words_of(message)), len(checked[number]))
                        if len(run) > len(best[0]) and (len(run) >= MIN_WORDS or is_all):
                            best = run, number
            run, literal = best[0], literals[best[1]] if literals else None
            if run and literal and " " in (words := _as_written(run, message)):
                in_gold = _longest_line(run, [excerpt.lines[line] for line in sorted(excerpt.added)])
                in_tests = _longest_line(run, literal.text.split("\n"))
                yield SharedMessage(words, message, in_gold, in_tests, literal.path)


def _messages(tokens: Sequence[Token], lines: frozenset[int]) -> Iterator[str]:
    """Strings that are written in pieces are put together."""
    message, last = "", -1
    for index, literal in literals_in(tokens, lines):
        between = [token.text for token in tokens[last + 1 : index]] if index - last < 40 else [","]
        if message.endswith("{") and literal.startswith(("}", "!", ":")):
            message += re.sub(r"[\"'`]+$", "", literal)
        elif message and between in ([], ["+"], ["\\"]):
            message += _content(literal)
        else:
            if message:
                yield _PLACEHOLDER.sub("{}", message)
            message = _content(literal)
        last = index
    if message and tokens[last].sort == Sort.STRING:
        yield _PLACEHOLDER.sub("{}", message)


def _content(literal: str) -> str:
    """Without its own quotes, but with those that it holds."""
    if not (opening := re.match(r"[a-zA-Z@]{0,2}(\"\"\"|'''|[\"'`])", literal)):
        return literal
    return re.sub(r"\\([\"'])", r"\1", literal[opening.end() :].removesuffix(opening[1]))


def _common_start(ours: list[str], theirs: list[str]) -> list[str]:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return ours[: next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))]


def _as_written(run: Sequence[str], text: str) -> str:
    found = re.search(r"(?:\\[a-zA-Z]|[\W_])+".join(map(re.escape, run)), text, re.IGNORECASE)
    return found[0] if found else ""


def _longest_line(run: Sequence[str], lines: Sequence[str]) -> str:
    """As much of the run's start as one line holds."""
    text = "\n".join(lines)
    starts = (_as_written(run[:length], text) for length in range(min(len(run), 30), 0, -1))
    return next((found for found in starts if found and "\n" not in found), "")
