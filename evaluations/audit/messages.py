"""Wording that gold's strings and the tests' strings have in common."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from evaluations.audit.material import ChangedFile
from evaluations.audit.tokens import Token, tokenise
from evaluations.audit.uses import Literal, literals_in, unquoted

# Two words in a row happen by chance, unless they are all that one of the strings says.
MIN_WORDS = 3
MIN_CHARACTERS = 4  # Of a piece of notation.
MAX_WORDS = 200
MAX_PLACES = 50

MAX_BLANKS = 4
BLANK = "{}"

_OPEN, _CLOSE = "\ue000", "\ue001"  # Around a placeholder, to tell it from braces that are text.
_AS_BRACES = str.maketrans(_OPEN + _CLOSE, "{}")
_PLACEHOLDER = re.compile(r"[$#]\{[^{}]*\}|\{\d*([:!][^{}]*)?\}|%(?:\(\w+\))?[-#0-9.]*[a-z]")
_WORD = re.compile(r"\\[a-zA-Z]|([^\W_]+)")


@dataclass(frozen=True)
class SharedMessage:
    words: str
    whole: str  # Gold's message, with braces for each value that it fills in.
    in_gold: str
    in_tests: str
    test_path: str


def words_of(text: str) -> list[str]:
    """Without case, punctuation or escapes, in which a pattern differs from the text that it matches."""
    return [word.lower() for word in _WORD.findall(text) if word]


def has_text(text: str, wanted: str) -> bool:
    """Wording is compared by its words. In a notation such as `Hold[D[` or `got {}: {}`, the marks count."""
    if BLANK in wanted:
        pattern = r"[^\n]{0,60}?".join(re.escape(part) for part in wanted.split(BLANK)[:MAX_BLANKS])
        return bool(re.search(pattern, text))
    if _is_wording(wanted):
        return f" {' '.join(words_of(wanted))} " in f" {' '.join(words_of(text))} "
    return _bare(wanted) in _bare(text)


def shared_messages(file: ChangedFile, literals: Sequence[Literal]) -> Iterator[SharedMessage]:
    if not (file.language and literals):
        return
    checked = _Checked(literals)
    removed = tokenise(file.language, file.removed, whole=False)
    earlier = [_blanked(each) for each in _messages(removed, frozenset(range(len(file.removed))))]
    for excerpt, tokens in file.tokenised:
        lines = [excerpt.lines[line] for line in sorted(excerpt.added)]
        for whole in _messages(tokens, excerpt.added):
            message = _blanked(whole)
            shared = list(checked.wording_of(message)) or list(checked.notation_of(message))
            for text, literal in [*shared, *(checked.new_layout_of(message, earlier) if shared else ())]:
                in_gold, in_tests = (_on_one_line(text, each) for each in (lines, literal.text.split("\n")))
                yield SharedMessage(text, whole.translate(_AS_BRACES), in_gold, in_tests, literal.path)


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

    def wording_of(self, message: str) -> Iterator[tuple[str, Literal]]:
        """For each fixed part of the message, the longest run of its words that a test has."""
        length = len(words_of(message))
        for part in message.split(BLANK):
            ours, runs = words_of(part)[:MAX_WORDS], []
            for start, pair in enumerate(pairwise(ours)):
                for number, at in self.places.get(pair, [])[:MAX_PLACES]:
                    run = _common_start(ours[start:], self.words[number][at:])
                    if len(run) >= MIN_WORDS or len(run) in (length, len(self.words[number])):
                        runs.append((run, number))
            run, number = max(runs, key=lambda each: len(each[0]), default=((), 0))
            if _is_wording(text := _as_written(run, part)):
                yield text, self.literals[number]

    def notation_of(self, message: str) -> Iterator[tuple[str, Literal]]:
        """The fixed parts of a template that a test has, mark for mark."""
        for part in [] if re.fullmatch(r"[\w.-]+", message) else message.split(BLANK):
            bare = _bare(part)
            if len(bare) >= MIN_CHARACTERS and re.search(r"[^\W\d]", bare):
                pairs = zip(self.literals, self.bare, strict=True)
                if literal := next(
                    (each for each, theirs in pairs if bare.replace("\\", "") in theirs), None
                ):
                    yield part.strip(), literal

    def new_layout_of(self, message: str, earlier: Sequence[str]) -> Iterator[tuple[str, Literal]]:
        """Where gold keeps a message's words but fills in other values: two words, then the change."""
        for old in earlier:
            if old != message and words_of(old) == words_of(message) and BLANK in message:
                same = len(_common_start(old, message))
                end = len(message) - len(_common_start(old[same:][::-1], message[same:][::-1]))
                starts = [word.start() for word in re.finditer(r"\w+", message[:same])][-2:]
                piece = message[starts[0] if starts else 0 : end] + message[end:].partition(BLANK)[0][:20]
                if literal := next((each for each in self.literals if has_text(each.text, piece)), None):
                    yield piece, literal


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
            message += "".join(between) if re.fullmatch(r"[\w.]+", "".join(between)) else ""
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
    """Marks each placeholder, and keeps its name if it has a plain one. Only a template's braces are such."""

    def marked(found: re.Match[str]) -> str:
        named = re.fullmatch(r"[$#]?\{(?:[\w.]+\.)?([^\W\d]\w*)(?:[:!].*)?\}|%\((\w+)\).*", found[0])
        return _OPEN + (named[1] or named[2] if named else "") + _CLOSE

    return _PLACEHOLDER.sub(marked, re.sub(r"\$?\{[^{}]*\}", marked, message) if is_template else message)


def _blanked(message: str) -> str:
    return re.sub(f"{_OPEN}.*?{_CLOSE}", BLANK, message)


def _content(literal: str) -> str:
    """Without its own quotes, but with those that it holds."""
    if not (opening := re.match(r"[a-zA-Z@]{0,2}(\"\"\"|'''|[\"'`])", literal)):
        return literal
    return re.sub(r"\\([\"'])", r"\1", literal[opening.end() :].removesuffix(opening[1]))


def _common_start(ours: Sequence[str], theirs: Sequence[str]) -> Sequence[str]:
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
