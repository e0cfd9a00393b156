"""Writing keys as the text of benchmark.toml."""

import json
from collections.abc import Mapping
from typing import Any

from evaluations.recipes.recipe import Recipe

LINE_CHARS = 100


def _item(value: Any) -> Any:
    """A value laid out as people write it: tables inline, long lists on several lines, few escapes."""
    import tomlkit

    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(len(array.as_string()) > LINE_CHARS)
    if isinstance(value, str) and "\x1b" in value:  # tomlkit would write \e, which tomllib refuses.
        return tomlkit.string(
            json.dumps(value, ensure_ascii=False)[1:-1].replace("\x7f", "\\u007f"), escape=False
        )
    if isinstance(value, str) and value.isprintable() and "'" not in value:
        return tomlkit.string(value, literal='"' in value or "\\" in value)
    return value


def repo_table(repo: str, keys: Mapping[str, Any]) -> str:
    """A repository's table, followed by those of its `overrides`."""
    import tomlkit

    def items(table: Mapping[str, Any]) -> dict[str, Any]:
        return {key: _item(value) for key, value in table.items() if key != "overrides"}

    overrides = [items(each) for each in keys.get("overrides", [])]
    return tomlkit.dumps({"repos": {repo: items(keys) | ({"overrides": overrides} if overrides else {})}})


def with_key(config_text: str, repo: str, key: str, value: Any) -> str:
    """benchmark.toml with one key of a repository set. Its comments and its layout stay."""
    import tomlkit

    text = config_text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    document = tomlkit.parse(text)
    repos = document.get("repos", {})
    if repo in repos:
        repos[repo][key] = _item(value)
    elif isinstance(repos, tomlkit.items.InlineTable):
        repos[repo] = _item({key: value})
    else:  # At the end, where a new heading cannot take in keys that follow it.
        return f"{text.rstrip()}\n\n{repo_table(repo, {key: value})}".lstrip()
    return tomlkit.dumps(document)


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
