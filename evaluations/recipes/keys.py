"""The keys of a recipe, and the check that each value must pass."""

import datetime
import difflib
import math
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from evaluations.errors import InputError
from evaluations.recipes.commands import PLACEHOLDERS

Check = Callable[[Any, str], Any]  # Takes a value and where it stands; returns it in its settled form.

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _wrong(where: str, expected: str, value: Any) -> InputError:
    shown = "a table" if isinstance(value, dict) else repr(value)
    return InputError(f"{where} must be {expected}, not {shown[:80]}.")


def unknown_key(where: str, key: str, known: Collection[str]) -> InputError:
    close = difflib.get_close_matches(key.lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The keys are: {', '.join(known)}."
    return InputError(f"{where} has an unknown key {key!r}. {hint}")


def table(
    value: Any, where: str, keys: Mapping[str, Check], required: Collection[str] = ()
) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _wrong(where, "a table", value)
    for key in value:
        if key not in keys:
            raise unknown_key(where, key, keys)
    for key in required:
        if key not in value:
            raise InputError(f"{where} needs the key {key!r}.")
    return {key: keys[key](item, f"{where}.{key}") for key, item in value.items()}


def text(value: Any, where: str) -> str:
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise _wrong(where, "text in quotes, and not blank", value)
    if "\xa0" in value.strip():
        raise InputError(f"{where} holds a no-break space, as pasted text can. Type a plain space there.")
    return value.strip()


def texts(value: Any, where: str) -> list[str]:
    """A list of strings. One string stands for a list of one."""
    if isinstance(value, str | float):
        return [text(value, where)]
    if not isinstance(value, list):
        raise _wrong(where, 'a list such as ["one", "two"]', value)
    return [text(item, f"{where}[{number}]") for number, item in enumerate(value, 1)]


def _whole_number(value: Any, where: str) -> int:
    if type(value) is not int or not 0 < value < 2**31:
        raise _wrong(where, "a whole number above zero", value)
    return value


def _seconds_or_none(value: Any, where: str) -> int:
    if type(value) is not int or not 0 <= value < 2**31:
        raise _wrong(where, "a whole number of seconds, or 0 for none", value)
    return value


def _switch(value: Any, where: str) -> bool:
    if not isinstance(value, bool):
        raise _wrong(where, "true or false", value)
    return value


def _number(value: Any, where: str) -> float:
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise _wrong(where, "a number above zero", value)
    return value


def _inner_path(value: Any, where: str) -> str:
    path = posixpath.normpath(text(value, where).replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] == "..":
        raise _wrong(where, "a relative path that stays inside the repository", value)
    return path


def _inner_paths(value: Any, where: str) -> list[str]:
    return [_inner_path(item, where) for item in texts(value, where)]


def _absolute_path(value: Any, where: str) -> str:
    path = posixpath.normpath(text(value, where))
    if not path.startswith("/") or not path.strip("/"):
        raise _wrong(where, 'an absolute path such as "/workspace"', value)
    return path


def _variable(name: str, where: str) -> str:
    if not _VARIABLE.fullmatch(name):
        # The name is left out, since a secret's value may have been pasted in its place.
        raise InputError(f"{where} takes names of environment variables, such as NPM_TOKEN.")
    return name


def _secrets(value: Any, where: str) -> list[str]:
    return [_variable(name, where) for name in texts(value, where)]


def _environment(value: Any, where: str) -> dict[str, str]:
    if not isinstance(value, dict):
        raise _wrong(where, 'a table such as { TZ = "UTC" }', value)
    for name, item in value.items():
        if type(item) not in (str, int) or "\0" in str(item):
            raise _wrong(f"{where}.{name}", "text in quotes", item)
    return {_variable(name, where): str(item) for name, item in value.items()}


def _checks(value: Any, where: str) -> dict[str, str]:
    if not isinstance(value, dict) or not all(name.isprintable() and 0 < len(name) <= 40 for name in value):
        raise _wrong(where, 'a table of short names, such as { lint = "ruff check ." }', value)
    return {name: text(command, f"{where}.{name}") for name, command in value.items()}


def _test_command(value: Any, where: str) -> str:
    command = text(value, where)
    for name in re.findall(r"(?<!\$)\{([\w-]+)\}", command):
        close = difflib.get_close_matches(name.lower(), PLACEHOLDERS, n=1, cutoff=0.75)
        if close and name not in PLACEHOLDERS:
            raise InputError(f"{where} has an unknown placeholder {{{name}}}. Did you mean {{{close[0]}}}?")
    return command


def _host_name(value: Any, where: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,40}", text(value, where)):
        raise _wrong(where, 'a short lower-case name such as "db"', value)
    return value.strip()


def _services(value: Any, where: str) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise _wrong(where, "a list of tables, each under a heading in double brackets", value)
    keys: dict[str, Check] = {
        "name": _host_name,
        "image": text,
        "env": _environment,
        "command": text,
        "ready": text,
    }
    services = [table(item, f"{where}[{n}]", keys, ["name", "image"]) for n, item in enumerate(value, 1)]
    if len({service["name"] for service in services}) < len(services):
        raise InputError(f"{where} has two services of one name.")
    return services


def _server(value: Any, where: str) -> dict[str, str]:
    return table(value, where, {"command": text, "ready": text}, ["command", "ready"])


def _date(value: Any, where: str) -> datetime.date:
    try:
        return datetime.datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise _wrong(where, "a date such as 2024-06-01", value) from None


def conditions(value: Any, where: str) -> dict[str, Any]:
    found = table(value, where, {"touches": texts, "task": texts, "version": texts, "before": _date})
    if not found:
        raise InputError(f"{where} needs one of touches, task, version and before.")
    return found


RECIPE_KEYS: dict[str, Check] = {
    "image": text,
    "dockerfile": text,
    "platform": text,
    "folder": _absolute_path,
    "workdir": _inner_path,
    "env": _environment,
    "secrets": _secrets,
    "install": texts,
    "build": texts,
    "test": _test_command,
    "reports": _inner_paths,
    "services": _services,
    "server": _server,
    "timeout_seconds": _whole_number,
    "checks": _checks,
    "regression_seconds": _seconds_or_none,
    "patch_installs": _switch,
    "memory_mb": _whole_number,
    "disk_mb": _whole_number,
    "processes": _whole_number,
    "cpus": _number,
    "protect": texts,
    "ide_ignore": texts,
}
