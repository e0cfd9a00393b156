"""Carries connections out of a container that has no network, over one exec stream."""

import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.errors import DockerException
from docker.utils.socket import STDOUT, SocketError, frames_iter

from evaluations.errors import PlatformError
from workers.assistants.toolkit import PYTHON

FORWARDER = (Path(__file__).parent / "inside" / "forward.py").read_text()
HEADER = struct.Struct("!II")
MAX_FRAME_BYTES = 65536
MAX_CONNECTIONS = 32


@contextmanager
def tunnel(backend: Any, sandbox: Any, serve: Callable[[socket.socket], None]) -> Iterator[int]:
    """Yield a port on the container's loopback. `serve` gets each connection to it, in a thread."""
    api = backend.client.api
    # Under another name, so that it outlives an assistant's `pkill python`.
    link = f"{sandbox.scratch}/relay"
    command = ["sh", "-c", f'ln -s {PYTHON} {link} && exec {link} -I -c "$0"', FORWARDER]
    try:
        created = api.exec_create(sandbox.container_id, command, stdin=True)
        stream = api.exec_start(created["Id"], socket=True)
    except (DockerException, OSError) as error:
        raise PlatformError(f"The relay to the model could not be started: {error}") from error
    carrier = _Carrier(stream, serve)
    try:
        port = carrier.read_port()
        threading.Thread(target=carrier.run, daemon=True).start()
        yield port
    finally:
        carrier.close()


class _Carrier:
    """The worker's end. What comes up the stream is the container's to choose, so it is bounded."""

    def __init__(self, stream: Any, serve: Callable[[socket.socket], None]) -> None:
        self._stream = stream
        self._socket = getattr(stream, "_sock", stream)
        self._socket.settimeout(None)
        self._output = (data for channel, data in frames_iter(stream, tty=False) if channel == STDOUT)
        self._buffer = b""
        self._serve = serve
        self._connections: dict[int, socket.socket] = {}
        self._writing = threading.Lock()

    def read_port(self) -> int:
        line = b""
        with suppress(StopIteration):
            while not line.endswith(b"\n") and len(line) < 8:
                line += self._read(1)
        if not line.strip().isdigit():
            raise PlatformError("The relay to the model does not start in this task's image.")
        return int(line)

    def run(self) -> None:
        newest = -1
        with suppress(StopIteration, OSError, ValueError, SocketError):
            while True:
                number, size = HEADER.unpack(self._read(HEADER.size))
                if size > MAX_FRAME_BYTES:
                    return
                data = self._read(size)
                if number > newest:
                    newest = number
                    self._open(number)
                    continue
                with suppress(OSError, KeyError):
                    connection = self._connections[number]
                    connection.sendall(data) if data else connection.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        for each in (*list(self._connections.values()), self._socket):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._stream.close()

    def _open(self, number: int) -> None:
        if len(self._connections) >= MAX_CONNECTIONS:
            return self._send(number, b"")
        self._connections[number], theirs = socket.socketpair()
        threading.Thread(target=self._serve, args=[theirs], daemon=True).start()
        threading.Thread(target=self._send_down, args=[number], daemon=True).start()

    def _send_down(self, number: int) -> None:
        with self._connections[number] as connection, suppress(OSError):
            while data := connection.recv(MAX_FRAME_BYTES):
                self._send(number, data)
        del self._connections[number]
        self._send(number, b"")

    def _send(self, number: int, data: bytes) -> None:
        with self._writing, suppress(OSError):
            self._socket.sendall(HEADER.pack(number, len(data)) + data)

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._buffer += next(self._output)
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return data
