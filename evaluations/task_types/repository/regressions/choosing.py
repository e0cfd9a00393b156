"""Which other test files a suite can run, how it is pointed at them, and which lie nearest to a change."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from evaluations.recipes.commands import module_name
from evaluations.recipes.ecosystems import ECOSYSTEMS
from evaluations.recipes.project import Project
from evaluations.recipes.recipe import Recipe, Suite
from evaluations.recipes.selecting import is_test_module

_TAKES_FILES = re.compile(r"(?<!\$)\{test_(?:files|modules)\}")
_BESIDE_THE_PRODUCT = re.compile(r"(?:docs?|examples?|benchmarks?|vendor|\.\w+)/")
_COMMON_WORDS = {"test", "tests", "spec", "src", "lib", "main", "index", "init", "mod"}
# The ways in which a script may write a test file's name. Django's runner leaves out the top folder.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    module_name,
    lambda path: module_name(path).partition(".")[2],
)


def other_files(recipe: Recipe, project: Project) -> dict[str, list[str]]:
    """By a suite's name, the test files in its language and folder that no suite runs."""
    own = {suite.name: [in_tree(suite, path) for path in suite.test_files] for suite in recipe.suites}
    taken = {path for paths in own.values() for path in paths}
    top_folders = {path.partition("/")[0] for path in taken}
    endings = {suite.name: _endings(suite) for suite in recipe.suites}
    found: dict[str, list[str]] = {name: [] for name in own}
    for path in sorted(set(project.paths) - taken):
        if _BESIDE_THE_PRODUCT.match(path) and path.partition("/")[0] not in top_folders:
            continue
        able = [
            suite.name
            for suite in recipe.suites
            if path.endswith(endings[suite.name])
            and (suite.workdir == "." or path.startswith(f"{suite.workdir}/"))
        ]
        if able and is_test_module(path, project):
            found[max(able, key=lambda name: _shared_folders(path, own[name]))].append(path)
    return found


def in_tree(suite: Suite, path: str) -> str:
    return posixpath.normpath(posixpath.join(suite.workdir, path))


def pointed_at(recipe: Recipe, suite: Suite, project: Project, paths: Sequence[str]) -> Suite | None:
    """The suite with these files in place of its own. None if its command cannot be given any.

    A command that runs every test of its language, as Cargo's does, comes back as it is.
    """
    files = [posixpath.relpath(f"/{path}", f"/{suite.workdir}") for path in paths]
    if _TAKES_FILES.search(suite.test):
        return replace(suite, test_files=files)
    if "test" not in recipe.detected:
        test = _with_other_words(suite.test, suite.test_files, files)
        return replace(suite, test=test, test_files=files) if test else None
    for ecosystem in ECOSYSTEMS.values():
        detected = files[0].endswith(ecosystem.EXTENSIONS) and ecosystem.detect(
            project.below(suite.workdir), files
        )
        if detected and detected.test_folder == ".":
            build = detected.build if "build" in recipe.detected else suite.build
            same = (detected.test, build) == (suite.test, suite.build)
            return suite if same else replace(suite, test=detected.test, build=build, test_files=files)
    return None


def nearest_first(paths: Collection[str], changed: Collection[str], project: Project) -> list[str]:
    """Files named after a changed one, then those that mention one, then by the folders that they share."""
    names = {word for path in changed for word in _words(_subject(path))}
    folders = {word for path in changed for word in _words(posixpath.dirname(path))}
    mentions = re.compile(rf"\b(?:{'|'.join(re.escape(_subject(path)) for path in changed)})\b")

    def distance(path: str) -> tuple[int, bool, int, str]:
        words = _words(posixpath.splitext(path)[0])
        return -len(words & names), not mentions.search(project.text(path)), -len(words & folders), path

    return sorted(paths, key=distance)


def _subject(path: str) -> str:
    """The name that other code knows a file by: its own, or its folder's for the likes of index.js."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return name if _words(name) or not folder else posixpath.basename(folder)


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", text)} - _COMMON_WORDS


def _endings(suite: Suite) -> tuple[str, ...]:
    own = {posixpath.splitext(path)[1] for path in suite.test_files} - {""}
    kin = [each.EXTENSIONS for each in ECOSYSTEMS.values() if own.intersection(each.EXTENSIONS)]
    return tuple(own.union(*kin))


def _shared_folders(path: str, others: Collection[str]) -> int:
    return max((len(posixpath.commonpath([path, other])) for other in others), default=0)


def _with_other_words(script: str, old: Sequence[str], new: Sequence[str]) -> str:
    """A script that spells out its test files, as a dataset's does, with others in their place."""
    lines = script.split("\n")
    for number in reversed(range(len(lines))):
        for spell in _SPELLINGS:
            words = "|".join(re.escape(word) for word in map(spell, old) if "." in word or "/" in word)
            if words and len(parts := re.split(rf" (?:{words})(?![^\s;])", lines[number])) > 1:
                lines[number] = f"{parts[0]} {shlex.join(map(spell, new))}{''.join(parts[1:])}"
                return "\n".join(lines)
    return ""
