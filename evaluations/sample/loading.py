"""The sample benchmark, as the records that a reader would give."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from evaluations.records import Prediction, TaskRecord
from evaluations.registry import Registry
from evaluations.sample.issue import Issue

FOLDER = Path(__file__).parent
SAMPLE_TOOLS = ("sample-careful", "sample-quick", "sample-sloppy")
SAMPLE_CONFIG = """\
[repos.tally]
install = []
test = "python3 -m unittest -v"
timeout_seconds = 120
"""

# Samples of other task types. Each module has `tasks()` and `predictions()`.
MORE_SAMPLES: Registry[ModuleType] = Registry(
    function="evaluations.sample.function",
    iterative="evaluations.sample.iterative",
)


def issues() -> list[Issue]:
    library = tomllib.loads((FOLDER / "library.toml").read_text("utf-8"))
    paths = sorted((FOLDER / "issues").glob("*.toml"), key=lambda path: int(path.stem))
    return [Issue(int(path.stem), tomllib.loads(path.read_text("utf-8")), library) for path in paths]


def sample_tasks() -> Iterator[TaskRecord]:
    for issue in issues():
        yield from issue.tasks()
    for module in MORE_SAMPLES.values():
        yield from module.tasks()


def sample_predictions() -> Iterator[Prediction]:
    for issue in issues():
        yield from issue.predictions()
    for module in MORE_SAMPLES.values():
        yield from module.predictions()
