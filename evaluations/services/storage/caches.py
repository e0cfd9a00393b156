"""The folders in which a host caches git objects, and the lock that keeps pruning away from an import."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings


def mirrors_folder() -> Path:
    return settings.GOLDRUN_HOME / "mirrors"


def repositories_folder() -> Path:
    return settings.GOLDRUN_HOME / "repositories"


@contextmanager
def filling() -> Iterator[None]:
    """Held while objects are cached that the database does not name yet. Any number may hold it."""
    with (settings.GOLDRUN_HOME / "caches.lock").open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


@contextmanager
def unless_filling() -> Iterator[bool]:
    """Whether no import is under way on this host. If none is, none begins until the block ends."""
    with (settings.GOLDRUN_HOME / "caches.lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            alone = False
        else:
            alone = True
        yield alone


def remove_folder(folder: Path) -> int:
    """Returns the bytes freed. The name goes first, so that nobody reads a cache that is half gone."""
    freed = 0
    with suppress(FileNotFoundError):
        gone = folder if folder.suffix == ".gone" else folder.rename(f"{folder}.{folder.stat().st_ino}.gone")
        freed = sum(path.lstat().st_size for path in gone.rglob("*") if not path.is_dir())
        shutil.rmtree(gone)
    return freed
