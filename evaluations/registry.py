"""Named plug-ins, imported when first used so that commands start quickly."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import TypeVar

T = TypeVar("T")


class Registry(Mapping[str, T]):
    """Maps a name to the object at "package.module" or "package.module:attribute"."""

    def __init__(self, **paths: str) -> None:
        self._paths = paths

    def register(self, name: str, path: str) -> None:
        """Add an entry after the others. Nothing is imported yet."""
        if name in self._paths:
            raise ValueError(f"{name!r} is already registered, as {self._paths[name]}.")
        self._paths[name] = path

    def unregister(self, name: str) -> None:
        del self._paths[name]

    def __getitem__(self, name: str) -> T:
        return resolve_name(self._paths[name])

    def __contains__(self, name: object) -> bool:
        return name in self._paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)
