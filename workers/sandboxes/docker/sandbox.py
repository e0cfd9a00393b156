"""One container.

Starting a process through the engine costs more than most of what Goldrun does there. So files move through
one shell that stays open, and each command goes to a process that was started ahead and waits for its script.
A command's exit code still comes from the engine. A resident command's process is kept for its next job.
"""

import posixpath
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from shlex import quote
from threading import Event, Lock, RLock, Thread
from typing import IO

from docker import APIClient

from evaluations.errors import PlatformError, Stopped
from evaluations.sandbox import Command, Exit, SandboxSpec, Sink
from workers.sandboxes.docker.engine import CALL_SECONDS, STDOUT, Stream, engine_call
from workers.sandboxes.docker.limits import READ_COUNTERS, Counters, DiskMeter
from workers.sandboxes.shell import ShellSandbox, encode, output_allowance_bytes, size_of
from workers.sandboxes.time_limit import TimeLimit

STOP_CHECK_SECONDS = 0.1
DISK_CHECK_SECONDS = 0.5
KILLED = 137
READY = b"ready\n"

# A script travels as one line, because `read` is the only way for a shell to take no more than is its own.
_READ_LINE = "nl='\n'; read -r line; echo ready; IFS= read -r line"
_CONTROL = f'{_READ_LINE}; while eval "$line"; IFS= read -r line; do :; done'
# Short of memory, the kernel is to end the command and not the shells.
_RUNNER = f'{{ echo 1000 > /proc/self/oom_score_adj; }} 2>/dev/null; {_READ_LINE} && eval "$line"'


@dataclass(frozen=True)
class _Process:
    exec_id: str
    stream: Stream


