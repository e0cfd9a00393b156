"""Listen on the container's loopback, and carry each connection over stdin and stdout.

The first line printed is the port. After it both sides send frames: a connection's number, a length, and
that many bytes. An empty frame with a new number opens a connection, and any other empty frame ends one.
"""

import contextlib
import itertools
import socket
import struct
import sys
import threading

HEADER = struct.Struct("!II")
connections: dict[int, socket.socket] = {}
writing = threading.Lock()


def send(number: int, data: bytes) -> None:
    with writing:
        sys.stdout.buffer.write(HEADER.pack(number, len(data)) + data)
        sys.stdout.buffer.flush()


def send_up(number: int, connection: socket.socket) -> None:
    data = b"-"
    while data:
        try:
            data = connection.recv(65536)
        except OSError:
            data = b""
        send(number, data)


def accept(listener: socket.socket) -> None:
    for number in itertools.count():
        connections[number] = listener.accept()[0]
        send(number, b"")
        threading.Thread(target=send_up, args=(number, connections[number]), daemon=True).start()


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    threading.Thread(target=accept, args=(listener,), daemon=True).start()
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        number, size = HEADER.unpack(header)
        data = sys.stdin.buffer.read(size)
        with contextlib.suppress(OSError, KeyError):
            if data:
                connections[number].sendall(data)
            else:
                connections.pop(number).shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    main()
