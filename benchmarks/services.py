"""Child processes that a benchmark or a drill may stop, kill and start again."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

GOLDRUN = [sys.executable, "-m", "webapp"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition: Callable[[], object], what: str, seconds: float = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"Gave up waiting for {what}.")
        time.sleep(0.2)


class Process:
    """A child process that is ready once `probe` exits with 0."""

    def __init__(
        self, command: Sequence[object], log: Path, probe: Sequence[object] = (), **options: Any
    ) -> None:
        self.command, self.probe = [str(part) for part in command], [str(part) for part in probe]
        self.log, self.options = log, options
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        try:
            wait_until(self._is_ready, self.command[0])
        except BaseException:
            self.stop()
            raise

    def _is_ready(self) -> bool:
        return not self.probe or subprocess.run(self.probe, capture_output=True).returncode == 0

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        try:
            self.process.wait(120)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise

    def restart(self, how: signal.Signals, meanwhile: Callable[[], object] = lambda: None) -> None:
        self.stop(how)
        meanwhile()
        self.start()

    def freeze(self, meanwhile: Callable[[], object]) -> None:
        self.process.send_signal(signal.SIGSTOP)
        try:
            meanwhile()
        finally:
            self.process.send_signal(signal.SIGCONT)


def start_redis(folder: Path) -> tuple[Process, str]:
    """It saves nothing, so it always starts empty."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    return Process(
        command, folder / "redis.log", ["redis-cli", "-p", port, "ping"]
    ), f"redis://127.0.0.1:{port}/0"
