"""The drill's own Docker engines, PostgreSQL and Redis, each inside a network namespace.

The drill itself stays outside, and reaches them through their Unix sockets.
"""

import glob
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

from benchmarks.drill.network import Namespace
from benchmarks.services import Process, wait_until


class Engine(Process):
    def __init__(self, folder: Path, namespace: Namespace, stack: ExitStack) -> None:
        self.address = f"unix://{folder}/docker.sock"
        self._docker = ["docker", "--host", self.address]
        self._containerd_pid = folder / "exec-root" / "containerd" / "containerd.pid"
        places = [f"--{name}={folder / name}" for name in ("data-root", "exec-root", "pidfile")]
        apart = [f"--containerd-namespace={namespace.name}", "--bridge=none"]
        apart += ["--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        command = namespace.inside("dockerd", "--host", self.address, *places, *apart)
        stack.callback(_unmount_below, folder)
        super().__init__(command, folder / "docker.log", [*self._docker, "version"])
        stack.callback(self._close)

    def start(self) -> None:
        """A killed engine's containerd dies with it, but looks alive to the next until it has been reaped."""
        if self._containerd_pid.exists():
            process = Path("/proc", self._containerd_pid.read_text().strip())
            wait_until(lambda: not process.exists(), "containerd to end")
        super().start()

    def copy_image(self, image: str) -> None:
        """From the usual engine."""
        with subprocess.Popen(["docker", "save", image], stdout=subprocess.PIPE) as save:
            subprocess.run([*self._docker, "load"], stdin=save.stdout, check=True, capture_output=True)

    def containers(self) -> int:
        return len(subprocess.check_output([*self._docker, "ps", "-aq"]).split())

    def _close(self) -> None:
        if self.process.poll() is not None:  # Only an engine can end the containers that a killed one left.
            self.start()
        self.stop()


def _unmount_below(folder: Path) -> None:
    mounted = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
    for path in sorted(mounted, reverse=True):
        if Path(path).is_relative_to(folder):
            subprocess.run(["umount", "--lazy", path])


class Postgres(Process):
    """It counts each user's statements, and trusts whoever can reach it."""

    def __init__(self, folder: Path, namespace: Namespace, stack: ExitStack) -> None:
        newest = max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=shutil.which("initdb") or "")
        programs, data = Path(newest).parent, folder / "postgres"
        self.socket_url = f"host={data} user=postgres"
        data.mkdir()
        shutil.chown(data, "postgres")
        as_owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--init-groups"]
        initialise = [*as_owner, programs / "initdb", "-Atrust", "-Upostgres", "-EUTF8", "--no-sync", data]
        subprocess.run(initialise, check=True, capture_output=True, cwd="/")
        (data / "pg_hba.conf").write_text("local all all trust\nhost all all all trust\n")
        options = ["-D", data, "-k", data, "-h", "0.0.0.0", "--shared_preload_libraries=pg_stat_statements"]
        command = namespace.inside(*as_owner, programs / "postgres", *options)
        super().__init__(command, folder / "postgres.log", [programs / "pg_isready", "-h", data], cwd="/")
        stack.callback(self.stop, signal.SIGINT)

    def processor_seconds(self) -> float:
        """Of all its processes, those that have ended included."""
        pid = self.process.pid
        ended = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]
        living = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return sum(map(int, ended)) / os.sysconf("SC_CLK_TCK") + sum(map(_processor_seconds, living))


def _processor_seconds(pid: object) -> float:
    try:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
    except (FileNotFoundError, ProcessLookupError):
        return 0


class Redis(Process):
    """It saves nothing, so it always starts empty."""

    def __init__(self, folder: Path, namespace: Namespace, stack: ExitStack) -> None:
        self.socket = folder / "redis.sock"
        options = ["--unixsocket", self.socket, "--protected-mode", "no", "--save", "", "--dir", folder]
        command = namespace.inside("redis-server", *options)
        super().__init__(command, folder / "redis.log", ["redis-cli", "-s", self.socket, "ping"])
        stack.callback(self.stop)
