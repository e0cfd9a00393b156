"""One patch, for the task that the user names."""

from collections.abc import Iterator

from evaluations.errors import InputError
from evaluations.formats.files.rows import ROW_SUFFIXES, read_bytes, suffix_of
from evaluations.formats.liveswebench_results import parse_patch_name
from evaluations.formats.sources import Source
from evaluations.records import Prediction, ReadOptions

NEEDS_TASK = True


def recognises(source: Source) -> bool:
    return not source.is_folder and suffix_of(source.path.name) not in ROW_SUFFIXES


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    named = parse_patch_name(source.path.name)
    tool = options.tool_name or (named.tool if named else "")
    if not tool:
        raise InputError(f"Say which tool wrote {source.name}, with --tool_name.")
    yield Prediction(
        origin=source.name,
        task=options.task,
        tool=tool,
        task_type=options.task_type or (named.task_type if named else ""),
        patch=read_bytes(source.path, source.name, "patch_mb"),
        alone=True,
    )
