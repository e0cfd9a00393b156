"""Reading what was done to a live sandbox's folder, with `find` and `tar` alone.

The sandbox's own git repository is never trusted: the work may have committed, reset or deleted it.
"""

import tarfile
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from shlex import quote
from typing import IO

from evaluations.errors import LimitError
from evaluations.limits import MB, check_size, limits, setting_name
from evaluations.sandbox import Command, Sandbox
from evaluations.trees.git import run_git
from evaluations.trees.mirror import EXECUTABLE, LINK, REGULAR, Entry, Mirror
from evaluations.trees.paths import decode_path, encode_path, path_problem

LITTER = ["__pycache__/", "*.py[co]", ".*_cache/", "*.egg-info/", "node_modules/", ".venv/", ".coverage"]
READ_SECONDS = 600
# `find` gives 1 and `xargs` 123 when a background process changes a file under them.
GOOD_ENOUGH = (0, 1, 123)


class Unreadable(LimitError):
    """The work left the sandbox in no state to be read."""

    def __str__(self) -> str:
        return "The sandbox's working folder could not be read."


class WatchedFolder:
    """Make it before the work starts, so that what installing changed or added is no part of the work."""

    _user = ""

    def __init__(self, sandbox: Sandbox, mirror: Mirror, start_tree: str, ignore: Sequence[str] = ()) -> None:
        self._sandbox = sandbox
        self._mirror = mirror
        self._start_tree = start_tree
        self._ignore = [*LITTER, *ignore]
        self._tracked = mirror.entries(start_tree).keys()
        self._sizes: dict[str, int] = {}
        self._watching = False
        self._present = self._list()
        self._before = self._read(self._present & self._tracked)
        self._watching = True

    def tree(self) -> str:
        """The start tree with the work's changes. Raises `LimitError` if they cannot be a patch."""
        present = self._list()
        added = self._not_ignored(present - self._before.keys() - self._left_alone(), present)
        if len(added) > limits().patch_files:
            raise LimitError(
                f"The work added {len(added):,} files, past the limit of {limits().patch_files:,} "
                f"({setting_name('patch_files')})."
            )
        after = self._read(added | (present & self._tracked))
        edits: dict[str, Entry | None] = dict.fromkeys(self._before.keys() - present)
        edits |= {path: entry for path, entry in after.items() if entry != self._before.get(path)}
        return self._mirror.edit(self._start_tree, edits)

    def _left_alone(self) -> set[str]:
        return self._present

    def _list(self, condition: str = "") -> set[str]:
        script = rf"find . -xdev -name .git -prune -o \( -type f -o -type l \) {condition} -print0"
        with self._output(script) as listing:
            paths = (decode_path(raw.removeprefix(b"./")) for raw in listing.read().split(b"\0"))
            return {path for path in paths if path and not path_problem(path)}

    def _read(self, paths: Collection[str]) -> dict[str, Entry]:
        if not paths:
            return {}
        names = b"".join(b"./%s\0" % encode_path(path) for path in paths)
        with self._output("TAR_OPTIONS=--no-unquote xargs -0 tar -cf -", names) as stream:
            try:
                with tarfile.open(fileobj=stream, mode="r:", ignore_zeros=True, encoding="utf-8") as archive:
                    return dict(self._entries(archive, paths))
            except (tarfile.TarError, KeyError) as error:
                raise Unreadable from error

    def _entries(self, archive: tarfile.TarFile, paths: Collection[str]) -> Iterator[tuple[str, Entry]]:
        grown = 0
        for member in archive:
            if (path := member.name.removeprefix("./")) not in paths:
                continue
            if self._watching:
                grown += max(0, member.size - self._sizes.get(path, 0))
                check_size("What the work added", grown, "patch_mb")
            else:
                self._sizes[path] = member.size
            if member.issym():
                yield path, Entry(LINK, self._mirror.write_blob(encode_path(member.linkname)))
            elif content := archive.extractfile(member):
                mode = EXECUTABLE if member.mode & 0o100 else REGULAR
                yield path, Entry(mode, self._mirror.write_blob(content.read()))

    def _not_ignored(self, paths: set[str], present: set[str]) -> set[str]:
        """Drop what the folder's .gitignore files leave out, as `git add` would."""
        if not paths:
            return paths
        folders = {str(parent) for path in paths for parent in Path(path).parents}
        rules = {str(Path(folder, ".gitignore")) for folder in folders} & present
        with tempfile.TemporaryDirectory() as scratch:
            work, excludes = Path(scratch, "work"), Path(scratch, "excludes")
            work.mkdir()
            excludes.write_text("\n".join(self._ignore))
            for path, entry in self._read(rules).items():
                (work / path).parent.mkdir(parents=True, exist_ok=True)
                (work / path).write_bytes(self._mirror.read(entry.oid)[:MB])
            ignored = run_git(
                self._mirror.path,
                *(f"--work-tree={work}", "-c", f"core.excludesFile={excludes}"),
                *("check-ignore", "--no-index", "--stdin", "-z"),
                stdin=b"".join(b"./%s\0" % encode_path(path) for path in paths),
                cwd=work,
                allowed_exits=(0, 1),
            )
        return paths - {decode_path(raw.removeprefix(b"./")) for raw in ignored.split(b"\0")}

    def _output(self, script: str, stdin: bytes = b"") -> IO[bytes]:
        output = tempfile.TemporaryFile()  # noqa: SIM115
        script = f"cd {quote(self._sandbox.folder)} || exit 2; {script} 2>/dev/null"
        ended = self._sandbox.exec(
            Command(script, READ_SECONDS, "/", stdin=stdin, user=self._user), output.write
        )
        if ended.code not in GOOD_ENOUGH or ended.limit:
            output.close()
            raise Unreadable
        output.seek(0)
        return output


class WatchedImageFolder(WatchedFolder):
    """For a terminal task, whose image's files are in no tree: any that changed appear whole."""

    _user = "root"

    def __init__(self, sandbox: Sandbox, mirror: Mirror, start_tree: str, ignore: Sequence[str] = ()) -> None:
        super().__init__(sandbox, mirror, start_tree, ignore)
        self._marker = f"{sandbox.scratch}/started"
        self._output(f"touch {self._marker}").close()

    def _left_alone(self) -> set[str]:
        return self._present - self._list(f"-newer {self._marker}")
