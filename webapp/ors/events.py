"""Server-sent events, cut the way that ORS clients can put them together again."""

import json
from collections.abc import Iterator
from typing import Any

PIECE_CHARACTERS = 4096
KEEP_ALIVE = b": waiting\n\n"


def event(name: str, data: str = "") -> bytes:
    return f"event: {name}\ndata: {' '.join(data.splitlines())}\n\n".encode(errors="replace")


def result_events(result: dict[str, Any]) -> Iterator[bytes]:
    text = json.dumps(result, separators=(",", ":"))
    for start in range(0, len(text), PIECE_CHARACTERS):
        piece = text[start : start + PIECE_CHARACTERS]
        # Clients strip each piece's leading blanks. This JSON has blanks only inside its strings.
        if piece.startswith(" "):
            piece = "\\u0020" + piece[1:]
        yield event("chunk" if start + PIECE_CHARACTERS < len(text) else "end", piece)


def text_blocks(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text, "detail": None}]


def success(
    text: str, metadata: dict[str, Any], reward: float | None = None, finished: bool = False
) -> dict[str, Any]:
    output = {"blocks": text_blocks(text), "metadata": metadata, "reward": reward}
    return {"ok": True, "output": output | {"finished": finished}}


def refusal(reason: str, message: str) -> dict[str, Any]:
    return {"ok": False, "error": message, "reason": reason}
