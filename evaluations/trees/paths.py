"""Paths inside a tree: `str`, with bytes that are not UTF-8 kept as surrogates."""

import re

from evaluations.errors import InputError

MAX_PATH_BYTES = 4000
MAX_NAME_BYTES = 255
MAX_DEPTH = 200

# Every spelling that Windows or macOS would take for ".git".
_GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE | re.DOTALL)
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def decode_path(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def encode_path(path: str) -> bytes:
    return path.encode("utf-8", "surrogateescape")


def show_path(path: str) -> str:
    """A path fit for a message or a database: what cannot be printed is escaped."""
    text = encode_path(path).decode("utf-8", "backslashreplace")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def path_problem(path: str) -> str:
    """Why no tree may hold this path, as the end of a sentence, or ""."""
    parts = path.split("/")
    any_system_parts = re.split(r"[/\\]", _INVISIBLE.sub("", path))
    if path.startswith("/") or ".." in any_system_parts:
        return "leaves the repository"
    if any(_GIT_FOLDER.fullmatch(part) for part in any_system_parts):
        return "enters .git"
    if "" in parts or "." in parts or "\0" in path:
        return "is not a file's path"
    raw = encode_path(path)
    if len(raw) > MAX_PATH_BYTES or len(parts) > MAX_DEPTH or max(map(len, raw.split(b"/"))) > MAX_NAME_BYTES:
        return "is too long for a file system"
    return ""


def check_path(path: str) -> None:
    if problem := path_problem(path):
        raise InputError(f"The path {show_path(path)[:300]} {problem}.")
