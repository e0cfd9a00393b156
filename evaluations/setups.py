"""A tool's set-up: its instruction files, the words before every prompt, and its settings."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from evaluations.errors import InputError
from evaluations.trees.mirror import REGULAR, Entry, Mirror
from evaluations.trees.paths import check_path

MOST_FILES = 20
LONGEST_TEXT = 200_000
REASONING_EFFORT = "reasoning_effort"  # The one setting that Goldrun itself puts into model requests.


@dataclass(frozen=True)
class Setup:
    files: Mapping[str, str] = field(default_factory=dict)  # By their path in the workspace.
    prompt_prefix: str = ""
    settings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def checked(cls, files: Iterable[tuple[str, str]], prompt_prefix: str, settings: Iterable[str]) -> Self:
        """From what a person gave. Each setting is `name = value`. Line ends do not tell set-ups apart."""
        by_path: dict[str, str] = {}
        for given, text in files:
            path = given.strip().replace("\\", "/").removeprefix("./")
            check_path(path)
            if any(f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/") for other in by_path):
                raise InputError(f"Two instruction files would take the place of {path}.")
            by_path[path] = _text(text, path).rstrip("\n") + "\n"
        if len(by_path) > MOST_FILES:
            raise InputError(f"A tool has at most {MOST_FILES} instruction files.")
        pairs = [_setting(line) for line in settings if line.strip()]
        if len(dict(pairs)) < len(pairs):
            raise InputError("A setting is given twice.")
        return cls(by_path, _text(prompt_prefix, "The prompt prefix").strip(), dict(pairs))

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**stored)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    def prompt(self, text: str) -> str:
        return f"{self.prompt_prefix}\n\n{text}" if self.prompt_prefix else text

    def laid_over(self, mirror: Mirror, tree: str) -> str:
        """The tree with the instruction files, which replace the repository's own of the same name."""
        blobs = {path: Entry(REGULAR, mirror.write_blob(text.encode())) for path, text in self.files.items()}
        return mirror.edit(tree, blobs)

    def taken_off(self, mirror: Mirror, tree: str, start_tree: str) -> str:
        """The tree with the start tree's own files back, so that no instruction file reaches a patch."""
        return mirror.edit(tree, {path: mirror.entry(start_tree, path) for path in self.files})


def differences(a: Setup, b: Setup) -> list[tuple[str, list[str]]]:
    """Each part that differs, with its name and the lines of a unified diff from A's to B's."""
    parts = [
        *((path, a.files.get(path, ""), b.files.get(path, "")) for path in sorted({*a.files, *b.files})),
        ("Prompt prefix", a.prompt_prefix, b.prompt_prefix),
        ("Settings", settings_text(a), settings_text(b)),
    ]
    return [
        (name, list(difflib.unified_diff(old.splitlines(), new.splitlines(), lineterm=""))[2:])
        for name, old, new in parts
        if old != new
    ]


def settings_text(setup: Setup) -> str:
    return "\n".join(f"{name} = {value}" for name, value in sorted(setup.settings.items()))


def _text(text: str, what: str) -> str:
    if len(text) > LONGEST_TEXT or "\0" in text:
        raise InputError(f"{what} must be text of at most {LONGEST_TEXT:,} characters.")
    return text.replace("\r\n", "\n")


def _setting(line: str) -> tuple[str, str]:
    name, _, value = line.partition("=")
    name, value = re.sub(r"[\s-]+", "_", name.strip()).lower(), value.strip()
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,60}", name) or not (0 < len(value) <= 500 and value.isprintable()):
        raise InputError(
            f"Write a setting as name = value, such as {REASONING_EFFORT} = high, not {line[:60]!r}."
        )
    return name, value
