"""Reading a JSON report, whose shape cannot be taken on trust."""

import json
from typing import IO, Any

from evaluations.errors import InputError
from evaluations.text import output_encoding


def load_json(name: str, stream: IO[bytes]) -> dict[str, Any]:
    content = stream.read()
    text = content.decode(output_encoding(content), "replace").lstrip()
    try:
        # A package manager may add its own lines after a report that went to standard output.
        return json.JSONDecoder(strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is broken or cut short, and cannot be read as JSON: {error}.") from None


def objects(name: str, parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = parent.get(key)
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError(f"{name} is not a whole test report: {key} must be a list of objects.")
    return value


def texts(value: Any) -> list[str]:
    """The strings of a field that holds one, several or none."""
    items = value if isinstance(value, list) else [value]
    return [item.encode(errors="replace").decode() for item in items if isinstance(item, str) and item]
