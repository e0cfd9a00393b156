"""A start tree as an evaluator gets it: one commit, or a zip, with nothing else in reach."""

import re
import time
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from evaluations.setups import Setup
from evaluations.trees.git import run_git
from evaluations.trees.mirror import LINK, REGULAR, SUBMODULE, Entry, Mirror
from evaluations.trees.paths import encode_path

BRANCH = "main"
AUTHOR_ADDRESS = "workspace@goldrun.invalid"
IDE_IGNORE_FILES = (".cursorignore", ".codeiumignore", ".aiderignore", ".aiexclude")

# The commit is the same whenever it is made, and says nothing that an assistant could search for.
_SIGNATURE = f"Goldrun <{AUTHOR_ADDRESS}> 946684800 +0000"
_START_LINE = re.compile(rb"^Goldrun-Start: ([0-9a-f]{40})$", re.MULTILINE)


@dataclass(frozen=True)
class Handout:
    mirror: Mirror
    start_tree: str
    tree: str  # The start tree, with the recipe's IDE ignore files and the tool's instruction files.
    commit: str

    @property
    def added_paths(self) -> list[str]:
        """Files that are ours, not the task's. No change to them reaches a patch."""
        return list(self.mirror.changes(self.start_tree, self.tree))

    def write_pack(self, out: IO[bytes]) -> None:
        options = ("--revs", "--stdout", "--delta-base-offset", "--window=0", "-q")
        run_git(self.mirror.path, "pack-objects", *options, stdin=f"{self.commit}\n".encode(), stdout=out)

    def write_bundle(self, out: IO[bytes]) -> None:
        """A file that `git clone` takes in place of a URL."""
        out.write(f"# v2 git bundle\n{self.commit} HEAD\n{self.commit} refs/heads/{BRANCH}\n\n".encode())
        self.write_pack(out)

    def write_zip(self, folder: str, out: IO[bytes]) -> None:
        now = time.localtime()[:6]
        with zipfile.ZipFile(out, "w") as archive:
            archive.mkdir(folder, 0o755)
            for path, entry in self.mirror.entries(self.tree).items():
                if entry.mode != SUBMODULE:
                    member = zipfile.ZipInfo(f"{folder}/{zip_name(path)}", now)
                    member.create_system = 3  # Unix, whose modes follow.
                    member.external_attr = (LINK | 0o777 if entry.mode == LINK else entry.mode) << 16
                    archive.writestr(member, self.mirror.read(entry.oid), zipfile.ZIP_DEFLATED, 1)


def hand_out(
    mirror: Mirror, start_tree: str, ide_ignore: Sequence[str] = (), setup: Setup | None = None
) -> Handout:
    edits = {}
    for name in IDE_IGNORE_FILES if ide_ignore else ():
        theirs = (mirror.read_file(start_tree, name) or b"").splitlines()
        lines = [*theirs, *(pattern.encode() for pattern in ide_ignore), b""]
        edits[name] = Entry(REGULAR, mirror.write_blob(b"\n".join(lines)))
    tree = (setup or Setup()).laid_over(mirror, mirror.edit(start_tree, edits))
    text = (
        f"tree {tree}\nauthor {_SIGNATURE}\ncommitter {_SIGNATURE}\n\nStart\n\nGoldrun-Start: {start_tree}\n"
    )
    return Handout(mirror, start_tree, tree, mirror.objects.write("commit", text.encode()))


def start_tree_named_in(commit: bytes) -> str:
    """The start tree that a workspace's first commit was made for, even after amending, or ""."""
    found = _START_LINE.search(commit)
    return found[1].decode() if found else ""


def zip_name(path: str) -> str:
    """Names in a zip are UTF-8, so any other byte is spelled out."""
    return re.sub(r"[\udc80-\udcff]", lambda found: f"%{encode_path(found[0]).hex()}", path)


def folder_name(repo: str) -> str:
    """A workspace's folder is named for the repository alone, and is safe in any shell."""
    return (
        re.sub(r"[^A-Za-z0-9_.-]+", "-", repo.rstrip("/").rpartition("/")[2]).strip(".-")[:80] or "workspace"
    )
