"""Tells a repository's tests from its code, and its code from the rest."""

import posixpath
import re

from evaluations.patches.protection import is_runner_config, mixes_runner_config

LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "python": ".py .pyx",
        "javascript": ".js .jsx .mjs .cjs .vue .svelte",
        "typescript": ".ts .tsx .mts .cts",
        "java": ".java",
        "kotlin": ".kt",
        "scala": ".scala",
        "c": ".c",
        "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx .cu",
        "csharp": ".cs",
        "go": ".go",
        "rust": ".rs",
        "ruby": ".rb",
        "php": ".php",
        "swift": ".swift",
        "dart": ".dart",
        "elixir": ".ex",
        "lua": ".lua",
        "shell": ".sh",
    }.items()
    for suffix in suffixes.split()
}

_TEST_FOLDER = re.compile(
    r"(^|/)((\w+[-_])?tests|test|testing|specs?|e2e|test[-_]?data|unittests|src/\w+(?-i:Test)|testFixtures"
    r"|__(tests|fixtures|mocks|snapshots)__)/",
    re.IGNORECASE,
)
_TEST_NAME = re.compile(
    r"^(tests?|conftest)\.py$|^tests\.rs$|^test[-_]|[-_.](tests?|spec|unittest|cy)\.\w+$"
    r"|[a-z0-9](Tests?|TestCase)\.\w+$"
)
_PROSE = re.compile(r"\.(md|rst|adoc)$|^(README|LICENSE|requirements)", re.IGNORECASE)
_BESIDE_THE_PRODUCT = re.compile(r"^(docs?|documentation|examples?|benchmarks?|\.\w+)/")
_NOT_WRITTEN_HERE = re.compile(
    r"(^|/)(vendor|third[-_]?party|node_modules|dist|generated|single_include|migrations)/"
    r"|\.(min\.js|pb\.\w+|d\.ts)$|_pb2\.py$"
)


def language_of(path: str) -> str:
    return LANGUAGES.get(posixpath.splitext(path)[1].lower(), "")


def belongs_to_tests(path: str) -> bool:
    """Whether a change to this file goes in the test patch."""
    if _TEST_FOLDER.search(path):
        return True
    if "/src/main/" in f"/{path}":  # Maven's and Gradle's layout settles it, whatever a class is called.
        return False
    return bool(language_of(path) and _TEST_NAME.search(posixpath.basename(path)))


def is_test(path: str) -> bool:
    """A test or its data, and not a note that lies among them."""
    return belongs_to_tests(path) and not _PROSE.search(posixpath.basename(path))


def is_code(path: str) -> bool:
    if belongs_to_tests(path) or is_runner_config(path) or mixes_runner_config(path):
        return False
    return bool(language_of(path)) and not _BESIDE_THE_PRODUCT.match(path)


def is_written_by_hand(path: str) -> bool:
    """Code that one could ask an assistant to edit."""
    return is_code(path) and not _NOT_WRITTEN_HERE.search(path)
