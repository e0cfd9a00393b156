"""Recognises an input's format and reads it."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from evaluations.errors import InputError
from evaluations.formats import PREDICTION_FORMATS, TASK_FORMATS
from evaluations.formats.files import downloads
from evaluations.formats.files.archives import is_litter
from evaluations.formats.files.rows import OBJECT_KEY, ROW_SUFFIXES, suffix_of
from evaluations.formats.sources import Source, open_source
from evaluations.records import Prediction, ReadOptions, ScoreRecord, TaskRecord
from evaluations.registry import Registry

NO_OPTIONS = ReadOptions()
FOLDER_DEPTH = 3


@dataclass(frozen=True)
class Kind:
    noun: str
    formats: Registry[ModuleType]
    command: str
    expected: str


TASKS = Kind(
    "tasks",
    TASK_FORMATS,
    "import",
    "LiveSWEBench rows have repo_name, task_num, commit, prompt, gold_patch and test_patch; SWE-bench rows "
    "have instance_id, repo, base_commit, problem_statement, patch and test_patch; scores have Task, Tool "
    "and Score.",
)
PREDICTIONS = Kind(
    "predictions",
    PREDICTION_FORMATS,
    "grade",
    "SWE-bench rows have instance_id and model_patch; LiveSWEBench rows have repo_name, task_num and patch; "
    "a single patch or a solution folder needs --task.",
)


def read_tasks(location: str | Path, options: ReadOptions = NO_OPTIONS) -> Iterator[TaskRecord | ScoreRecord]:
    """Read a path. A string that names no path may also be a URL or a hub dataset."""
    if isinstance(location, Path) or not _is_remote(location):
        yield from _read_path(Path(location).expanduser(), TASKS, options)
        return
    with tempfile.TemporaryDirectory(prefix="goldrun-download-") as folder:
        if downloads.is_url(location):
            paths = [downloads.download_url(location, Path(folder))]
        else:
            paths = downloads.download_dataset(location, Path(folder))
        for path in paths:
            yield from _read_path(path, TASKS, options)


def read_predictions(path: str | Path, options: ReadOptions = NO_OPTIONS) -> Iterator[Prediction]:
    return _read_path(Path(path).expanduser(), PREDICTIONS, options)


def holds_predictions(path: Path, options: ReadOptions = NO_OPTIONS) -> bool:
    """Tells predictions from tasks, for a form that takes both."""
    with open_source(path) as source:
        return not _recognise(source, TASKS) and bool(_recognise(source, PREDICTIONS, options))


def drafted_config(path: Path) -> str | None:
    """The recipes of a LiveSWEBench checkout, if the archive holds one."""
    from evaluations.recipes.drafting import draft_config

    with open_source(path) as source:
        found = (each for each in source.walk(FOLDER_DEPTH) if each.match("liveswebench/util/repo.py"))
        return next((draft_config(each.parent) for each in found), None)


def _is_remote(location: str) -> bool:
    if downloads.is_url(location) or location.startswith(downloads.HUB_PREFIX):
        return True
    return downloads.is_hub_name(location)


def _read_path(path: Path, kind: Kind, options: ReadOptions) -> Iterator[Any]:
    with open_source(path) as source:
        parts = _recognise(source, kind, options)
        if not parts:
            raise _unrecognised(source, kind)
        empty = True
        for part, reader in parts:
            for record in reader.read(part, options):
                empty = False
                yield record
        if empty:
            raise InputError(f"{source.name} holds no {kind.noun}{_narrowed(options)}.")


def _narrowed(options: ReadOptions) -> str:
    chosen = [value for value in (options.task, options.task_type, options.tool_name) if value]
    return f" for {', '.join(chosen)}" if chosen else ""


def _reader_of(source: Source, kind: Kind, options: ReadOptions) -> ModuleType | None:
    for reader in kind.formats.values():
        # Almost anything could be a patch or a solution, so those formats wait to be given a task.
        if (options.task or not getattr(reader, "NEEDS_TASK", False)) and reader.recognises(source):
            return reader
    return None


def _recognise(
    source: Source, kind: Kind, options: ReadOptions = NO_OPTIONS
) -> list[tuple[Source, ModuleType]]:
    """The source with its format, or else the data files in it with theirs."""
    if reader := _reader_of(source, kind, options):
        return [(source, reader)]
    if not source.is_folder:
        return []
    inside = [path for path in source.path.iterdir() if not is_litter(path.name)]
    if len(inside) == 1 and not inside[0].is_symlink():
        return _recognise(source.child(inside[0]), kind, options)
    parts = []
    broken = None
    for path in source.walk(FOLDER_DEPTH):
        if suffix_of(path.name) in ROW_SUFFIXES:
            part = source.child(path)
            if reader := _reader_of(part, kind, NO_OPTIONS):
                parts.append((part, reader))
            elif suffix_of(path.name) != ".json" and path.stat().st_size:
                broken = broken or part.problem
    if broken:  # Going on would drop its rows in silence.
        raise broken
    return parts


def _unrecognised(source: Source, kind: Kind) -> InputError:
    other = PREDICTIONS if kind is TASKS else TASKS
    if _recognise(source, other):
        return InputError(
            f"{source.name} holds {other.noun}, not {kind.noun}. Give it to `goldrun {other.command}`."
        )
    if source.first_row is not None:
        fields = ", ".join(key for key in source.first_row if key != OBJECT_KEY)[:300] or "no field"
        return InputError(
            f"{source.name} is in no known format of {kind.noun}: its first row has {fields}. {kind.expected}"
        )
    if source.problem and (kind is TASKS or suffix_of(source.path.name) in ROW_SUFFIXES):
        return source.problem
    if not source.is_folder and not source.problem:
        return InputError(f"{source.name} has no rows.")
    return InputError(f"{source.name} holds no {kind.noun} in a known format. {kind.expected}")
