"""Measures the free space on the engine's disk, wherever that is."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import Any

from evaluations.configuration import configured
from evaluations.errors import PlatformError, RecipeError
from workers.sandboxes.docker.engine import engine_call
from workers.sandboxes.shell import ShellSandbox

RETRY_SECONDS = 10


class EngineDisk:
    """Under Docker Desktop and Colima it is in a virtual machine, and behind TCP on another host.

    There one idle container is kept to ask. It runs nobody's code, so its answer can be trusted.
    """

    def __init__(self, api: Any, start_probe: Callable[[], ShellSandbox | None]) -> None:
        self._api, self._start_probe = api, start_probe
        self._probe: ShellSandbox | None = None
        self._next_try = 0.0
        self._lock = Lock()

    def free_bytes(self) -> int | None:
        if self._path:
            with suppress(OSError):
                return shutil.disk_usage(self._path).free
        with self._lock:
            if not self._probe and time.monotonic() < self._next_try:
                return None
            try:
                self._probe = self._probe or self._start_probe()
                if self._probe:
                    return 1024 * int(self._probe.check("measure its disk", "df -Pk /").split()[-3])
            except (PlatformError, RecipeError, ValueError, IndexError):
                self._drop_probe()
            self._next_try = time.monotonic() + RETRY_SECONDS
            return None

    def try_again(self) -> None:
        """An image has come, so there may now be one to start."""
        self._next_try = 0

    def close(self) -> None:
        with self._lock:
            self._drop_probe()

    def _drop_probe(self) -> None:
        probe, self._probe = self._probe, None
        if probe:
            probe.close()

    @cached_property
    def _path(self) -> str:
        """A path on that disk, if it is in view: on the engine's host, or from one of its containers."""
        if not (configured().docker_host or "unix:").startswith("unix:"):
            return ""
        with engine_call("describe itself"):
            info = self._api.info()
        if info.get("KernelVersion") != os.uname().release:
            return ""
        root = info.get("DockerRootDir", "")
        return "/" if os.path.exists("/.dockerenv") and not os.path.exists(root) else root
