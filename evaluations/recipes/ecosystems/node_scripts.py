"""How a package's own scripts call its test runner."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from evaluations.recipes.project import Project

CALLS = {
    "vitest": r"vitest",
    "jest": r"jest|(?:react-scripts|craco) test|node (?:--\S+ )*\S*/jest(?:\.js)?",
    "mocha": r"_?mocha",
    "node": r"(?:node|tsx)(?= .*--test\b| --test\b)",
    "ava": r"ava",
    "playwright": r"playwright test",
}
# The options of a project's own script that say how to load its tests. The rest choose files and reporters.
_KEPT_WITH_VALUE = {
    *("-c", "--config", "-r", "--require", "--import", "--loader", "--file", "--compilers", "--opts"),
    *("-u", "--ui", "--timeout", "--env", "--environment", "--rootDir", "--root", "--extension"),
}
_KEPT_ALONE = re.compile(
    r"--(?:experimental-.*(?<!coverage)|runInBand|exit|forceExit|globals|expose-gc|recursive|typecheck)"
)
_OTHER_SCRIPT = re.compile(r"(?:^|\s)(?:npm|pnpm|yarn)(?: -s| --silent)?(?: run(?:-script)?)? ([\w:.-]+)")
_MAX_PARTS = 200  # Scripts that call each other could otherwise be expanded almost without end.


@dataclass(frozen=True)
class Call:
    variables: str  # As shell, each followed by a space.
    command: str  # With the options that matter.
    filters: tuple[str, ...]  # The paths, or parts of paths, that it is limited to.

    def __str__(self) -> str:
        return self.variables + self.command

    def takes(self, path: str) -> bool:
        return any(each.removeprefix("./") in path for each in self.filters)


def script_calls(package: Project, runner: str) -> list[Call]:
    """The runner's calls in the first test script that has any, also through the scripts that it runs."""
    scripts = {name: str(text) for name, text in package.json("package.json", "scripts").items()}
    for name in sorted((name for name in scripts if re.match(r"test|unit", name)), key=len):
        parts = zip(range(_MAX_PARTS), _parts(scripts, (name,), ""), strict=False)
        if calls := [call for _, part in parts if (call := _call(*part, runner))]:
            return calls
    return []


def _parts(scripts: dict[str, str], names: tuple[str, ...], variables: str) -> Iterator[tuple[str, str]]:
    """Each command of the last named script, with the variables that it inherits."""
    for part in re.split(r"&&|\|\||;", scripts[names[-1]]):
        other = _OTHER_SCRIPT.search(part)
        if part.strip().startswith("export "):
            variables += _variables(part)
        elif other and other[1] in scripts and other[1] not in names and len(names) < 8:
            yield from _parts(scripts, (*names, other[1]), variables + _variables(part[: other.start()]))
        else:
            yield variables, part


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return []


def _variables(text: str) -> str:
    settings = [word.split("=", 1) for word in _words(text) if re.match(r"[A-Z_][A-Z0-9_]*=[^$]*$", word)]
    return "".join(f"{name}={shlex.quote(value)} " for name, value in settings)


def _call(variables: str, part: str, runner: str) -> Call | None:
    if not (found := re.search(rf"(?:^|\s)({CALLS[runner]})(?=\s|$)", part)):
        return None
    words, filters, after = [found[1]], [], _words(part[found.end() :])
    for previous, word in zip(["", *after], after, strict=False):
        if {previous, word.partition("=")[0]} & _KEPT_WITH_VALUE or _KEPT_ALONE.fullmatch(word):
            words.append(shlex.quote(word))
        elif re.fullmatch(r"[\w.][\w.-]*/[\w./-]*", word):
            filters.append(word)
    return Call(variables + _variables(part[: found.start()]), " ".join(words), tuple(filters))
