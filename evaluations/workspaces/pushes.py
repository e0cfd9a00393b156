"""Reading a pushed pack. It is opened apart, and only the files that it changes enter the mirror."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator
from typing import IO

from evaluations.errors import InputError, LimitError
from evaluations.limits import MB
from evaluations.trees.git import GitError, run_git
from evaluations.trees.mirror import EMPTY_TREE, FOLDER, SUBMODULE, Entry, Mirror
from evaluations.trees.paths import MAX_DEPTH, check_path
from evaluations.workspaces.arrivals import MAX_FILES, Arrival, check_changes, listed
from evaluations.workspaces.handout import Handout, start_tree_named_in
from evaluations.workspaces.litter import find_litter

OTHER_TASK = "This folder holds another task. Clone this task's workspace, and copy any work for it there."
_MAX_FOLDER_BYTES = 32 * MB


def read_pushed_tree(
    pack: IO[bytes], commit: str, handout: Handout, earlier: Collection[str] = ()
) -> Arrival:
    """`earlier` are other start trees whose folders may be carried on in, as along a chain."""
    with tempfile.TemporaryDirectory(prefix="goldrun-push-") as folder:
        pushed = Mirror(folder)
        try:
            pushed.add_pack(pack)
        except GitError as error:
            raise InputError(f"The push arrived damaged. Push again. git said: {error.detail}") from None
        return _Push(pushed, handout, earlier).arrival(commit)


class _Push:
    def __init__(self, pushed: Mirror, handout: Handout, earlier: Collection[str]) -> None:
        self.starts = {"", handout.start_tree, *earlier}
        self.pushed, self.handout, self.mirror = pushed, handout, handout.mirror
        listing = run_git(pushed.path, "cat-file", "--batch-check", "--batch-all-objects").decode()
        self.objects = {oid: (kind, int(size)) for oid, kind, size in map(str.split, listing.splitlines())}
        # Naming an id must not pull gold out of the mirror, so only what was handed out may be named.
        self.handed = {handout.tree: "tree", EMPTY_TREE: "tree"}
        self._note_handed(handout.tree)
        self.visits = 0

    def _note_handed(self, tree: str) -> None:
        for entry in self.mirror.listing(tree).values():
            self.handed[entry.oid] = "tree" if entry.mode == FOLDER else "blob"
            if entry.mode == FOLDER:
                self._note_handed(entry.oid)

    def _holder(self, oid: str, kind: str) -> Mirror:
        if self.handed.get(oid) == kind:
            return self.mirror
        found, size = self.objects.get(oid, ("", 0))
        if found != kind or (kind != "blob" and size > _MAX_FOLDER_BYTES):
            raise InputError(f"The push lacks the {kind} {oid}. Clone the workspace again, or send a patch.")
        return self.pushed

    def arrival(self, commit: str) -> Arrival:
        start = self.mirror.entries(self.handout.start_tree)
        files = dict(self._walk(self._tree_of(commit), ""))
        litter = find_litter(files.keys() - start.keys(), start)
        litter |= {path: f"{path}/" for path, entry in files.items() if entry.mode == SUBMODULE}
        paths = (start.keys() | files.keys()) - litter.keys() - set(self.handout.added_paths)
        edits = {path: files.get(path) for path in paths if files.get(path) != start.get(path)}
        check_changes(
            {path: self.objects.get(new.oid, ("", 0))[1] if new else 0 for path, new in edits.items()}
        )
        for path, entry in list(edits.items()):
            if entry is not None:
                check_path(path)
                content = self._holder(entry.oid, "blob").read(entry.oid)
                if path in start and self._is_lfs_pointer_to(content, start[path]):
                    del edits[path]
                else:
                    self.mirror.write_blob(content)
        return Arrival(self.mirror.edit(self.handout.start_tree, edits), listed(list(litter.values())))

    def _tree_of(self, commit: str) -> str:
        tree, ancestor = "", commit
        while ancestor != self.handout.commit:
            text = self._holder(ancestor, "commit").read(ancestor)
            if not (head := re.match(rb"tree ([0-9a-f]{40})\n(?:parent ([0-9a-f]{40})\n)?", text)):
                raise InputError(f"The pushed commit {ancestor} is damaged.")
            tree = tree or head[1].decode()
            if start_tree_named_in(text) not in self.starts:
                raise InputError(OTHER_TASK)
            if not head[2]:
                break
            ancestor = head[2].decode()
        return tree or self.handout.tree

    def _walk(self, tree: str, prefix: str) -> Iterator[tuple[str, Entry]]:
        for name, entry in self._holder(tree, "tree").listing(tree).items():
            self.visits += 1
            if self.visits > MAX_FILES or prefix.count("/") > MAX_DEPTH:
                raise LimitError(f"The push holds more than {MAX_FILES:,} files, or nests folders too deep.")
            if entry.mode == FOLDER:
                yield from self._walk(entry.oid, f"{prefix}{name}/")
            else:
                yield prefix + name, entry

    def _is_lfs_pointer_to(self, content: bytes, original: Entry) -> bool:
        """With git-lfs installed, `git add` turns a file that we resolved back into its pointer."""
        if len(content) > 1024 or not content.startswith(b"version https://git-lfs."):
            return False
        return hashlib.sha256(self.mirror.read(original.oid)).hexdigest().encode() in content
