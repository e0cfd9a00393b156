"""Tells whose a sandbox is, and whether that process still lives."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

from filelock import FileLock, Timeout

from evaluations.errors import Stopped

KEEP_SECONDS = 24 * 60 * 60


class Owner:
    """Holds a file lock while its process lives. Unlike a pid, that means the same in every container."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "owners"
        self._folder.mkdir(parents=True, exist_ok=True)
        self.process = secrets.token_hex(4)
        with FileLock(folder / "owners.lock"):
            identity = folder / "id"
            if not identity.exists() or not identity.read_text():
                identity.write_text(secrets.token_hex(4))
            self.home = identity.read_text()
            self._held = os.open(self._folder / self.process, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._held, fcntl.LOCK_EX)

    def is_alive(self, process: str) -> bool:
        try:
            with (self._folder / process).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def forget_dead(self) -> None:
        with FileLock(self._folder.with_name("owners.lock")):
            for path in self._folder.iterdir():
                if not self.is_alive(path.name):
                    path.unlink(missing_ok=True)


@contextmanager
def host_lock(folder: Path, name: str, stop: Event) -> Iterator[None]:
    """Excludes workers that share the data folder or the host's /tmp. Containers may share only the first."""
    with ExitStack() as held:
        for place in (Path(f"/tmp/goldrun-locks-{os.getuid()}"), folder / "locks"):
            place.mkdir(mode=0o700, exist_ok=True)
            lock = FileLock(place / name)
            while not lock.is_locked:
                if stop.is_set():
                    raise Stopped
                with suppress(Timeout):
                    held.enter_context(lock.acquire(timeout=0.25, poll_interval=0.02))
        yield
