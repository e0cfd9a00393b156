"""Reading tokens and words out of the three model APIs: Chat Completions, Messages and Responses."""

import json
from dataclasses import dataclass, field
from typing import Any

from evaluations.limits import MB, limits


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # The cached ones included.
    cached_tokens: int = 0
    output_tokens: int = 0
    cache_written_tokens: int = 0
    cost_usd: float | None = None  # As the service itself reports it.

    def cost_at(self, prices: dict[str, float]) -> float | None:
        """`prices` are dollars for a million "input", "output" and, optionally, "cached" tokens."""
        if not prices:
            return self.cost_usd
        fresh = self.input_tokens - self.cached_tokens + CACHE_WRITE_PREMIUM * self.cache_written_tokens
        cached = self.cached_tokens * prices.get("cached", prices["input"])
        return (fresh * prices["input"] + cached + self.output_tokens * prices["output"]) / 1e6


CACHE_WRITE_PREMIUM = 0.25  # Anthropic's surcharge on input that it writes to its five-minute cache.


@dataclass
class Reply:
    """One answer of the model, put together from its JSON body or from the events of its stream."""

    text: str = ""
    error: str = ""
    complete: bool = False  # A stream that merely stops has been cut off.
    _counts: dict[str, Any] = field(default_factory=dict)

    def read_line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            data = line[5:].strip()
            self.complete |= data == b"[DONE]"
            self._read_event(_json_object(data))

    def read_body(self, body: bytes) -> None:
        answer = _json_object(body)
        self._note_counts(answer)
        self._note_error(answer)
        messages = [choice.get("message") for choice in _objects(answer.get("choices"))]
        self.text = words_of(messages or answer.get("output") or answer.get("content"))
        self.complete = bool({"choices", "output", "content"} & answer.keys())

    @property
    def usage(self) -> Usage | None:
        counts = self._counts
        if not counts:
            return None
        read, written = (
            _count(counts, "cache_read_input_tokens"),
            _count(counts, "cache_creation_input_tokens"),
        )
        details = counts.get("prompt_tokens_details") or counts.get("input_tokens_details")
        cost = counts.get("cost")
        return Usage(
            # Only Messages leaves cached tokens out of its input figure.
            input_tokens=_count(counts, "prompt_tokens") or _count(counts, "input_tokens") + read + written,
            cached_tokens=read or _count(details, "cached_tokens"),
            output_tokens=_count(counts, "completion_tokens") or _count(counts, "output_tokens"),
            cache_written_tokens=written,
            cost_usd=cost if isinstance(cost, int | float) else None,
        )

    def _read_event(self, event: dict[str, Any]) -> None:
        for part in _objects([event, event.get("message"), event.get("response")]):
            self._note_counts(part)
            self._note_error(part)
        kind = event.get("type")
        self.complete |= kind in ("message_stop", "response.completed", "response.incomplete")
        if kind == "error" and not self.error:
            self.error = str(event.get("message") or "error")
        elif kind == "content_block_start":
            self.text += "\n" + words_of(event.get("content_block"))
        elif kind == "content_block_delta":
            self.text += words_of(event.get("delta"))
        elif kind == "response.output_item.done":
            self.text += "\n" + words_of(event.get("item"))
        for choice in _objects(event.get("choices")):
            self.complete |= bool(choice.get("finish_reason"))
            self.text += words_of(choice.get("delta"))

    def _note_counts(self, part: dict[str, Any]) -> None:
        # A stream repeats its figures as running totals, and leaves out or zeroes those it gave before.
        if isinstance(usage := part.get("usage"), dict):
            self._counts |= {key: value for key, value in usage.items() if value or key not in self._counts}

    def _note_error(self, part: dict[str, Any]) -> None:
        if error := part.get("error"):
            self.error = str(error.get("message") or error if isinstance(error, dict) else error)


WORD_KEYS = ("thinking", "text", "content", "output", "tool_calls", "function", "arguments", "partial_json")


def words_of(value: Any) -> str:
    """The readable part of a message, a list of blocks or a piece of either."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(words_of, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    call = f"\n> {value['name']} " if value.get("name") and "role" not in value else ""
    arguments = json.dumps(value["input"], ensure_ascii=False) if value.get("input") else ""
    return call + arguments + "".join(words_of(value.get(key)) for key in WORD_KEYS)


class Transcript:
    """A conversation as plain text. Past the log limit, the rest is left out and that is marked."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._room = limits().log_mb * MB
        self._seen: set[int] = set()

    def add(self, speaker: str, text: str) -> None:
        if self._room > 0 and text.strip():
            part = f"=== {speaker} ===\n{text.strip(chr(10))}\n\n".encode(errors="replace")
            self._parts.append(part[: self._room])
            self._room -= len(part)
            if self._room <= 0:
                self._parts.append(b"\n[The transcript is cut here: it reached the log limit.]\n")

    def add_request(self, request: dict[str, Any]) -> None:
        """Add what is new: each request repeats the whole conversation."""
        system = {"role": "system", "content": request.get("system") or request.get("instructions")}
        messages = request.get("messages") or request.get("input")
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        for position, message in enumerate([system, *_objects(messages)]):
            is_result = str(message.get("type")).endswith("_output")
            speaker = str(message.get("role") or ("tool" if is_result else "assistant"))
            text = words_of(message)
            if speaker != "assistant" and (mark := hash((position, text))) not in self._seen:
                self._seen.add(mark)
                self.add(speaker, text)

    def __bytes__(self) -> bytes:
        return b"".join(self._parts)


def _json_object(data: bytes) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _count(counts: Any, key: str) -> int:
    value = counts.get(key) if isinstance(counts, dict) else None
    return value if isinstance(value, int) and value > 0 else 0
