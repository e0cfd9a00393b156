"""Matching the test ids that datasets list against the ids that we read."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

_UNITTEST = re.compile(r"(\w+) \(([\w.]+)\)")
_JVM = re.compile(r"((?:\w+\.)+\w+)(?:\$[\w$]+)?(?:#|::| > )\w")
_PATH = re.compile(r"([^\s:\[]+\.\w{1,4}|[^:\[]+\.py)(?:::| > |$)")
_SEPARATORS = re.compile(r"(?:\.py)?::|\s[>\u203a]\s|\(\)|[\s./#$]")


def _parts(test: str) -> tuple[str, ...]:
    """An id's words, whatever stood between them. Parameters are kept as they are."""
    if match := _UNITTEST.fullmatch(test):
        test = match[2] if match[2].endswith(f".{match[1]}") else f"{match[2]}.{match[1]}"
    name, bracket, parameters = test.partition("[")
    return (*filter(None, _SEPARATORS.split(name)), *([bracket + parameters] if bracket else []))


def _name_parts(parts: tuple[str, ...]) -> tuple[str, ...]:
    return parts[-2:] if parts and parts[-1].startswith("[") else parts[-1:]


def match_ids(
    listed: Iterable[str], ours: Iterable[str], aliases: Mapping[str, list[str]] | None = None
) -> dict[str, list[str]]:
    """Our ids for each listed one: none if it did not run, and all that fit if it is cut or short.

    `aliases` are a report's, and map a docstring's first line to the tests that have it.
    """
    known = dict.fromkeys(ours)
    by_parts: dict[tuple[str, ...], list[str]] = defaultdict(list)
    by_name: dict[tuple[str, ...], list[tuple[str, ...]]] = defaultdict(list)
    cut: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for test in known:
        parts = _parts(test)
        if parts not in by_parts:
            by_name[_name_parts(parts)].append(parts)
        by_parts[parts].append(test)
        if " " in test and "::" in test:
            cut[_parts(test.split()[0])].append(test)
        if "[/" in test:  # SWE-bench keeps only the last step of a parameter that is an absolute path.
            cut[_parts(f"{test.partition('[')[0]}[/{test.rpartition('/')[2]}")].append(test)

    def find(test: str) -> list[str]:
        parts = _parts(test)
        if not parts:
            return []
        whole = [test] if test in known else by_parts.get(parts, [])
        if found := whole + [match for match in cut.get(parts, []) if match not in whole]:
            return found
        if found := [match for match in (aliases or {}).get(test, []) if match in known]:
            return found
        if " ... " in test:  # Two tests that shared a line of unittest's output.
            return find(test.rpartition(" ... ")[2])
        # A bare name, as for sympy, or a path that starts in another folder.
        same_name = by_name.get(_name_parts(parts), [])
        longer = [other for other in same_name if other[-len(parts) :] == parts]
        least = len(_name_parts(parts)) + 1
        shorter = [other for other in same_name if len(other) >= least and parts[-len(other) :] == other]
        return [match for other in longer or shorter for match in by_parts[other]]

    return {test: find(test.strip()) for test in listed}


def names_a_file(test: str) -> bool:
    return any(pattern.match(test) for pattern in (_UNITTEST, _JVM, _PATH))


def files_named(listed: Iterable[str], paths: Collection[str]) -> list[str]:
    """The files among `paths` that hold the listed tests, as far as their ids tell."""
    backwards = sorted(f"/{path}"[::-1] for path in paths)

    def ending_in(*endings: str) -> str | None:
        for ending in endings:
            wanted = f"/{ending}"[::-1]
            start = bisect_left(backwards, wanted)
            fitting = [path for path in backwards[start : start + 50] if path.startswith(wanted)]
            if fitting:
                return min(fitting, key=len)[::-1][1:]
        return None

    def file_of(test: str) -> str | None:
        if match := _UNITTEST.match(test):
            names = match[2].removesuffix(f".{match[1]}").split(".")
            module = "/".join(names[:-1])
            return ending_in(f"{module}.py", f"{module}/__init__.py")
        if (match := _PATH.match(test)) and (path := ending_in(match[1].removeprefix("./"))):
            return path
        if match := _JVM.match(test):
            return ending_in(*(f"{match[1].replace('.', '/')}.{kind}" for kind in ("java", "kt", "groovy")))
        return None

    return sorted({path for test in listed if (path := file_of(test.strip()))})
