"""A private Docker engine, PostgreSQL and Redis, which a drill may kill and start again."""

import glob
import os
import shutil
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
        self.process.wait(120)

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


def start_engine(folder: Path, image: str) -> tuple[Process, str]:
    """An engine that leaves the host's networking alone, holding `image` from the usual engine."""
    host = f"unix://{folder}/docker.sock"
    places = [f"--{name}={folder / name}" for name in ("data-root", "exec-root", "pidfile")]
    apart = ["--containerd-namespace=drill", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
    command = ["dockerd", "--host", host, *places, *apart, "--bridge=none"]
    engine = Process(command, folder / "docker.log", ["docker", "--host", host, "version"])
    with subprocess.Popen(["docker", "save", image], stdout=subprocess.PIPE) as save:
        subprocess.run(["docker", "--host", host, "load"], stdin=save.stdout, check=True, capture_output=True)
    return engine, host


def start_postgres(folder: Path) -> tuple[Process, str]:
    programs = Path(
        max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=shutil.which("initdb") or "")
    ).parent
    data, port = folder / "postgres", free_port()
    data.mkdir()
    options: dict[str, Any] = {"cwd": "/"}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        folder.chmod(0o755)
        shutil.chown(data, "postgres")
        options["user"] = "postgres"
    subprocess.run(
        [programs / "initdb", "-Atrust", "-Upostgres", "-EUTF8", data],
        check=True,
        capture_output=True,
        **options,
    )
    command = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", data]
    probe = [programs / "pg_isready", "-h", "127.0.0.1", "-p", port]
    return Process(
        command, folder / "postgres.log", probe, **options
    ), f"postgres://postgres@127.0.0.1:{port}/postgres"


def start_redis(folder: Path) -> tuple[Process, str]:
    """It saves nothing, so it always starts empty."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
    return Process(
        command, folder / "redis.log", ["redis-cli", "-p", port, "ping"]
    ), f"redis://127.0.0.1:{port}/0"
