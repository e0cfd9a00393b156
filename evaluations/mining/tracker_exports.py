"""Issues from a CSV or JSON export of any tracker, and the commits that name them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.files.fields import spelling
from evaluations.formats.files.rows import OBJECT_KEY, read_rows

# The first of each that a row fills is taken. Many trackers have an internal `id` beside the key.
KEY_FIELDS = (
    *("issue key", "work item key", "key", "identifier", "id readable", "iid", "number"),
    *("issue id", "ticket id", "bug id", "issue", "ticket", "id", "#"),
)
TITLE_FIELDS = ("summary", "title", "subject", "name")
TEXT_FIELDS = ("description", "body", "details", "repro steps", "text")
MAX_KEY_CHARACTERS = 100

_NAMED_KEY = re.compile(r"(?<![A-Za-z0-9])(?=([A-Za-z]\w*-\d+|[A-Za-z]+\d+)(?![A-Za-z0-9]))")
_NUMBER = re.compile(r"(?i)(?:(?<![\w/])(?:AB)?#|\b(?:bug|issue|ticket) )(\d+)\b")


def read_issues(path: Path, name: str) -> dict[str, str]:
    """Each issue's title and description, by its key in upper case. Comments may tell the fix."""
    issues: dict[str, str] = {}
    for origin, outer in read_rows(path, name):
        for row in _unwrapped(outer):
            fields = _flattened(row)
            key = _first(fields, KEY_FIELDS) or _plain(row.get(OBJECT_KEY))
            text = "\n\n".join(filter(None, (_first(fields, each) for each in (TITLE_FIELDS, TEXT_FIELDS))))
            if key and text:
                if len(key) > MAX_KEY_CHARACTERS or not key.isprintable():
                    raise InputError(f"{origin}: {key[:40]!r} is not an issue's key.")
                if issues.setdefault(key := key.removeprefix("#").upper(), text) != text:
                    raise InputError(f"{origin}: the key {key} is given to two different issues.")
            elif text or (not issues and not key and any(row.values())):
                raise InputError(
                    f"{origin} has no issue key, which is read from a field such as key, id or number. "
                    f"Its fields are {', '.join(row)[:200]}."
                )
    if not issues:
        raise InputError(f"{name} holds no issue with a title, summary or description.")
    return issues


def keys_in(message: str, merge_message: str = "") -> list[str]:
    """What may be keys: `SHOP-12` anywhere, as in a branch's name, and `#12` in what the authors wrote."""
    named = _NAMED_KEY.findall(f"{message}\n{merge_message}")
    return list(dict.fromkeys(key.upper() for key in [*named, *_NUMBER.findall(message)]))


def _unwrapped(row: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """An API's answer holds the list of issues in a field, such as `issues`."""
    lists = [
        value for value in row.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if lists and not _first(_flattened(row), TITLE_FIELDS + TEXT_FIELDS):
        yield from (each for each in max(lists, key=len) if isinstance(each, dict))
    else:
        yield row


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    """Jira and Azure Boards keep most under `fields`, the latter by names such as `System.Title`."""
    inner = row["fields"] if isinstance(row.get("fields"), dict) else {}
    named = (each for each in [*inner.items(), *row.items()] if each[0] != OBJECT_KEY)
    return {spelling(name.rpartition(".")[2]) or name.strip(): value for name, value in named}


def _first(fields: Mapping[str, Any], names: tuple[str, ...]) -> str:
    texts = (_plain(fields.get(spelling(name) or name)) for name in names)
    return next((text.replace("\r\n", "\n").strip() for text in texts if text.strip()), "")


def _plain(value: object, depth: int = 0) -> str:
    """Jira writes a description as a tree of paragraphs."""
    if isinstance(value, dict) and depth < 50:
        inner = value.get("content")
        text = "".join(_plain(each, depth + 1) for each in inner) if isinstance(inner, list) else ""
        ending = {"paragraph": "\n\n", "heading": "\n\n", "codeBlock": "\n\n", "hardBreak": "\n"}
        return _plain(value.get("text"), depth + 1) + text + ending.get(str(value.get("type")), "")
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else ""
