"""A folder that holds the whole solution tree of the task that the user names."""

from collections.abc import Iterator
from pathlib import Path

from evaluations.errors import InputError
from evaluations.formats.files.rows import ROW_SUFFIXES, suffix_of
from evaluations.formats.sources import Source, read_folder
from evaluations.records import Prediction, ReadOptions

NEEDS_TASK = True
CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}


def recognises(source: Source) -> bool:
    """Any folder, unless it holds data files alone: those are predictions."""
    suffixes = {suffix_of(path.name) for path in source.walk(depth=1)}
    return source.is_folder and not (suffixes and suffixes <= set(ROW_SUFFIXES))


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    def is_installed(path: Path) -> bool:
        return (
            path.name in CACHES
            or path == source.path / "node_modules"
            or (path.parent == source.path and (path / "pyvenv.cfg").is_file())
        )

    if not options.tool_name:
        raise InputError(f"Say which tool wrote {source.name}, with --tool_name.")
    yield Prediction(
        origin=source.name,
        task=options.task,
        tool=options.tool_name,
        task_type=options.task_type,
        files=read_folder(source.path, skip=is_installed),
        alone=True,
    )
