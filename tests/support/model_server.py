"""A scripted model service that speaks Chat Completions, Messages and Responses, plain or streamed."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "made-up-key-0123456789abcdef"
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 1000, 400, 50


@dataclass
class Turn:
    text: str = "Done."
    tool: str = ""
    arguments: dict | None = None
    status: int = 200
    cut_off: bool = False
    usage: dict | None = None  # In place of the usual figures.
    headers: dict | None = None  # Of a refusal.


class ModelServer(ThreadingHTTPServer):
    """Plays `script`, a list of turns whose last one repeats, or a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = [Turn()]
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def next_turn(self, request):
        self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        return self.script.pop(0) if len(self.script) > 1 else self.script[0]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        speak = {"/v1/chat/completions": chat, "/v1/messages": messages, "/v1/responses": responses}
        path = self.path.partition("?")[0]
        if KEY not in (self.headers["x-api-key"] or self.headers["authorization"] or ""):
            return self.answer(401, {"error": {"message": "No such key."}})
        if path not in speak:
            return self.answer(404, {"error": {"message": "No such path."}})
        turn = self.server.next_turn(request)
        if turn.status != 200:
            return self.answer(turn.status, {"error": {"message": turn.text}}, turn.headers)
        body, events = speak[path](turn, request, f"{len(self.server.requests)}")
        if not request.get("stream"):
            return self.answer(200, body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events[:1] if turn.cut_off else events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode())

    def answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


def chat(turn, request, number):
    message = {"role": "assistant", "content": turn.text}
    if turn.tool:
        function = {"name": turn.tool, "arguments": json.dumps(turn.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        ]
    usage = turn.usage or {
        "prompt_tokens": INPUT_TOKENS,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
    }
    head = {"id": f"chat_{number}", "created": 1, "model": request["model"]}
    end = {"index": 0, "finish_reason": "tool_calls" if turn.tool else "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    events = [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        chunk | {"choices": [end | {"delta": {}}]},
    ]
    if request.get("stream_options", {}).get("include_usage"):
        events.append(chunk | {"choices": [], "usage": usage})
    body = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    return body, [*events, "[DONE]"]


def messages(turn, request, number):
    blocks = [{"type": "text", "text": turn.text}]
    pieces = [({"type": "text", "text": ""}, {"type": "text_delta", "text": turn.text})]
    if turn.tool:
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": turn.tool, "input": {}}
        blocks.append(call | {"input": turn.arguments})
        pieces.append((call, {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}))
    usage = turn.usage or {
        "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
    }
    written = {"output_tokens": usage.get("output_tokens", OUTPUT_TOKENS)}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    stop = {"stop_reason": "tool_use" if turn.tool else "end_turn"}
    events = [
        {"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}
    ]
    for index, (start, delta) in enumerate(pieces):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, "usage": written})
    body = head | stop | {"content": blocks, "usage": usage | written}
    return body, [*events, {"type": "message_stop"}]


def responses(turn, request, number):
    content = [{"type": "output_text", "text": turn.text, "annotations": []}]
    items = [{"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}]
    if turn.tool:
        call = {"name": turn.tool, "arguments": json.dumps(turn.arguments), "call_id": f"call_{number}"}
        items.append({"type": "function_call", "id": f"fc_{number}"} | call)
    usage = turn.usage or {
        "input_tokens": INPUT_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    head = {"id": f"resp_{number}", "object": "response", "model": request["model"], "error": None}
    body = head | {"status": "completed", "output": items, "usage": usage}
    return body, [
        {"type": "response.created", "response": head | {"status": "in_progress", "usage": None}},
        *({"type": "response.output_item.done", "output_index": n, "item": i} for n, i in enumerate(items)),
        {"type": "response.completed", "response": body},
    ]


@pytest.fixture
def model_server(monkeypatch):
    monkeypatch.setenv("SCRIPTED_API_KEY", KEY)
    server = ModelServer()
    yield server
    server.shutdown()
    server.server_close()
