"""Source code as names, strings and marks. Pygments says what is a string, a comment or a keyword."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate, groupby


class Sort(Enum):
    NAME = auto()
    KEYWORD = auto()
    STRING = auto()
    NUMBER = auto()
    MARK = auto()
    COMMENT = auto()  # Or a docstring.


@dataclass(frozen=True, slots=True)
class Token:
    sort: Sort
    text: str  # A string keeps its quotes.
    line: int  # An index into the lines that were read.
    column: int
    opener: int = -1  # The index of the bracket that it lies in.

    @property
    def last_line(self) -> int:
        return self.line + self.text.count("\n")


_PIECE = re.compile(r"[^\W\d]\w*|\d[\w.]*|[=!]==?|[<>]=|=>|->|::|:=|&&|\|\||\.\.\.|\*\*|[-+*/%|&^]=|\S")
_TRIPLE_QUOTE = re.compile(r"\"\"\"|'''")


def tokenise(language: str, lines: Sequence[str], *, whole: bool = True) -> list[Token]:
    """Without comments and docstrings. Lines that are not a `whole` file may begin in the middle of one."""
    lead = "" if whole else _lead_in(language, lines)
    text = "\n".join(lines) + "\n"
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    tokens: list[Token] = []
    openers = [-1]
    for sort, offset, piece in _pieces(language, lead + text):
        if (offset := offset - len(lead)) < 0:
            continue
        if sort == Sort.MARK and piece in ")]}" and len(openers) > 1:
            openers.pop()
        line = bisect_right(starts, offset) - 1
        tokens.append(Token(sort, piece, line, offset - starts[line], openers[-1]))
        if sort == Sort.MARK and piece in "([{":
            openers.append(len(tokens) - 1)
    return tokens


def _lead_in(language: str, lines: Sequence[str]) -> str:
    """What must come before an excerpt for it to be read as it would be in its file."""
    if language == "php":
        return "<?php\n"
    text = "\n".join(lines)
    if language != "python":
        closes, opens = text.find("*/"), text.find("/*")
        return "/*\n" if closes >= 0 and not 0 <= opens < closes else ""
    if not (quote := _TRIPLE_QUOTE.search(text)):
        return ""
    before, after = text[: quote.start()], text[quote.end() :].partition("\n")[0].strip()
    opens_here = re.search(r"[:=(,\[]\s*[a-zA-Z]{0,2}$", before) or re.match(r"[\w\\]", after)
    return "" if opens_here else f"{quote[0]}\n"


def _pieces(language: str, text: str) -> Iterator[tuple[Sort, int, str]]:
    for sort, group in groupby(_lexed(language, text), key=lambda each: each[0]):
        run = list(group)
        start, joined = run[0][1], "".join(value for _, _, value in run)
        if sort == Sort.STRING:
            yield sort, start, joined
        elif sort != Sort.COMMENT:
            for found in _PIECE.finditer(joined):
                first = found[0][0]
                is_word = first.isalpha() or first == "_"
                own = sort if is_word else Sort.NUMBER if first.isdigit() else Sort.MARK
                yield own, start + found.start(), found[0]


def _lexed(language: str, text: str) -> Iterator[tuple[Sort, int, str]]:
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, Keyword, Operator, String

    offset = 0  # Some lexers give offsets within a part of the text.
    for _, kind, value in get_lexer_by_name(language).get_tokens_unprocessed(text):
        if kind in String.Doc or (kind in Comment and kind not in Comment.Preproc):
            sort = Sort.STRING if kind in Comment.PreprocFile else Sort.COMMENT
        elif kind in String:
            sort = Sort.STRING
        else:
            sort = Sort.KEYWORD if kind in Keyword or kind in Operator.Word else Sort.NAME
        yield sort, offset, value
        offset += len(value)
