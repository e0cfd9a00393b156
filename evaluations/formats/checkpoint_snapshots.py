"""A tool's work along a chain: a folder with the whole tree at each checkpoint, in `checkpoint_N/`."""

from collections.abc import Iterator
from pathlib import Path

from evaluations.errors import InputError
from evaluations.formats.files.archives import is_litter
from evaluations.formats.problem_folders import CHECKPOINT_NAME, is_left_out
from evaluations.formats.sources import Source, read_folder
from evaluations.records import Prediction, ReadOptions
from evaluations.task_types.iterative import ITERATIVE_NAME


def recognises(source: Source) -> bool:
    return source.is_folder and bool(_snapshots(source.path))


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    if not options.task or not options.tool_name:
        raise InputError(
            f"{source.name} holds checkpoints. Say which chain they answer and which tool wrote them, "
            "with --task PROBLEM/LANGUAGE and --tool_name."
        )
    chain, only = options.task.strip("/"), None
    if chain.rpartition("/")[2].isdecimal():
        chain, _, last = chain.rpartition("/")
        only = int(last)
    for number, folder in _snapshots(source.path):
        if only in (None, number):
            yield Prediction(
                origin=source.child(folder).name,
                task=f"{chain}/{number}",
                tool=options.tool_name,
                task_type=ITERATIVE_NAME,
                files=read_folder(folder, skip=is_left_out),
                sample=0,
            )


def _snapshots(path: Path) -> list[tuple[int, Path]]:
    """Those in the folder, or in the one folder that a zip wraps them in."""
    inside = [child for child in path.iterdir() if not is_litter(child.name)]
    folders = [child for child in inside if child.is_dir() and not child.is_symlink()]
    found = [(int(name[1]), folder) for folder in folders if (name := CHECKPOINT_NAME.fullmatch(folder.name))]
    if not found and len(inside) == len(folders) == 1:
        return _snapshots(folders[0])
    return sorted(found)
