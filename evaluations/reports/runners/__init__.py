"""Line-by-line output: one module per runner."""

import re
from collections.abc import Iterator
from typing import Protocol

from evaluations.registry import Registry
from evaluations.reports.lines import Lines
from evaluations.reports.report import Session


class Runner(Protocol):
    NAME: str
    SIGN: re.Pattern[str]  # Found somewhere in its output. It starts with "\n", which is quick to search for.

    def read(self, lines: Lines) -> Iterator[Session]:
        """Go through the whole log, other runners' output included, and give each start of this one."""


RUNNERS: Registry[Runner] = Registry(
    pytest="evaluations.reports.runners.pytest",
    unittest="evaluations.reports.runners.unittest",
    sympy="evaluations.reports.runners.sympy",
    jest="evaluations.reports.runners.jest",
    vitest="evaluations.reports.runners.vitest",
    mocha="evaluations.reports.runners.mocha",
    playwright="evaluations.reports.runners.playwright",
    gradle="evaluations.reports.runners.gradle",
    maven="evaluations.reports.runners.maven",
    ctest="evaluations.reports.runners.ctest",
    doctest="evaluations.reports.runners.doctest",
    googletest="evaluations.reports.runners.googletest",
    python_doctest="evaluations.reports.runners.python_doctest",
    go="evaluations.reports.runners.go",
    go_json="evaluations.reports.runners.go_json",
    cargo="evaluations.reports.runners.cargo",
    tap="evaluations.reports.runners.tap",
)
