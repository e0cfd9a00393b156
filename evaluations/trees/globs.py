"""Matching the paths of a tree against globs, with pathspec."""

import functools
import re

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

# No path holds it. After a path and a pattern, it keeps the pattern from matching a folder above the file.
_END = "\0"
_CROSSING = re.compile(r"(?<=[^/])\*\*/?|\*\*(?=[^/])")  # `**` as part of a name.


def _spelled_out(glob: str) -> list[str]:
    """In .gitignore, `**` crosses folders only between slashes. Here `src/**.py` does so too."""
    if not (found := _CROSSING.search(glob)):
        return [glob]
    star = "" if found[0].endswith("/") else "*"
    before, rests = glob[: found.start()], _spelled_out(glob[found.end() :])
    return [before + middle + rest for middle in (star, f"*/**/{star}") for rest in rests]


def _regex(line: str) -> str:
    regex = GitIgnoreBasicPattern.pattern_to_regex(line)[0] or ""
    # pathspec lets `[!a]` match a slash, and leaves a backward range such as `[z-a]` to fail.
    return re.sub(r"(\\?.)(?:-([^\]]))?", _forward_range, re.sub(r"\[\^(?!/)", "(?!/)[^", regex))


def _forward_range(ends: re.Match[str]) -> str:
    is_range = not ends[2] or (ends[1].isalnum() and ends[1] <= ends[2])
    return ends[0] if is_range else f"{ends[1]}\\-{ends[2]}"


@functools.lru_cache(maxsize=1024)
def _compile(globs: tuple[str, ...], endings: tuple[str, ...]) -> re.Pattern[str]:
    lines = []
    for glob in globs:
        # With this start, `!` and `#` are letters like any other. So is a backslash, once it is doubled.
        start = "/" if "/" in glob.rstrip("/") else "/**/"
        body = re.sub(r"\*{3,}", "**", glob.removeprefix("./").strip("/").replace("\\", "\\\\"))
        lines += [each + ending + _END for each in _spelled_out(start + body) for ending in endings]
    return re.compile(
        "|".join(_regex(line.replace(f"/**{_END}", f"/**/*{_END}")) for line in lines) or "(?!)", re.DOTALL
    )


def matches(path: str, glob: str) -> bool:
    """Match as .gitignore does.

    `*` stays within a folder and `**` crosses folders. A glob with no slash matches at any depth, and one
    that matches a folder matches all that the folder holds.
    """
    return _compile((glob,), ("", "/**")).match(path + _END) is not None


def names_file(path: str, globs: tuple[str, ...]) -> bool:
    """Whether one of the globs matches this file itself, and not only a folder above it."""
    return _compile(globs, ("",)).match(path + _END) is not None
