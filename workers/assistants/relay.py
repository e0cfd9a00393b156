"""The assistant's only way out: it passes model requests on, adds the key, and meters them."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

import requests

from evaluations.errors import InputError
from evaluations.limits import MB
from evaluations.pricing import Usage
from workers.assistants.metering import Reply, Transcript

GENERATING = {"/v1/chat/completions", "/v1/messages", "/v1/responses", "/v1/responses/compact"}
ALLOWED = GENERATING | {"/v1/messages/count_tokens"}
PASSED_HEADERS = ("accept", "anthropic-beta", "anthropic-version", "openai-beta", "user-agent")
# The service runs these tools on its own side, where they reach the internet.
HOSTED_TOOLS = ("web_search", "web_fetch", "mcp", "code_execution", "code_interpreter")
HOSTED_OPTIONS = ("web_search_options", "mcp_servers", "plugins")
EFFORT_KEYS = {"/v1/responses": "reasoning", "/v1/messages": "output_config"}  # Each holds an "effort".
ASSISTANTS_FAULT = (400, 413, 422)  # Such as a conversation that outgrew the model's context.
HOPELESS = (401, 402, 403, 404)
MAX_REQUEST_BYTES = 64 * MB
# A service is given up on after this many failures in a row, and only once they have gone on for so long.
MAX_FAILURES_IN_A_ROW = 6
PATIENCE_SECONDS = 300
RETRY_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry")  # The vendors' clients obey these.
TIMEOUTS_SECONDS = (30, 900)


@dataclass(frozen=True)
class ModelService:
    base_url: str
    model: str
    key: str = field(default="", repr=False)

    def url(self, path: str) -> str:
        """OpenAI's clients expect a base URL that ends in its version; Anthropic's add it themselves."""
        base = self.base_url.rstrip("/")
        if path.startswith("/v1/messages") or not urlsplit(base).path:
            return base.removesuffix("/v1") + path
        return base + path.removeprefix("/v1")

    def without_key(self, data: bytes) -> bytes:
        # Local servers take placeholders such as "none", which also occur in honest answers.
        return data.replace(self.key.encode(), b"[key]") if len(self.key) >= 12 else data


class Relay:
    """Serves one episode. `must_end` is set once the assistant should go no further."""

    def __init__(
        self,
        service: ModelService,
        *,
        open_network: bool = False,
        on_usage: Callable[[Usage | None], str] = lambda usage: "",
        reasoning_effort: str = "",
    ) -> None:
        """`on_usage` hears of each answer, and returns the cap that has been reached, if any.

        By raising `InputError` it ends the episode as a failure.
        """
        self.service = service
        self.open_network = open_network
        self.on_usage = on_usage
        self.reasoning_effort = reasoning_effort
        self.transcript = Transcript()
        self.answers = 0
        self.cap = ""
        self.must_end = threading.Event()
        self._refusal = ""
        self._failures: list[str] = []
        self._failing_since = 0.0
        self._lock = threading.Lock()

    @property
    def failure(self) -> str:
        """Why the episode says nothing about the assistant, or ""."""
        if self._failures:
            return self._failures[-1]
        return "" if self.answers else self._refusal

    def serve(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            _Handler(connection, ("sandbox", 0), self)  # type: ignore[arg-type]

    def confine(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        """Hold a request to the chosen model, have its tokens counted, and close the service's web tools."""
        request = request | {"model": self.service.model}
        if path == "/v1/chat/completions" and request.get("stream"):
            request["stream_options"] = {"include_usage": True}
        if self.reasoning_effort and path == "/v1/chat/completions":
            request["reasoning_effort"] = self.reasoning_effort
        elif self.reasoning_effort and (key := EFFORT_KEYS.get(path)):
            others = request[key] if isinstance(request.get(key), dict) else {}
            request[key] = others | {"effort": self.reasoning_effort}
        if not self.open_network:
            for option in HOSTED_OPTIONS:
                request.pop(option, None)
            if isinstance(request.get("tools"), list):
                request["tools"] = [
                    tool
                    for tool in request["tools"]
                    if isinstance(tool, dict) and not str(tool.get("type")).startswith(HOSTED_TOOLS)
                ]
        return request

    def record(self, request: dict[str, Any], status: int, reply: Reply) -> None:
        """Note one exchange. The status is 0 if the service could not be reached."""
        with self._lock:
            self.transcript.add_request(request)
            self.transcript.add("assistant", reply.text)
            answered = status == 200 and reply.complete and not reply.error
            try:
                if answered or reply.usage:
                    self.cap = self.on_usage(reply.usage) or self.cap
            except InputError as error:
                self._failures.append(str(error))
                self.must_end.set()
                return
            if answered:
                self.answers += 1
                self._failures.clear()
            else:
                self._note_failure(status, reply.error[:300])
            if self.cap:
                self.must_end.set()

    def _note_failure(self, status: int, error: str) -> None:
        what = {0: "could not be reached", 200: "gave no whole answer"}.get(status, f"answered {status}")
        sentence = f"The model service {what}" + (f": {error}" if error else ".")
        self.transcript.add("model service", sentence)
        too_long = "context" in error.lower() and status == 200
        # Anthropic reports an empty account as a bad request.
        unpaid = any(
            words in error.lower() for words in ("credit balance", "usage limit", "quota", "billing")
        )
        if (status in ASSISTANTS_FAULT or too_long) and not unpaid:
            self._refusal = sentence
            return
        if not self._failures:
            self._failing_since = time.monotonic()
        self._failures.append(sentence)
        lasting = time.monotonic() - self._failing_since >= PATIENCE_SECONDS
        if status in HOPELESS or (lasting and len(self._failures) >= MAX_FAILURES_IN_A_ROW):
            self.must_end.set()


