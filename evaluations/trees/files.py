"""Files in memory, from which a tree is made."""

from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    content: bytes  # For a link, its target.
    mode: int = 0o100644


Files = dict[str, File]
