"""Writing keys as the text of benchmark.toml."""

import json
import re
from collections.abc import Mapping
from typing import Any

from evaluations.recipes.recipe import Recipe

LINE_CHARS = 100


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        items = [_value(item) for item in value]
        short = f"[{', '.join(items)}]"
        return (
            short if len(short) <= LINE_CHARS else "[\n" + "".join(f"    {item},\n" for item in items) + "]"
        )
    if isinstance(value, str) and value.isprintable() and "'" not in value and re.search(r'["\\]', value):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else json.dumps(key, ensure_ascii=False)


def repo_table(repo: str, keys: Mapping[str, Any]) -> str:
    """A repository's table, followed by those of its `overrides`."""
    name = f"repos.{_key(repo)}"
    tables = [(f"[{name}]", keys), *((f"[[{name}.overrides]]", each) for each in keys.get("overrides", []))]
    return "\n".join(
        f"{heading}\n"
        + "".join(f"{key} = {_value(value)}\n" for key, value in table.items() if key != "overrides")
        for heading, table in tables
    )


def recipe_keys(recipe: Recipe) -> dict[str, Any]:
    """The keys that would pin a recipe as it is, to be corrected. Of several suites, the first."""
    keys: dict[str, Any] = {"workdir": recipe.workdir if recipe.workdir != "." else "", "env": recipe.env}
    keys = {key: value for key, value in keys.items() if value} | {"install": recipe.install}
    for suite in recipe.suites[:1]:
        if suite.workdir == recipe.workdir:
            keys |= {"build": suite.build, "test": suite.test} | (
                {"reports": suite.reports} if suite.reports else {}
            )
    return keys
