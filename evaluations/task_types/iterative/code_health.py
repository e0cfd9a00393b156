"""Erosion and verbosity of a checkpoint's code, as SlopCodeBench's own `scb-check` measures them."""

import json
from dataclasses import replace
from typing import TypedDict

from evaluations.limits import MB
from evaluations.sandbox import Command, SandboxSpec
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.iterative.languages import LANGUAGES
from evaluations.trees.mirror import EMPTY_TREE

VERSION = "0.2.0"  # Other versions have other formulas.
UNSUPPORTED = ("java",)
SECONDS = 300
# An image with an older Python gets a snapshot without it, so that the install is not tried for every run.
INSTALL = (
    "if python3 -c 'import sys; sys.exit(sys.version_info < (3, 12))'; then "
    f"python3 -m pip install scb-check=={VERSION}; else echo 'scb-check needs Python 3.12.'; fi"
)
# Its warnings go to the log. Its report goes to a file, so that they cannot garble it.
CHECK = 'scb-check check . --report --include-all > "$REPORT"'


class HealthMetrics(TypedDict, total=False):
    """Each is a share from 0 to 1, where lower is better. One that could not be taken is left out."""

    erosion: float
    verbosity: float
    scb_check: str  # Its version.


def measure_health(context: RunContext, content: Content, solution_tree: str) -> HealthMetrics:
    """In a sandbox that holds the source files alone, and so no settings that could exclude any."""
    language, mirror = LANGUAGES[content.data["language"]], context.mirror
    sources = {
        path: entry
        for path, entry in mirror.entries(solution_tree).items()
        if path.endswith(language.endings) and not {"node_modules", "site-packages"} & set(path.split("/"))
    }
    if not sources or not content.data.get("entry") or language.name in UNSUPPORTED:
        return {}
    recipe = replace(content.recipe, install=[INSTALL], services=[], server=None)
    with context.sandbox(SandboxSpec(recipe, EMPTY_TREE), mirror.edit(EMPTY_TREE, sources)) as sandbox:
        path = f"{sandbox.scratch}/scb-check.json"
        ended = context.run(sandbox, "Erosion and verbosity", Command(CHECK, SECONDS, env={"REPORT": path}))
        if ended.limit or ended.code not in (0, 1):  # 1 only says that it found something.
            return {}
        return read_report(b"".join(report.read() for _, report in sandbox.get([path], MB)))


def read_report(text: bytes) -> HealthMetrics:
    try:
        report = json.loads(text)
        if not report["total_loc"]:  # It gives code that it could not read the best score.
            return {}
        return {
            "erosion": float(report["erosion"]),
            "verbosity": float(report["verbosity"]),
            "scb_check": VERSION,
        }
    except (ValueError, KeyError, TypeError):
        return {}
