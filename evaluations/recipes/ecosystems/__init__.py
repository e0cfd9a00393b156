"""Detecting recipes from manifests: one module per ecosystem."""

import re
from typing import Protocol

from evaluations.recipes.project import Detected, Project
from evaluations.registry import Registry


class Ecosystem(Protocol):
    EXTENSIONS: tuple[str, ...]  # Of its test files.
    COMMAND: re.Pattern[str]  # Recognises a test command that takes only its files.

    def detect(self, project: Project, test_files: list[str]) -> Detected | None:
        """None if the project is not of this kind. `test_files` have its extensions, and may be none."""


# Where the tests' file names do not decide, the first that recognises a project wins.
ECOSYSTEMS: Registry[Ecosystem] = Registry(
    cargo="evaluations.recipes.ecosystems.cargo",
    go="evaluations.recipes.ecosystems.go",
    maven="evaluations.recipes.ecosystems.maven",
    gradle="evaluations.recipes.ecosystems.gradle",
    python="evaluations.recipes.ecosystems.python",
    cmake="evaluations.recipes.ecosystems.cmake",
    node="evaluations.recipes.ecosystems.node",
)
