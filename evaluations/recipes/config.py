"""Reading benchmark.toml."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.recipes.keys import RECIPE_KEYS, Check, conditions, table, unknown_key
from evaluations.recipes.keys import text as checked_text

KNOWN_REPOSITORIES = {
    "freeCodeCamp": "freeCodeCamp/freeCodeCamp",
    "torchtune": "pytorch/torchtune",
    "wagtail": "wagtail/wagtail",
    "junit5": "junit-team/junit5",
    "json": "nlohmann/json",
}

_TOP_KEYS = ("apply", "terminal_network", "repos")
_OWNER_AND_NAME = re.compile(r"[A-Za-z0-9][\w-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_REMOTE = re.compile(r"[A-Za-z][\w+.-]*::?//|[\w.-]+@[\w.-]+:|\w+::")


@dataclass(frozen=True)
class Override:
    when: dict[str, Any]
    keys: dict[str, Any]


@dataclass(frozen=True)
class RepoConfig:
    url: str = ""
    keys: dict[str, Any] = field(default_factory=dict)
    overrides: list[Override] = field(default_factory=list)


@dataclass(frozen=True)
class Config:
    lenient: bool = False
    repos: dict[str, RepoConfig] = field(default_factory=dict)
    folder: Path | None = None  # None for text from the browser, which may not name the host's files.
    name: str = "benchmark.toml"
    terminal_network: bool = False  # Terminal tasks that ask for a network may have one.

    def repo(self, repo: str) -> RepoConfig:
        """The table for "owner/name" or a repo_name. Either spelling finds the other if only one fits."""
        if repo in self.repos:
            return self.repos[repo]
        wanted = repo.lower()
        same = [name for name in self.repos if name.lower() == wanted] or [
            name
            for name in self.repos
            if name.lower() == wanted.rpartition("/")[2] or name.lower().rpartition("/")[2] == wanted
        ]
        return self.repos[same[0]] if len(same) == 1 else RepoConfig()

    def dockerfile_beside(self, value: str) -> Path | None:
        """The file on this host that a `dockerfile` key names, if it names one."""
        return self.folder / value if self.folder and os.path.isfile(self.folder / value) else None

    def url(self, repo: str) -> str:
        """The git URL or path at which a repository is read."""
        if url := self.repo(repo).url:
            if _REMOTE.match(url) or self.folder is None:
                return url
            return str((self.folder / Path(url).expanduser()).resolve())
        known = {name.lower(): full for name, full in KNOWN_REPOSITORIES.items()}
        full = known.get(repo.lower(), repo)
        if _OWNER_AND_NAME.fullmatch(full):
            return f"https://github.com/{full}.git"
        raise InputError(
            f"Where is the repository {repo!r}? Give its git URL or path as `url` under "
            f"{heading(repo)} in {self.name}, the file that --config names."
        )


def heading(repo: str) -> str:
    return f"[{_table_name(repo)}]"


def _table_name(repo: str) -> str:
    return f"repos.{repo}" if re.fullmatch(r"[A-Za-z0-9_-]+", repo) else f'repos."{repo}"'


def parse_config(text: str, folder: Path | None = None, name: str = "benchmark.toml") -> Config:
    """Check the whole file. Relative paths in it start at `folder`."""
    try:
        document = tomllib.loads(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}.") from None
    for key in document:
        if key in RECIPE_KEYS or key == "url":
            raise InputError(f"{name}: {key!r} belongs under a heading such as [repos.NAME].")
        if key not in _TOP_KEYS:
            raise unknown_key(name, key, _TOP_KEYS)
    mode = document.get("apply", "exact")
    if str(mode).strip().lower() not in ("exact", "lenient"):
        raise InputError(f'{name}: apply must be "exact" or "lenient", not {mode!r}.')
    terminal_network = document.get("terminal_network", False)
    if not isinstance(terminal_network, bool):
        raise InputError(f"{name}: terminal_network must be true or false, not {terminal_network!r}.")
    tables = document.get("repos", {})
    if not isinstance(tables, dict):
        raise InputError(f"{name}: each repository needs a heading such as [repos.NAME].")
    repos = {repo: _repo(keys, f"{name}: {_table_name(repo)}") for repo, keys in tables.items()}
    return Config(mode.strip().lower() == "lenient", repos, folder, name, terminal_network)


def _repo(value: Any, where: str) -> RepoConfig:
    checks: dict[str, Check] = {"url": checked_text, **RECIPE_KEYS, "overrides": _overrides}
    keys = _one_image(table(value, where, checks), where)
    return RepoConfig(url=keys.pop("url", ""), overrides=keys.pop("overrides", []), keys=keys)


def _overrides(value: Any, where: str) -> list[Override]:
    if not isinstance(value, list):
        raise InputError(f"{where} needs a heading in double brackets: [[repos.NAME.overrides]].")
    overrides = []
    for number, item in enumerate(value, 1):
        place = f"{where}[{number}]"
        keys = _one_image(table(item, place, {"when": conditions, **RECIPE_KEYS}, ["when"]), place)
        overrides.append(Override(keys.pop("when"), keys))
    return overrides


def _one_image(keys: dict[str, Any], where: str) -> dict[str, Any]:
    if "image" in keys and "dockerfile" in keys:
        raise InputError(f"{where} has both image and dockerfile. Keep one.")
    return keys
