"""The view of a repository that detection works on."""

import datetime
import json
import posixpath
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from evaluations.recipes.fallbacks import Fallback


@dataclass(frozen=True)
class Project:
    """A folder of a tree. Paths are relative to it, and a file that is missing or broken reads as empty."""

    paths: Collection[str]
    read: Callable[[str], bytes | None]
    version: str = ""
    date: datetime.date | None = None
    tag: str = ""  # The last version tag in the history of its commit.
    fallback: str = Fallback.NONE

    @property
    def cutoff(self) -> datetime.date | None:
        """Packages published from this day on are left out. It is a month's first, so that tasks share it."""
        if self.date is None or self.fallback == Fallback.TODAYS_PACKAGES:
            return None
        day = min(self.date, datetime.date(9998, 1, 1))
        return (day.replace(day=28) + datetime.timedelta(days=4)).replace(day=1)

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def below(self, folder: str) -> "Project":
        if folder == ".":
            return self
        paths = {path[len(folder) + 1 :] for path in self.paths if path.startswith(f"{folder}/")}
        return replace(self, paths=paths, read=lambda path: self.read(f"{folder}/{path}"))

    def text(self, path: str) -> str:
        content = self.read(path) if path in self.paths else None
        return (content or b"").decode("utf-8-sig", "replace")

    def toml(self, path: str, *keys: str) -> dict[str, Any]:
        return self._table(tomllib.loads, path, keys)

    def json(self, path: str, *keys: str) -> dict[str, Any]:
        return self._table(json.loads, path, keys)

    def _table(self, parse: Callable[[str], Any], path: str, keys: tuple[str, ...]) -> dict[str, Any]:
        try:
            value = parse(self.text(path))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    def nearest(self, path: str, *names: str) -> str | None:
        """The closest folder above `path` that holds one of the named files."""
        while path:
            path = posixpath.dirname(path)
            if any(posixpath.join(path, name) in self.paths for name in names):
                return path or "."
        return None


@dataclass(frozen=True)
class Detected:
    """What an ecosystem's manifests say. `install` never depends on the task, so that tasks share it."""

    image: str
    install: list[str]
    test: str
    reports: list[str] = field(default_factory=list)
    build: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    test_folder: str = "."  # Where `build` and `test` run, below the project.
