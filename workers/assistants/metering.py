"""Reading tokens and words out of the three model APIs: Chat Completions, Messages and Responses."""

import json
from dataclasses import dataclass, field
from typing import Any

from genai_prices.data_snapshot import get_snapshot

from evaluations.limits import MB, limits
from evaluations.pricing import Usage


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
        return read_usage(self._counts) if self._counts else None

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


def read_usage(counts: dict[str, Any]) -> Usage | None:
    """From an answer's `usage` in any of the three APIs. None if its figures are not counts."""
    if "prompt_tokens" in counts:
        vendor, flavour, needed = "openai", "chat", {"completion_tokens": 0}
    elif "input_tokens_details" in counts:
        vendor, flavour, needed = "openai", "responses", {"input_tokens": 0, "output_tokens": 0}
    else:
        vendor, flavour, needed = "anthropic", "default", {"input_tokens": 0, "output_tokens": 0}
    provider = get_snapshot().find_provider(None, vendor, None)
    try:
        _, used = provider.extract_usage({"model": "", "usage": needed | counts}, api_flavor=flavour)
    except (ValueError, TypeError):
        return None

    def tokens(kind: str) -> int:
        return int(used.reported_value(kind))

    cost = counts.get("cost")
    return Usage(
        input_tokens=tokens("input_tokens"),
        # A gateway that speaks Chat Completions for Claude keeps Anthropic's names for the cache.
        cached_tokens=tokens("cache_read_tokens") or _count(counts, "cache_read_input_tokens"),
        cache_written_tokens=tokens("cache_write_tokens") or _count(counts, "cache_creation_input_tokens"),
        hour_cache_written_tokens=tokens("cache_write_1h_tokens"),
        output_tokens=_with_reasoning(
            counts, tokens("input_tokens"), tokens("output_tokens"), tokens("output_reasoning_tokens")
        ),
        web_searches=tokens("web_searches"),
        cost_usd=cost if isinstance(cost, int | float) else None,
    )


def _with_reasoning(counts: dict[str, Any], read: int, written: int, reasoned: int) -> int:
    """Some services bill reasoning as output but leave it out of that figure. Their total gives it away."""
    if total := _count(counts, "total_tokens"):
        return max(written, total - read)
    return written + reasoned if reasoned > written else written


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
