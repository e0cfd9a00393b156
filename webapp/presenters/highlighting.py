"""Source code as coloured pieces, line by line."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Piece = tuple[str, str]  # A CSS class, or "", and text.

# Some lexers take far more than linear time on one long line, such as minified code.
LONGEST_COLOURED_LINE = 1000
COLOURS = {
    "Token.Comment": "c",
    "Token.Keyword": "k",
    "Token.Operator.Word": "k",
    "Token.Literal.String": "s",
    "Token.Literal.Number": "n",
    "Token.Name.Builtin": "n",
    "Token.Name.Attribute": "n",
    "Token.Name.Tag": "k",
    "Token.Name.Function": "f",
    "Token.Name.Class": "f",
    "Token.Name.Decorator": "f",
}


def colour_lines(path: str, lines: Sequence[str]) -> list[list[Piece]]:
    """One list of pieces for each line. Joined, they are exactly that line."""
    plain = [[("", line)] for line in lines]
    lexer = _lexer(path.rpartition("/")[2])
    if lexer is None or any(len(line) > LONGEST_COLOURED_LINE for line in lines):
        return plain
    coloured = list(islice(_lex(lexer, "\n".join(lines) + "\n"), len(lines)))
    intact = ["".join(text for _, text in pieces) for pieces in coloured] == list(lines)
    return coloured if intact else plain


def to_html(pieces: Sequence[Piece], changed: range = range(0)) -> SafeString:
    """Escape the pieces, and set off the characters in `changed`."""
    html, position = [], 0
    for colour, text in pieces:
        start, stop = max(changed.start - position, 0), max(changed.stop - position, 0)
        position += len(text)
        for part, extra in ((text[:start], ""), (text[start:stop], " x"), (text[stop:], "")):
            if part:
                classes = (colour + extra).strip()
                html.append(f'<span class="{classes}">{escape(part)}</span>' if classes else escape(part))
    return mark_safe("".join(html))


def _lex(lexer: "Lexer", text: str) -> Iterator[list[Piece]]:
    line: list[Piece] = []
    for _, token, value in lexer.get_tokens_unprocessed(text):
        for index, part in enumerate(value.split("\n")):
            if index:
                yield line
                line = []
            if line and line[-1][0] == _colour(token):
                part = line.pop()[1] + part
            line.append((_colour(token), part))


@lru_cache(maxsize=512)
def _colour(token: Any) -> str:
    return next((COLOURS[str(kind)] for kind in reversed(token.split()) if str(kind) in COLOURS), "")


@lru_cache(maxsize=512)
def _lexer(name: str) -> "Lexer | None":
    from pygments.lexers import get_lexer_for_filename
    from pygments.util import ClassNotFound

    try:
        return get_lexer_for_filename(name)
    except ClassNotFound:
        return None
