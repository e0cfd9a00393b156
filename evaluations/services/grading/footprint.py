"""How much a patch changes, against gold. Tests are left out of both, since gold never holds any."""

from collections.abc import Sequence
from functools import lru_cache

from evaluations.metrics import FootprintMetrics
from evaluations.mining.paths import is_test
from evaluations.trees.git import run_git
from evaluations.trees.mirror import Mirror
from evaluations.trees.paths import decode_path


def footprint_of(
    mirror: Mirror, start_tree: str, gold_tree: str, solution_tree: str, dropped_paths: Sequence[str]
) -> FootprintMetrics:
    """`dropped_paths` were in the patch but not applied. A test that was added to a hidden file is one."""
    gold, patch = _lines(mirror, start_tree, gold_tree), _lines(mirror, start_tree, solution_tree)
    # A file that gold changes is source, whatever it is called.
    tests = {path for path in patch if path not in gold and is_test(path)}
    source = patch.keys() - tests
    return {
        "files": len(source),
        "lines": sum(sum(patch[path]) for path in source),
        "gold_files": len(gold),
        "gold_lines": sum(map(sum, gold.values())),
        "outside_gold": len(source - gold.keys()),
        "adds_tests": any(patch[path][0] for path in tests) or any(map(is_test, dropped_paths)),
    }


@lru_cache(maxsize=256)
def _lines(mirror: Mirror, old: str, new: str) -> dict[str, tuple[int, int]]:
    """The lines added to each changed file and removed from it. A binary file has none."""
    rows = run_git(mirror.path, "diff-tree", "-r", "-z", "--numstat", "--no-renames", old, new).split(b"\0")
    counts = (row.split(b"\t", 2) for row in rows[:-1])
    return {
        decode_path(path): (0, 0) if added == b"-" else (int(added), int(removed))
        for added, removed, path in counts
    }
