"""Keeps git packs few, and tells which objects they hold."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from evaluations.trees.git import run_git
from evaluations.trees.objects import ids_in_pack

T = TypeVar("T")

FEW_PACKS = 16
ID_BYTES = 20


def worth_merging(sizes: Mapping[T, int]) -> list[T]:
    """None of a few packs. Of more, the smallest, so that each one left is twice all below it together.

    A byte is thus rewritten only a few times, however many packs come after it.
    """
    if len(sizes) <= FEW_PACKS:
        return []
    ordered, below, taken = sorted(sizes, key=sizes.__getitem__), 0, 0
    for place, pack in enumerate(ordered, start=1):
        if sizes[pack] < 2 * below:
            taken = place
        below += sizes[pack]
    return ordered[:taken]


def merge(git_dir: Path, packs: list[Path]) -> Path:
    """Replace these pack files of a repository with one that holds every object of theirs."""
    folder = git_dir / "objects" / "pack"
    ids = b"".join(map(ids_in_pack, packs)).hex("\n", ID_BYTES).encode() + b"\n"
    options = ("--delta-base-offset", "--window=0", "-q")
    name = run_git(git_dir, "pack-objects", *options, str(folder / "pack"), stdin=ids).decode().strip()
    merged = folder / f"pack-{name}.pack"
    for pack in set(packs) - {merged}:
        for suffix in (".idx", ".rev", ".pack"):  # Readers find a pack by its index.
            pack.with_suffix(suffix).unlink(missing_ok=True)
    return merged


class ObjectIds:
    """The ids in some packs. Each pack's are given as its index has them: raw, sorted and joined."""

    def __init__(self, tables: Iterable[bytes]) -> None:
        self._tables = sorted(tables, key=len, reverse=True)

    def __contains__(self, oid: object) -> bool:
        raw = bytes.fromhex(str(oid))
        return any(_holds(table, raw) for table in self._tables)


def _holds(table: bytes, raw: bytes) -> bool:
    starts = range(0, len(table), ID_BYTES)
    place = bisect_left(starts, raw, key=lambda at: table[at : at + ID_BYTES])
    return table.startswith(raw, place * ID_BYTES)
