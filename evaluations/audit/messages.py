"""Wording that gold's strings and the tests' strings have in common."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from evaluations.audit.material import ChangedFile
from evaluations.audit.tokens import Token
from evaluations.audit.uses import Literal, literals_in, unquoted

# Two words in a row happen by chance, unless they are all that one of the strings says.
MIN_WORDS = 3
MIN_CHARACTERS = 4  # Of a piece of notation.
MAX_WORDS = 200
MAX_PLACES = 50

_PLACEHOLDER = re.compile(r"[$#]\{[^{}]*\}|\{\d*([:!][^{}]*)?\}|%(?:\(\w+\))?[-#0-9.]*[a-z]")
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


def has_text(text: str, wanted: str) -> bool:
    """Wording is compared by its words. In a notation such as `Hold[D[`, the marks are the point."""
    if _is_wording(wanted):
        return f" {' '.join(words_of(wanted))} " in f" {' '.join(words_of(text))} "
    return _bare(wanted) in _bare(text)


def shared_messages(file: ChangedFile, literals: Sequence[Literal]) -> Iterator[SharedMessage]:
    checked = _Checked(literals)
    for excerpt, tokens in file.tokenised:
        lines = [excerpt.lines[line] for line in sorted(excerpt.added)]
        for message in _messages(tokens, excerpt.added):
            if found := checked.wording_of(message) or checked.notation_of(message):
                text, literal = found
                in_gold, in_tests = (_on_one_line(text, each) for each in (lines, literal.text.split("\n")))
                yield SharedMessage(text, message, in_gold, in_tests, literal.path)


class _Checked:
    """The tests' strings, indexed by each two words in a row."""

    def __init__(self, literals: Sequence[Literal]) -> None:
        self.literals = literals
        self.bare = [_bare(each.text).replace("\\", "") for each in literals]  # A pattern escapes marks.
        self.words = [words_of(unquoted(each.text)) for each in literals]
        self.places: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
        for number, words in enumerate(self.words):
            for at, pair in enumerate(pairwise(words)):
                self.places[pair].append((number, at))

    def wording_of(self, message: str) -> tuple[str, Literal] | None:
        """The longest run of the message's words that a test has."""
        runs, length = [], len(words_of(message))
        for part in message.split("{}"):
            ours = words_of(part)[:MAX_WORDS]
            for start, pair in enumerate(pairwise(ours)):
                for number, at in self.places.get(pair, [])[:MAX_PLACES]:
                    run = _common_start(ours[start:], self.words[number][at:])
                    if len(run) >= MIN_WORDS or len(run) in (length, len(self.words[number])):
                        runs.append((run, number))
        run, number = max(runs, key=lambda each: len(each[0]), default=([], 0))
        text = _as_written(run, message)
        return (text, self.literals[number]) if _is_wording(text) else None

    def notation_of(self, message: str) -> tuple[str, Literal] | None:
        """The longest fixed part of a template that a test has, mark for mark."""
        for part in sorted(message.split("{}"), key=len, reverse=True):
            bare = _bare(part)
            is_name = re.fullmatch(r"[\w.-]+", message)
            if len(bare) >= MIN_CHARACTERS and re.search(r"[^\W\d]", bare) and not is_name:
                for literal, theirs in zip(self.literals, self.bare, strict=True):
                    if bare.replace("\\", "") in theirs:
                        return part.strip(), literal
        return None


def _is_wording(text: str) -> bool:
    return bool(re.search(r"\w[,.:;'\"`]* +['\"`(]*\w", text))


def _bare(text: str) -> str:
    return re.sub(r"\s", "", text).replace("\\\\", "\\")


def _messages(tokens: Sequence[Token], lines: frozenset[int]) -> Iterator[str]:
    """Strings that are written in pieces are put together."""
    message, last, is_template = "", -1, False
    for index, literal in literals_in(tokens, lines):
        between = [token.text for token in tokens[last + 1 : index]] if index - last < 40 else [","]
        after = "".join(token.text for token in tokens[index + 1 : index + 4])
        if message.endswith("{") and literal.startswith(("}", "!", ":")):
            message += re.sub(r"[\"'`]+$", "", literal)
        elif message and between in ([], ["+"], ["\\"]) and not after.startswith(".join"):
            message += _content(literal)
        else:
            if message:
                yield _with_blanks(message, is_template)
            message, is_template = _content(literal), False
        is_template |= bool(re.match(r"[rR]?[fF]|`", literal) or re.match(r"\)?\.format", after))
        last = index
    if message:
        yield _with_blanks(message, is_template)


def _with_blanks(message: str, is_template: bool) -> str:
    """Braces around a name are a placeholder only in a string that is filled in."""
    return _PLACEHOLDER.sub("{}", re.sub(r"\$?\{[^{}]*\}", "{}", message) if is_template else message)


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


def _on_one_line(wanted: str, lines: Sequence[str]) -> str:
    """As much of the text's start as one line holds, as it is written there."""
    text, run = "\n".join(lines), words_of(wanted)
    if wanted in text and "\n" not in wanted:
        return wanted
    starts = (_as_written(run[:length], text) for length in range(min(len(run), 30), 0, -1))
    return next((found for found in starts if found and "\n" not in found), "")