class DockerSandbox(ShellSandbox):
    isolated = True
    root_path = "/"
    scratch = "/tmp/goldrun-scratch"
    state = "/var/lib/goldrun"

    def __init__(
        self,
        api: APIClient,
        container_id: str,
        spec: SandboxSpec,
        later: Callable[[Callable[[], object]], None],
        discard: Callable[[], object],
    ) -> None:
        self.container_id = container_id
        self.env: dict[str, str] = {}
        self.lasting_env: dict[str, str] = {}  # What a snapshot made from it keeps.
        self._api, self._spec, self._later, self._discard = api, spec, later, discard
        self._control_lock, self._lock = RLock(), Lock()
        self._control: _Process | None = None
        self._waiting: list[_Process] = []
        self._residents: dict[str, _Process] = {}
        self._commands = self._expected_commands = 0
        self._counters = Counters()
        self._disk = DiskMeter(api, container_id, spec.recipe.disk_mb)
        self._closed = False

    def __str__(self) -> str:
        return f"docker exec -it -w {quote(self.folder)} {self.container_id[:12]} {self._shell}"

    def open(self, commands_ahead: int) -> None:
        """Look around, and start the processes that the first commands will use."""
        script = f"mkdir -p -m 1777 /tmp {self.scratch} && pwd && {{ command -v bash || command -v sh; }}"
        workdir, self._shell = self.check("start", script).decode().splitlines()[-2:]
        self.folder = self._spec.recipe.folder or workdir
        self._expected_commands = commands_ahead
        for _ in range(commands_ahead):
            self._start_ahead()

    def is_ready(self) -> bool:
        with suppress(PlatformError), engine_call("reach a container"):
            return not self.spent and self._control is not None and _is_waiting(self._control)
        return False

    def call(self, script: str, output: Sink, stdin: IO[bytes] | None = None) -> int:
        if self.spent:
            raise PlatformError("The sandbox has ended.")
        line = f"(eval {_one_line(script)})"
        if stdin:
            # Whatever the script leaves unread must not be taken for the next script.
            line = f"head -c {size_of(stdin)} | ({line}; code=$?; cat >/dev/null; exit $code)"
        else:
            line += " </dev/null"
        return self._ask(line, output, stdin)

    def _ask(self, line: str, output: Sink, stdin: IO[bytes] | None = None) -> int:
        marker = secrets.token_hex(8)
        with self._control_lock, engine_call("reach a container"):
            if not self._control or not _is_waiting(self._control):
                self._drop_control()
                self._control = self._spawn(_CONTROL, "0")
            try:
                stream = self._control.stream
                stream.send(encode(f"{line}; printf '{marker}%03d' $?\n"), stdin)
                return _read_reply(stream, marker.encode(), output)
            except BaseException:
                self._drop_control()
                raise

    def exec(self, command: Command, output: Sink, stop: Event | None = None) -> Exit:
        if self.spent:
            raise PlatformError("The sandbox has ended.")
        with engine_call("run a command"):
            resident = self._residents.pop(command.script, None)
            process = resident or self._take(command.user)
            allowed = TimeLimit(command.timeout_seconds)
            stays = False
            try:
                _send(process.stream, (b"" if resident else self._opening(command)) + command.stdin)
                limit = self._follow(process.stream, output, allowed, stop, command.resident)
                seconds = allowed.used
                stays = not (limit or process.stream.ended)
                code = KILLED if limit else 0 if stays else self._exit_code(process, allowed, stop)
                if code is None:
                    code, limit, seconds = KILLED, "time", allowed.used
                limit = limit or self._limit_met(failed=code != 0)
            except BaseException:
                self._kill()
                raise
            finally:
                if stays:
                    self._residents[command.script] = process
                else:
                    process.stream.close()
        if limit:
            self._kill()
        return Exit(code, seconds, limit)

    def close(self) -> None:
        with self._lock:
            self.spent = True
            waiting = [*self._waiting, *self._residents.values()]
            self._waiting, self._residents = [], {}
            closed, self._closed = self._closed, True
        for process in waiting:
            process.stream.close()
        self._drop_control()
        if not closed:
            self._discard()

    def _spawn(self, script: str, user: str) -> _Process:
        exec_id = self._api.exec_create(self.container_id, ["sh", "-c", script], stdin=True, user=user)["Id"]
        stream = Stream(self._api.exec_start(exec_id, socket=True))
        # The SDK may swallow output that comes with the engine's answer, so the process waits to be asked.
        said = b""
        deadline = time.monotonic() + CALL_SECONDS
        with suppress(ConnectionError):
            stream.send(b"\n")
        while not said.endswith(READY) and not stream.ended and time.monotonic() < deadline:
            said += b"".join(chunk for _, chunk in stream.receive(1))
        if not said.endswith(READY):
            stream.close()
            raise PlatformError(f"Docker could not start a process: {said.decode(errors='replace').strip()}")
        return _Process(exec_id, stream)

    def _drop_control(self) -> None:
        control, self._control = self._control, None
        if control:
            control.stream.close()

    def _start_ahead(self) -> None:
        with suppress(PlatformError), engine_call("start a process"):
            process = self._spawn(_RUNNER, "")
            with self._lock:
                if not self._closed:
                    self._waiting.append(process)
                    return
            process.stream.close()

    def _take(self, user: str) -> _Process:
        process = None
        with self._lock:
            self._commands += 1
            while not user and self._waiting and not process:
                process = self._waiting.pop()
                if not _is_waiting(process):
                    process.stream.close()
                    process = None
            busier_than_expected = not user and not self._waiting and self._commands > self._expected_commands
        process = process or self._spawn(_RUNNER, user)
        if busier_than_expected:
            self._later(self._start_ahead)
        return process

    def _opening(self, command: Command) -> bytes:
        """The line that turns a waiting process into the command."""
        env: Mapping[str, str] = {**self.env, **self._spec.recipe.env, **command.env}
        words = [
            "env",
            *(f"{name}={value}" for name, value in env.items()),
            self._shell,
            "-c",
            command.script,
        ]
        run = "exec " + " ".join(map(_one_line, words))
        if not command.resident:
            run = f"head -c {len(command.stdin)} | {run}" if command.stdin else f"{run} </dev/null"
        enter = f"cd {_one_line(posixpath.join(self.folder, command.cwd))}"
        return encode(f"exec 2>&1; umask 022; {enter} && {run}\n")

    def _follow(
        self, stream: Stream, output: Sink, allowed: TimeLimit, stop: Event | None, resident: bool
    ) -> str:
        """Pass the output on until it ends, or return the limit that was passed first."""
        room = float("inf") if self._spec.live else output_allowance_bytes()
        measured = next_measure = time.monotonic()
        answered = False
        while not (stream.ended or answered):
            if stop and stop.is_set():
                raise Stopped
            if allowed.is_passed():
                return "time"
            if (now := time.monotonic()) > next_measure + DISK_CHECK_SECONDS:
                self._api.ping()  # A silent engine looks just like a silent command, until it is asked.
                with allowed.no_stall():
                    if self._disk.is_full_after(now - measured):
                        return "disk"
                # Measuring gets a fifth of the time at most.
                measured, next_measure = now, now + 5 * (time.monotonic() - now)
            for _, chunk in stream.receive(min(STOP_CHECK_SECONDS, allowed.left)):
                room -= len(chunk)
                output(chunk)
                answered = resident and chunk.endswith(b"\0")
            if room < 0:
                return "output"
        with allowed.no_stall():
            return "disk" if self._disk.is_full_after(time.monotonic() - measured) else ""

    def _exit_code(self, process: _Process, allowed: TimeLimit, stop: Event | None) -> int | None:
        """None if the process, having closed its output, runs out of time."""
        pause = 0.001
        while (state := self._api.exec_inspect(process.exec_id))["Running"] or state["ExitCode"] is None:
            if stop and stop.is_set():
                raise Stopped
            if allowed.is_passed():
                return None
            time.sleep(pause)
            pause = min(2 * pause, STOP_CHECK_SECONDS)
        return int(state["ExitCode"])

    def _limit_met(self, failed: bool) -> str:
        """Tell a command's own end from a limit, and both from the loss of the container."""
        said = bytearray()
        for _ in range(2):  # A shell that the command killed can still look alive the first time.
            said.clear()
            with suppress(PlatformError):
                self._ask(READ_COUNTERS, said.extend)
                break
        if counters := Counters.parse(bytes(said)):
            before, self._counters = self._counters, counters
            if counters.starved_since(before):
                raise PlatformError(
                    "The worker's host ran out of memory before this run had reached its own limit. "
                    "Give it more memory, or lower GOLDRUN_CONCURRENCY or the recipe's memory_mb."
                )
            return (
                "" if self._spec.live else counters.limit_since(before, failed, self._spec.recipe.processes)
            )
        answers = self.is_ready()
        if answers and not failed:
            return ""
        state = self._api.inspect_container(self.container_id)["State"]
        if state["OOMKilled"] and not (self._spec.live and answers):
            return "memory"
        if answers:
            return ""
        # No shell can start there: it is either full of processes or on its way out.
        if state["Running"] and len(self._api.top(self.container_id)["Processes"] or []) > 1:
            return "processes"
        raise PlatformError("The container was stopped while a command ran in it.")

    def _kill(self) -> None:
        self.spent = True
        with suppress(PlatformError), engine_call("stop a container"):
            self._api.kill(self.container_id)


def _send(stream: Stream, data: bytes) -> None:
    def send() -> None:
        with suppress(OSError):  # A command need not read its input.
            stream.send(data)

    # A command may write a lot before it reads, so large input goes beside the reading.
    if len(data) > 32_000:
        Thread(target=send, daemon=True).start()
    else:
        send()


def _one_line(text: str) -> str:
    """`text` as one shell word without a line break."""
    return quote(text).replace("\n", "'\"$nl\"'")


def _is_waiting(process: _Process) -> bool:
    if not process.stream.ended:
        process.stream.receive(0)
    return not process.stream.ended


def _read_reply(stream: Stream, marker: bytes, output: Sink) -> int:
    trailer = len(marker) + 3
    held = b""
    deadline = time.monotonic() + CALL_SECONDS
    while not stream.ended and time.monotonic() < deadline:
        held += b"".join(chunk for number, chunk in stream.receive(1) if number == STDOUT)
        if len(held) > trailer:
            output(held[:-trailer])
            held = held[-trailer:]
        if len(held) == trailer and held.startswith(marker):
            return int(held[-3:])
    raise PlatformError("The container stopped answering.")
