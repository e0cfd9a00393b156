"""What an evaluator sent back, made into a solution tree."""

from dataclasses import dataclass

from evaluations.errors import LimitError, NotApplied
from evaluations.limits import MB, limits, setting_name
from evaluations.patches.applying import UNPACKED_PER_PATCH_LIMIT, apply_patch
from evaluations.trees.paths import show_path
from evaluations.workspaces.handout import Handout
from evaluations.workspaces.litter import find_litter

MAX_FILES = 500_000  # In a whole folder, dependencies included.


@dataclass(frozen=True)
class Arrival:
    tree: str
    left_out: list[str]


def listed(names: list[str]) -> list[str]:
    return sorted(set(map(show_path, names)))


def check_changes(sizes: dict[str, int]) -> None:
    """Refuse changed files that could never make a patch within the limits, before they are read."""
    allowed = limits()
    if len(sizes) > 2 * allowed.patch_files:  # A rename is two paths, but one file of a patch.
        limit = f"{allowed.patch_files:,} files ({setting_name('patch_files')})"
        raise LimitError(f"This changes {len(sizes):,} files, more than the limit of {limit}.")
    if sum(sizes.values()) > allowed.patch_mb * MB * UNPACKED_PER_PATCH_LIMIT:
        largest = show_path(max(sizes, key=lambda path: sizes[path]))
        limit = f"{allowed.patch_mb} MB ({setting_name('patch_mb')})"
        raise LimitError(
            f"The changes are too large for a patch's limit of {limit}. The largest is {largest}."
        )


def without_litter(handout: Handout, patch: bytes) -> tuple[bytes, list[str]]:
    """The patch as it came, unless it adds litter or changes our IDE files. Then it is written anew."""
    mirror, start_tree = handout.mirror, handout.start_tree
    try:
        applied = apply_patch(mirror, start_tree, patch, protected=set(handout.added_paths).__contains__)
    except NotApplied:
        return patch, []
    tree, start = applied.tree, mirror.entries(start_tree)
    litter = find_litter(mirror.changes(start_tree, tree).keys() - start.keys(), start)
    if not litter and not applied.ignored_paths:
        return patch, []
    return mirror.diff(start_tree, mirror.edit(tree, dict.fromkeys(litter))), listed(list(litter.values()))
