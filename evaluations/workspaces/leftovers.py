"""Noticing that an answer still holds the changes of another one, because its folder was used again."""

from dataclasses import dataclass
from itertools import islice

from evaluations.trees.mirror import Mirror

MOST_FILES = 200
FEWEST_BYTES = 10  # Two answers may well share less than this by chance.


@dataclass(frozen=True)
class Change:
    mirror: Mirror
    start_tree: str
    solution_tree: str

    def paths(self) -> set[str]:
        return set(self.mirror.changes(self.start_tree, self.solution_tree))

    def lines(self, path: str) -> tuple[set[bytes], set[bytes]]:
        """The file's lines before and after, without their indentation."""
        before, after = (
            {line.strip() for line in (self.mirror.read_file(tree, path) or b"").splitlines()}
            for tree in (self.start_tree, self.solution_tree)
        )
        return before, after


def repeated_paths(earlier: Change, later: Change) -> list[str]:
    """The files in which `later` adds all that `earlier` added, or else removes all that it removed."""
    found = []
    for path in islice(sorted(earlier.paths() & later.paths()), MOST_FILES):
        (before, after), (start, now) = earlier.lines(path), later.lines(path)
        added, removed = after - before - start, (before - after) & start
        repeated = added <= now if added else not removed & now
        if repeated and sum(map(len, added or removed)) >= FEWEST_BYTES:
            found.append(path)
    return found
