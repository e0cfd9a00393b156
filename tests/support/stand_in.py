"""A web server on loopback that gives scripted answers, in place of GitHub, a hub or a model."""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Answer:
    body: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {}
        self.requests = []  # Path, headers and body.

    def on(self, path, *answers):
        """Answer a path with each of these in turn, and then with the last. A path may have a query."""
        self.routes[path] = [each if isinstance(each, Answer) else Answer(each) for each in answers]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.requests.append((self.path, self.headers, body))
        routes = self.server.routes
        waiting = routes.get(self.path) or routes.get(self.path.partition("?")[0]) or [Answer({}, 404)]
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_POST = do_HEAD = answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    """While it lasts, a client that aims at any other host fails before it sends anything."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *arguments, **options):
        if host not in ("127.0.0.1", "localhost"):
            pytest.fail(f"A request was aimed at {host}, not at the stand-in.")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
