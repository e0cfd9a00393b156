"""Plain processes in a private folder, with a scrubbed environment and deadlines. It isolates nothing."""

import os
import select
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote
from tempfile import NamedTemporaryFile, TemporaryFile
from threading import Event, Thread
from typing import IO

from evaluations.configuration import variable
from evaluations.errors import PlatformError, Stopped
from evaluations.sandbox import Command, Exit, SandboxSpec, Sink
from workers.sandboxes.shell import ShellSandbox, encode, output_allowance_bytes
from workers.sandboxes.snapshots.install_settings import CA_VARIABLES, ca_bundle, public_variables
from workers.sandboxes.time_limit import TimeLimit

CHUNK_BYTES = 1 << 16
STOP_CHECK_SECONDS = 0.1
KILLED = 128 + signal.SIGKILL
PARTS = ("workspace", "scratch", "state", "home", "tmp")


class LocalSandbox(ShellSandbox):
    isolated = False

    def __init__(self, root: Path, spec: SandboxSpec, discard: Callable[[], object]) -> None:
        self.root, self._spec, self._discard = root, spec, discard
        for part in PARTS:
            (root / part).mkdir(exist_ok=True)
        self.folder, self.scratch, self.state = (str(root / part) for part in PARTS[:3])
        self.root_path = str(root)
        self._shell = shutil.which("bash") or "/bin/sh"
        self._env = {
            "PATH": f"{root}/venv/bin{os.pathsep}{variable('PATH') or os.defpath}",
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "VIRTUAL_ENV": str(root / "venv"),
            "LANG": "C.UTF-8",
            **_toolchains(),
        }
        if spec.network:
            self._env |= public_variables()
            if bundle := ca_bundle():
                (root / "tmp" / "ca.pem").write_bytes(bundle)
                self._env |= dict.fromkeys(CA_VARIABLES, str(root / "tmp" / "ca.pem"))
        # Every command joins this process's group, which it ends when the worker dies and its stdin closes.
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' INT TERM HUP; read -r line; kill -9 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            process_group=0,
        )

    def __str__(self) -> str:
        return f"cd {quote(self.folder)} && . ../venv/bin/activate"

    def call(self, script: str, output: Sink, stdin: IO[bytes] | None = None) -> int:
        with NamedTemporaryFile() as file:
            file.write(encode(script))
            file.flush()
            return self._run(
                ["/bin/sh", file.name], self._env, stdin, output, subprocess.DEVNULL, lambda: ""
            )[0]

    def exec(self, command: Command, output: Sink, stop: Event | None = None) -> Exit:
        allowed = TimeLimit(command.timeout_seconds)
        room = float("inf") if self._spec.live else output_allowance_bytes()

        def count(chunk: bytes) -> None:
            nonlocal room
            room -= len(chunk)
            output(chunk)

        def limit() -> str:
            if stop and stop.is_set():
                raise Stopped
            return "time" if allowed.is_passed() else "output" if room < 0 else ""

        env = {**self._env, **self._spec.recipe.env, **command.env}
        with TemporaryFile() as stdin:
            stdin.write(command.stdin)
            enter = f'cd {quote(os.path.join(self.folder, command.cwd))} && exec "$0" -c "$1"'
            arguments = ["/bin/sh", "-c", enter, self._shell, command.script]
            code, passed = self._run(arguments, env, stdin, count, subprocess.STDOUT, limit)
        return Exit(code, allowed.used, passed)

    def close(self) -> None:
        discard, self._discard = self._discard, lambda: None
        self.end_processes()
        discard()

    def end_processes(self) -> None:
        self.spent = True
        if self._leader.returncode is None:
            # The leader is reaped only afterwards, so its id cannot have passed to another process.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._leader.pid, signal.SIGKILL)
            self._leader.communicate()

    def _run(
        self,
        arguments: list[str],
        env: Mapping[str, str],
        stdin: IO[bytes] | None,
        output: Sink,
        stderr: int,
        limit: Callable[[], str],
    ) -> tuple[int, str]:
        if self.spent:
            raise PlatformError("The sandbox has ended.")
        if stdin is not None:
            stdin = _as_file(stdin)
        try:
            process = subprocess.Popen(
                arguments,
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env=env,
                cwd=self.root,
                umask=0o022,
                process_group=self._leader.pid,
            )
        except OSError as error:
            raise PlatformError(f"The local sandbox could not start a process: {error}") from error
        finally:
            if stdin is not None:
                stdin.close()
        assert process.stdout
        pipe = process.stdout.fileno()
        ended, signal_end = os.pipe()

        def await_end() -> None:
            process.wait()
            os.close(signal_end)

        Thread(target=await_end, daemon=True).start()
        poller = select.poll()
        poller.register(pipe, select.POLLIN)
        poller.register(ended, select.POLLIN)
        try:
            # A background process may write for ever. Past the end, read no more than a pipe can hold.
            last_reads = 16
            while not (passed := limit()):
                ready = dict(poller.poll(STOP_CHECK_SECONDS * 1000))
                if pipe in ready:
                    if chunk := os.read(pipe, CHUNK_BYTES):
                        output(chunk)
                    else:
                        poller.unregister(pipe)
                last_reads -= ended in ready
                if ended in ready and (pipe not in ready or not last_reads):
                    code = process.wait()
                    return code if code >= 0 else 128 - code, ""
            process.kill()
            self.end_processes()
            return KILLED, passed
        except BaseException:
            process.kill()
            self.end_processes()
            raise
        finally:
            os.close(ended)
            Thread(target=_drain, args=(process.stdout,), daemon=True).start()


def _as_file(stream: IO[bytes]) -> IO[bytes]:
    file = TemporaryFile()  # noqa: SIM115
    stream.seek(0)
    shutil.copyfileobj(stream, file)
    file.seek(0)
    return file


def _drain(pipe: IO[bytes]) -> None:
    """Keeps background processes from blocking on their output, or dying of it."""
    with pipe:
        while pipe.read(CHUNK_BYTES):
            pass


def _toolchains() -> dict[str, str]:
    """Version managers on PATH look for their toolchains below the real home, not the sandbox's."""
    usual = {"RUSTUP_HOME": ".rustup", "PYENV_ROOT": ".pyenv", "JAVA_HOME": None}
    found = {name: variable(name) or (place and str(Path.home() / place)) for name, place in usual.items()}
    return {name: path for name, path in found.items() if path and os.path.isdir(path)}
