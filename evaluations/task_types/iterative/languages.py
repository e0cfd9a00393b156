"""The languages of iterative tasks, and how a program in each is built and started."""

import shlex
from dataclasses import dataclass

from evaluations.errors import InputError


@dataclass(frozen=True)
class Language:
    """In `build` and `start`, {entry} is the entry file without its ending and {folder} is where it lies."""

    name: str
    label: str
    endings: tuple[str, ...]  # Of source files. The first is the entry file's.
    start: tuple[str, ...]
    build: tuple[str, ...] = ()
    debian_packages: str = ""  # Installed where the image lacks the compiler or interpreter.

    @property
    def program(self) -> str:
        return (self.build or self.start)[0]

    def source(self, entry: str) -> str:
        return entry + self.endings[0]

    def build_command(self, entry: str) -> str:
        return shlex.join(word.format(entry=entry) for word in self.build)

    def start_words(self, entry: str, folder: str) -> list[str]:
        return [word.format(entry=entry, folder=folder) for word in self.start]

    def shown_command(self, entry: str) -> str:
        """As a specification prints it."""
        first, *rest = self.start_words(entry, ".")
        return shlex.join([first, *(word.removeprefix("./") for word in rest)])


LANGUAGES = {
    language.name: language
    for language in (
        Language("python", "Python", (".py",), ("python", "{folder}/{entry}.py")),
        Language(
            "js",
            "JavaScript",
            (".js", ".mjs", ".cjs"),
            ("node", "{folder}/{entry}.js"),
            debian_packages="nodejs npm",
        ),
        Language(
            "cpp",
            "C++",
            (".cpp", ".cc", ".h", ".hpp"),
            ("{folder}/{entry}",),
            ("g++", "-std=c++20", "-O2", "{entry}.cpp", "-o", "{entry}"),
            "g++",
        ),
        Language(
            "rust",
            "Rust",
            (".rs",),
            ("{folder}/{entry}",),
            ("rustc", "--edition=2021", "-O", "{entry}.rs", "-o", "{entry}"),
            "rustc",
        ),
        Language(
            "java",
            "Java",
            (".java",),
            ("java", "-cp", "{folder}", "{entry}"),
            ("javac", "-encoding", "UTF-8", "{entry}.java"),
            "default-jdk-headless",
        ),
    )
}
ALIASES = {"py": "python", "javascript": "js", "node": "js", "c++": "cpp", "cxx": "cpp", "rs": "rust"}


def language_named(name: str) -> Language:
    spelled = name.strip().lower()
    if language := LANGUAGES.get(ALIASES.get(spelled, spelled)):
        return language
    raise InputError(f"There is no language {name!r}, only {', '.join(LANGUAGES)}.")
