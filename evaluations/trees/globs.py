"""Matching the paths of a tree against globs."""

import functools
import re

_WILDCARD = re.compile(r"(\*\*/|\*\*|\*|\?|\[[^\]/]+\])")
_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _translate(glob: str) -> str:
    anywhere = "/" not in glob.rstrip("/")
    pattern = "(?:.*/)?" if anywhere else ""
    for place, piece in enumerate(_WILDCARD.split(glob.removeprefix("./").strip("/"))):
        if place % 2 == 0:
            pattern += re.escape(piece)
        elif piece in _MEANINGS:
            pattern += _MEANINGS[piece]
        else:
            negated = piece[1] in "!^" and len(piece) > 3
            members = re.sub(r"(.)\\-(.)", _range, re.escape(piece[1 + negated : -1]))
            pattern += f"[{'^/' if negated else ''}{members}]"
    return pattern


def _range(ends: re.Match[str]) -> str:
    return f"{ends[1]}-{ends[2]}" if ends[0][0].isalnum() and ends[1] <= ends[2] else ends[0]


@functools.lru_cache(maxsize=1024)
def _compile(globs: tuple[str, ...], suffix: str = "") -> re.Pattern[str]:
    return re.compile(f"(?:{'|'.join(map(_translate, globs))}){suffix}", re.DOTALL)


def matches(path: str, glob: str) -> bool:
    """Match as .gitignore does.

    `*` stays within a folder and `**` crosses folders. A glob with no slash matches at any depth, and one
    that matches a folder matches all that the folder holds.
    """
    return _compile((glob,), "(?:/.*)?").fullmatch(path) is not None


def names_file(path: str, globs: tuple[str, ...]) -> bool:
    """Whether one of the globs matches this file itself, and not only a folder above it."""
    return _compile(globs).fullmatch(path) is not None
