"""Calling a function in a process of its own, under limits that a busy machine does not tighten."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import select
import signal
import struct
import sys
import time

from .confinement import Confinement
from .values import encode, shorten

HEADER = struct.Struct("<cdQ")  # Kind of answer, CPU seconds, length.
RETURNED, RAISED, NO_MEMORY = b"r", b"x", b"m"
TICK_SECONDS = 0.25
SENDING_SECONDS = 10  # On top of a call's own limit, for building its arguments and sending its answer.
BLIND_FACTOR = 20  # Where /proc does not show CPU time, the wall clock gets this much slack.


class Failure(BaseException):
    """A call gave no answer. Not an Exception, so that a test's own `except` does not swallow it."""

    def __init__(self, kind: str, detail: str) -> None:
        self.kind = kind  # "raised", "exited", "time", "memory" or "size".
        self.detail = detail


def arguments_of(given: str | bytes | list) -> list:
    """An input is Python source for an argument list, the list itself, or a test's pickled arguments."""
    if isinstance(given, str):
        return eval(f"[{given}\n]", {})
    return pickle.loads(given) if isinstance(given, bytes) else given


def load(source: str | bytes) -> dict:
    """Run a program as a module that is not `__main__`, and return its names."""
    module = sys.modules["solution"] = type(sys)("solution")
    exec(compile(source, "solution.py", "exec", dont_inherit=True), module.__dict__)
    return module.__dict__


def describe(error: BaseException) -> str:
    line = None
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == "solution.py":
            line = trace.tb_lineno
        trace = trace.tb_next
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return shorten(f"{text} (solution.py, line {line})" if line else text)


def _serve(requests_fd: int, answers_fd: int) -> None:
    """The child's side: load the program, then answer one call after another."""
    # Bound now, in case the program replaces them.
    set_timer, timer, clock, receive = signal.setitimer, signal.ITIMER_PROF, time.process_time, pickle.load
    with open(requests_fd, "rb") as requests, open(answers_fd, "wb") as answers:

        def send(kind: bytes, seconds: float, data: bytes) -> None:
            answers.write(HEADER.pack(kind, seconds, len(data)))
            answers.write(data)
            answers.flush()

        def call(function: object, arguments: list, limit: float) -> tuple[object, float]:
            # The signal ends the process outright, so neither `except` nor a long C call outlasts it.
            set_timer(timer, limit)
            started = clock()
            value = function(*arguments)  # type: ignore[operator]
            set_timer(timer, 0)
            return value, clock() - started

        try:
            source, name, limit = receive(requests)
            names = call(load, [source], limit)[0]
            if not isinstance(names, dict) or name not in names:
                raise NameError(f"solution.py does not define {name}")
            send(RETURNED, 0, b"")
            while True:
                for given, limit in json.loads(receive(requests)):
                    if given is None:
                        given = receive(requests)
                    value, seconds = call(names[name], arguments_of(given), limit)
                    send(RETURNED, seconds, encode(value))
                    del value
        except BaseException as error:
            set_timer(timer, 0)
            kind = NO_MEMORY if isinstance(error, MemoryError) else RAISED
            send(kind, 0, describe(error).encode(errors="backslashreplace"))


class Callee:
    """A confined child process. It holds a copy of what its parent knew when it was made, and no more."""

    def __init__(self, confinement: Confinement, reference: bool = False) -> None:
        their_requests, self._requests = os.pipe()
        self._answers, their_answers = os.pipe()
        self._buffer = bytearray()
        self._spent = 0.0
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.setsid()
                nowhere = os.open(os.devnull, os.O_RDWR)
                for standard in (0, 1, 2):
                    os.dup2(nowhere, standard)
                os.close(self._requests)
                os.close(self._answers)
                signal.signal(signal.SIGPROF, signal.SIG_DFL)
                confinement.enter(reference)
                os.write(their_answers, RETURNED)
                _serve(their_requests, their_answers)
            finally:
                os._exit(0)
        os.close(their_requests)
        os.close(their_answers)
        if not os.read(self._answers, 1):
            raise RuntimeError("The sandbox does not let the grader start a confined process.")
        os.set_blocking(self._requests, False)

    def load(self, source: bytes, name: str, limit: float) -> None:
        self._send((source, name, limit), limit)
        self.answer(limit, 0)

    def ask(self, inputs: list, limits: list[float]) -> None:
        """Start on these inputs. The answers follow one by one."""
        self._send(json.dumps([[given, limits[index]] for index, given in enumerate(inputs)]), 0)

    def ask_with(self, arguments: tuple, limit: float) -> None:
        self.ask([None], [limit])
        self._send(pickle.dumps(list(arguments)), 0)

    def answer(self, limit: float, max_bytes: int) -> tuple[bytes, float]:
        """The next answer, encoded, and the CPU seconds that its call took."""
        self._spent = 0.0
        kind, seconds, size = HEADER.unpack(self._read(HEADER.size, limit))
        if size > max_bytes + 65536:
            raise Failure("size", f"an answer of {size:,} bytes")
        data = self._read(size, limit)
        if kind != RETURNED:
            raise Failure("memory" if kind == NO_MEMORY else "raised", shorten(data.decode(errors="replace")))
        return data, seconds

    def close(self) -> int:
        """End the process with everything in its group, and return its wait status."""
        if not self.pid:
            return 0
        with contextlib.suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)
        status = os.waitpid(self.pid, 0)[1]
        self.pid = 0
        os.close(self._requests)
        os.close(self._answers)
        return status

    def _send(self, request: object, limit: float) -> None:
        data = memoryview(pickle.dumps(request))
        self._spent = 0.0
        with contextlib.suppress(BrokenPipeError):  # Reading its answer will tell what became of it.
            while data:
                self._wait([], [self._requests], limit)
                data = data[os.write(self._requests, data) :]

    def _read(self, size: int, limit: float) -> bytes:
        while len(self._buffer) < size:
            self._wait([self._answers], [], limit)
            chunk = os.read(self._answers, 65536)
            if not chunk:
                raise self._ending(limit)
            self._buffer += chunk
        with memoryview(self._buffer) as view:
            data = bytes(view[:size])
        del self._buffer[:size]
        return data

    def _wait(self, reading: list[int], writing: list[int], limit: float) -> None:
        """The backstop for a program that sleeps or stops its timer. Waiting for a core costs it nothing."""
        before = None
        while not any(select.select(reading, writing, [], TICK_SECONDS)):
            now = self._usage()
            if now is None:
                self._spent += TICK_SECONDS / BLIND_FACTOR
            elif before is not None:
                asleep = now == before and now[0] in "STtZ"
                self._spent += TICK_SECONDS if asleep else now[1] - before[1]
            before = now
            if self._spent > limit + SENDING_SECONDS:
                raise Failure("time", f"no answer within {limit:.3g} s")

    def _usage(self) -> tuple[str, float] | None:
        try:
            with open(f"/proc/{self.pid}/stat", "rb") as stat:
                fields = stat.read().rpartition(b")")[2].split()
        except OSError:
            return None
        return fields[0].decode(), (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def _ending(self, limit: float) -> Failure:
        status = self.close()
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
            return Failure("time", f"no answer within {limit:.3g} s of CPU time")
        return Failure("exited", "the process ended without an answer")
