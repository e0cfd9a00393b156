"""An assistant's definition: how to install it and how to start it. Each is a TOML file."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_origin

from evaluations.errors import InputError
from evaluations.text import decode_text

BUNDLED = Path(__file__).parent / "definitions"
APIS = ("openai", "anthropic")


@dataclass(frozen=True)
class Definition:
    name: str
    command: str
    label: str = ""
    version: str = ""
    apis: list[str] = field(default_factory=lambda: list(APIS))  # The first is its default.
    install: list[str] = field(default_factory=list)
    needs_install: bool = False  # It has no package, so `install` is left to whoever launches it.
    env: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)  # Its own files, as .gitignore patterns.


def bundled_definitions() -> dict[str, Definition]:
    return {path.stem: read_definition(path) for path in sorted(BUNDLED.glob("*.toml"))}


def find_definition(name_or_path: str) -> Definition:
    bundled = bundled_definitions()
    if name_or_path.lower() in bundled:
        return bundled[name_or_path.lower()]
    if Path(name_or_path).is_file():
        return read_definition(Path(name_or_path))
    raise InputError(
        f"There is no assistant {name_or_path!r}. Choose from {', '.join(bundled)}, or name a TOML file."
    )


def read_definition(path: Path) -> Definition:
    try:
        table = tomllib.loads(decode_text(path.read_bytes(), path.name))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from error
    kinds: dict[str, Any] = {f.name: get_origin(f.type) or f.type for f in fields(Definition)}
    for key, value in table.items():
        if key not in kinds:
            raise InputError(f"{path.name} has an unknown key {key!r}. The keys are: {', '.join(kinds)}.")
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        if not isinstance(value, kinds[key]) or not all(isinstance(item, str) for item in items):
            wanted = {str: "text", bool: "true or false", list: "a list of texts", dict: "a table of texts"}
            raise InputError(f"{path.name}: {key} must be {wanted[kinds[key]]}.")
    if not table.get("command", "").strip():
        raise InputError(f"{path.name} has no command.")
    definition = Definition(**{"name": path.stem} | table)
    if not definition.apis or set(definition.apis) - set(APIS):
        raise InputError(f"{path.name}: apis must list {' or '.join(APIS)}.")
    return definition
