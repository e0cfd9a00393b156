"""A file or folder that the user gave, before its format is known."""

import os
import re
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.files.archives import is_archive, is_litter, unpack
from evaluations.formats.files.fields import spelling
from evaluations.formats.files.rows import Rows, read_rows, unreadable
from evaluations.limits import check_size
from evaluations.trees.files import File, Files

EXTENSIONS = re.compile(
    r"(\.(jsonl?|ndjson|parquet|[ct]sv|xlsx|gz|bz2|xz|zip|tar|tgz|patch|diff|txt))+$", re.I
)


class Source:
    def __init__(self, path: Path, name: str = "") -> None:
        self.path = path
        self.name = name or Path(os.path.abspath(path)).name  # For messages.
        self.problem: InputError | None = None  # Why `first_row` is None, once that has been asked for.

    @property
    def stem(self) -> str:
        """The name without its extensions. Other dots stay: "HumanEvalPlus-v0.1.9"."""
        return EXTENSIONS.sub("", self.name.rpartition("/")[2])

    @property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @cached_property
    def first_row(self) -> dict[str, Any] | None:
        if self.is_folder:
            return None
        try:
            return next((row for _, row in self.rows()), None)
        except InputError as error:
            self.problem = error
            return None

    def rows(self) -> Rows:
        return read_rows(self.path, self.name)

    def child(self, path: Path) -> "Source":
        return Source(path, f"{self.name}/{path.relative_to(self.path).as_posix()}")

    def walk(self, depth: int) -> Iterator[Path]:
        """The files at most `depth` folders down, in natural order, without hidden ones."""
        return _walk(self.path, depth) if self.is_folder else iter(())


def has_fields(source: Source, *names: str) -> bool:
    return {spelling(name) for name in names} <= {spelling(key) for key in source.first_row or {}}


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    try:
        paths = sorted(folder.iterdir(), key=lambda path: _natural(path.name))
    except OSError as error:
        raise unreadable(str(folder), error) from error
    for path in paths:
        if path.name.startswith(".") or is_litter(path.name):
            continue
        if path.is_file():
            yield path
        elif depth and path.is_dir():
            yield from _walk(path, depth - 1)


def _natural(name: str) -> list[Any]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


@contextmanager
def open_source(path: Path, name: str = "") -> Iterator[Source]:
    """An archive becomes a folder, which lasts as long as the block."""
    source = Source(path, name)
    try:
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"There is no file or folder {path}.")
        packed = is_archive(path)
    except OSError as error:
        raise unreadable(source.name, error) from error
    if not packed:
        yield source
        return
    with tempfile.TemporaryDirectory(prefix="goldrun-unpacked-") as temporary:
        folder = Path(temporary, source.stem.strip(".") or "archive")
        folder.mkdir()
        unpack(path, folder, source.name)
        inside = list(folder.iterdir())
        # Compressing a folder wraps it in its own name. Any other lone folder may be a real "src".
        if len(inside) == 1 and inside[0].is_dir() and inside[0].name == folder.name:
            folder = inside[0]
        yield Source(folder, source.name)


def read_folder(path: Path, skip: Callable[[Path], bool] = lambda path: False) -> Files:
    """Every file below a folder, by its relative path. Links are not followed and `.git` is left out."""
    files: Files = {}
    size = 0
    pending = [path]
    try:
        while pending:
            for child in pending.pop().iterdir():
                if child.name.lower() == ".git" or is_litter(child.name) or skip(child):
                    continue
                status = child.lstat()
                relative = child.relative_to(path).as_posix()
                if stat.S_ISDIR(status.st_mode):
                    pending.append(child)
                elif stat.S_ISLNK(status.st_mode):
                    files[relative] = File(os.fsencode(os.readlink(child)), 0o120000)
                elif stat.S_ISREG(status.st_mode):
                    size += status.st_size
                    check_size(f"The folder {path.name}", size, "dataset_mb")
                    mode = 0o100755 if status.st_mode & stat.S_IXUSR else 0o100644
                    files[relative] = File(child.read_bytes(), mode)
    except OSError as error:
        raise unreadable(str(error.filename or path), error) from error
    return dict(sorted(files.items()))