class _Handler(BaseHTTPRequestHandler):
    server: Relay  # type: ignore[assignment]

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._refuse(404, "Only model requests leave this sandbox.")

    do_HEAD = do_CONNECT = do_GET

    def do_POST(self) -> None:
        path, _, query = self.path.partition("?")
        try:
            request = json.loads(self._read_body())
        except (ValueError, RecursionError):
            request = None
        if path not in ALLOWED:
            self.do_GET()
        elif not isinstance(request, dict):
            self._refuse(400, f"The body must be a JSON object of at most {MAX_REQUEST_BYTES // MB} MB.")
        elif self.server.must_end.is_set():
            self._refuse(400, "This episode has ended.")
        else:
            self._pass_on(path, query, self.server.confine(path, request))

    def _read_body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            return self._read(int(self.headers.get("content-length", "0")), MAX_REQUEST_BYTES)
        body = b""
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            body += self._read(size, MAX_REQUEST_BYTES - len(body))
            self.rfile.readline(100)
        self.rfile.readline(100)
        return body

    def _read(self, size: int, room: int) -> bytes:
        if not 0 <= size <= room:
            raise ValueError(size)
        return self.rfile.read(size)

    def _pass_on(self, path: str, query: str, request: dict[str, Any]) -> None:
        service = self.server.service
        headers = {name: self.headers[name] for name in PASSED_HEADERS if name in self.headers}
        if service.key and path.startswith("/v1/messages"):
            headers["x-api-key"] = service.key
        elif service.key:
            headers["authorization"] = f"Bearer {service.key}"
        status, reply, ending = 0, Reply(), b""
        try:
            with requests.post(
                service.url(path),
                params={"beta": "true"} if query == "beta=true" else None,
                json=request,
                headers=headers,
                auth=lambda prepared: prepared,  # Else a .netrc file would replace the key.
                stream=True,
                timeout=TIMEOUTS_SECONDS,
                allow_redirects=False,
            ) as response:
                status = response.status_code
                ending = self._copy(response, reply)
        except requests.RequestException as error:
            reply.error = type(error).__name__  # Its text can quote the headers.
        if path in GENERATING:
            self.server.record(request, status, reply)
        if status:
            self._write(ending)
        else:
            self._refuse(502, f"The model service could not be reached: {reply.error}")

    def _copy(self, response: requests.Response, reply: Reply) -> bytes:
        """Pass an answer on, but for its ending, which is held back until the answer has been counted."""
        kind = response.headers.get("content-type", "application/json")
        self._start(response.status_code, kind, response.headers)
        without_key = self.server.service.without_key
        if "text/event-stream" not in kind:
            body = without_key(response.content)
            reply.read_body(body)
            return body
        ending = b""
        for line in map(without_key, _lines(response)):
            reply.read_line(line)
            if reply.complete:
                ending += line
            else:
                self._write(line)
        return ending

    def _start(self, status: int, kind: str, upstream: Mapping[str, str] | None = None) -> None:
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Connection", "close")
            for name in RETRY_HEADERS:
                if upstream and name in upstream:
                    self.send_header(name, upstream[name])
            self.end_headers()

    def _write(self, data: bytes) -> None:
        # An answer is paid for even if the assistant has hung up, so it is read and counted to its end.
        with contextlib.suppress(OSError):
            self.wfile.write(data)

    def _refuse(self, status: int, message: str) -> None:
        self._start(status, "application/json")
        error = {"type": "invalid_request_error", "message": message}
        self._write(json.dumps({"type": "error", "error": error}).encode())


def _lines(response: requests.Response) -> Iterator[bytes]:
    rest = b""
    for chunk in response.iter_content(None if response.raw.chunked else 256):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from (line + b"\n" for line in lines)
    yield rest
