"""Reaching the engine, and two-way streams to processes in its containers."""

import select
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import docker
from docker.errors import APIError, DockerException
from requests import RequestException
from urllib3.exceptions import HTTPError

from evaluations.errors import PlatformError

CONNECT_SECONDS = 10
CALL_SECONDS = 600  # Committing or removing a large container takes minutes on a busy disk.
CHUNK_BYTES = 1 << 16
FRAME = struct.Struct(">BxxxL")
STDOUT = 1

ENGINE_ERRORS = (DockerException, RequestException, HTTPError, OSError)


def connect(call_seconds: int = CALL_SECONDS) -> docker.DockerClient:
    try:
        client = docker.from_env(version="auto", timeout=CONNECT_SECONDS, max_pool_size=32)
    except (*ENGINE_ERRORS, ValueError) as error:
        raise PlatformError(f"No Docker engine answers ({_root_cause(error)}).") from error
    client.api.timeout = call_seconds
    return client


@contextmanager
def engine_call(what: str) -> Iterator[None]:
    try:
        yield
    except ENGINE_ERRORS as error:
        raise PlatformError(f"Docker could not {what}: {explain(error)}") from error


def explain(error: BaseException) -> str:
    return str(error.explanation) if isinstance(error, APIError) else _root_cause(error)


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(getattr(error, "strerror", None) or error)


class Stream:
    """The stdin and output of one process, over a connection that the engine has handed over."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._socket = getattr(connection, "_sock", connection)
        self._socket.settimeout(CALL_SECONDS)
        self._buffer = bytearray()
        self.ended = False

    def send(self, data: bytes, more: IO[bytes] | None = None) -> None:
        self._socket.sendall(data)
        while more and (chunk := more.read(16 * CHUNK_BYTES)):
            self._socket.sendall(chunk)

    def receive(self, wait_seconds: float) -> list[tuple[int, bytes]]:
        """The frames that arrive in time, each with the number of its stream. Sets `ended` at the end."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        decrypted = getattr(self._socket, "pending", int)()
        if not decrypted and not poller.poll(max(wait_seconds, 0) * 1000):
            return []
        try:
            chunk = self._socket.recv(4 * CHUNK_BYTES)
        except ConnectionError:
            chunk = b""
        self.ended = not chunk
        self._buffer += chunk
        frames = []
        while len(self._buffer) >= FRAME.size:
            number, size = FRAME.unpack_from(self._buffer)
            if len(self._buffer) < FRAME.size + size:
                break
            frames.append((number, bytes(self._buffer[FRAME.size : FRAME.size + size])))
            del self._buffer[: FRAME.size + size]
        return frames

    def close(self) -> None:
        self.ended = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(OSError, ValueError):
            if response := getattr(self._connection, "_response", None):
                response.close()
            self._connection.close()
            self._socket.close()
