"""A workspace's folder on the evaluator's own machine."""

import hashlib
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

from evaluations.configuration import variables
from evaluations.errors import InputError, PlatformError
from evaluations.trees.git import GitError, plain_environment
from evaluations.trees.paths import decode_path, encode_path
from evaluations.workspaces.handout import AUTHOR_ADDRESS, IDE_IGNORE_FILES
from evaluations.workspaces.litter import DEPENDENCY_FOLDERS, ENVIRONMENT_MARKS, find_litter

# Files come out and go back byte for byte, whatever the repository or the user has configured.
EXACT_BYTES = "* -text -filter -ident !working-tree-encoding\n"
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = path / ".git" / "goldrun-saved"  # The digests of the patches written from here.

    def start_commit(self) -> str:
        """The commit that the folder was handed out with, or "" if it is no workspace."""
        if not (self.path / ".git" / "HEAD").is_file():
            return ""
        roots = self._git(
            "log", "--all", "--no-show-signature", "--max-parents=0", "--format=%ae %H"
        ).decode()
        ours = [line.split()[-1] for line in roots.splitlines() if line.startswith(f"{AUTHOR_ADDRESS} ")]
        return ours[-1] if ours else ""

    def patch(self, ide_files: Collection[str]) -> bytes:
        """All that differs from the start commit, committed or not, less litter. The index is left alone."""
        start = self.start_commit()
        with tempfile.TemporaryDirectory() as scratch:
            index = Path(scratch, "index")
            if (self.path / ".git" / "index").exists():
                shutil.copy2(self.path / ".git" / "index", index)
            self._git("add", "-u", index=index)
            known = self._paths("ls-tree", "-r", "--name-only", start)
            staged = self._paths("ls-files", index=index)
            untracked = self._paths("ls-files", "--others", "--exclude-standard", index=index)
            litter = find_litter((staged | untracked) - known, known).keys()
            # A name that ends in a slash is a repository of its own, whose files git does not list.
            new = [path for path in untracked - litter if not path.endswith("/")]
            for option, paths in (("--force-remove", staged & litter), ("--add", new)):
                names = b"".join(encode_path(path) + b"\0" for path in paths)
                self._git("update-index", option, "--replace", "-z", "--stdin", stdin=names, index=index)
            spared = [f":(top,exclude,literal){path}" for path in ide_files]
            return self._git(
                "diff-index",
                "--cached",
                "-p",
                "-M",
                "--binary",
                "--full-index",
                start,
                "--",
                *spared,
                index=index,
            )

    def note_saved(self) -> None:
        with self._saved.open("a") as saved:
            saved.write(f"{hashlib.sha256(self.patch(IDE_IGNORE_FILES)).hexdigest()}\n")

    def check_replaceable(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_dir() or (any(self.path.iterdir()) and not self.start_commit()):
            raise InputError(f"{self.path} is not empty and is not a workspace. Choose another with --dir.")
        patch = self.patch(IDE_IGNORE_FILES) if self.start_commit() else b""
        saved = self._saved.read_text() if self._saved.exists() else ""
        if patch and hashlib.sha256(patch).hexdigest() not in saved:
            raise InputError(
                f"{self.path} holds work that no patch has saved, so it was left as it is. Save it with "
                "`goldrun generate-patch`, choose another folder with --dir, or delete this one."
            )

    def replace_with(self, bundle: Path, aside: Path) -> None:
        """Become a clone of `bundle`, keeping dependencies. What no patch holds moves to `aside`."""
        self.path.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".goldrun-", dir=self.path) as scratch:
            settings = ["core.autocrlf=false", "core.longpaths=true", f"core.excludesFile={os.devnull}"]
            options = [f"--config={setting}" for setting in settings]
            self._git("clone", "-q", "-n", "--template=", *options, str(bundle), scratch, plain=True)
            fresh = Folder(Path(scratch))
            fresh._git("remote", "remove", "origin", plain=True)
            (fresh.path / ".git" / "info").mkdir(exist_ok=True)
            (fresh.path / ".git" / "info" / "attributes").write_bytes(EXACT_BYTES.encode())
            if self.start_commit():
                self._clear(aside, spare=fresh.path.name)
            (fresh.path / ".git").rename(self.path / ".git")
        self._git("reset", "-q", "--hard", plain=True)

    def _clear(self, aside: Path, spare: str) -> None:
        start = self.start_commit()
        tracked = self._paths("ls-tree", "-r", "--name-only", start)
        own = tracked | {path[:at] for path in tracked for at, letter in enumerate(path) if letter == "/"}
        has_commits = self._git("rev-list", "--all").decode().split() != [start]
        patched = self._paths("diff-index", "--name-only", start, "--", *IDE_IGNORE_FILES)

        def clear(folder: Path, prefix: str) -> None:
            for child in sorted(folder.iterdir()):
                path, is_folder = prefix + child.name, child.is_dir() and not child.is_symlink()
                if path == spare or (path not in own and _holds_dependencies(child)):
                    continue
                if is_folder and (child.name in CACHES or (path == ".git" and not has_commits)):
                    shutil.rmtree(child, onerror=_remove_read_only)
                elif is_folder and child.name != ".git":
                    clear(child, f"{path}/")
                    if not any(child.iterdir()):
                        child.rmdir()
                elif path in tracked and path not in patched:
                    child.unlink()
                else:
                    (aside / path).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(child, aside / path)

        clear(self.path, "")

    def _paths(self, command: str, *arguments: str, index: Path | None = None) -> set[str]:
        return set(decode_path(self._git(command, "-z", *arguments, index=index)).split("\0")) - {""}

    def _git(
        self, *arguments: str, stdin: bytes = b"", index: Path | None = None, plain: bool = False
    ) -> bytes:
        """A folder that its user cloned must be read with the line-end settings that it was cloned with."""
        env = {name: value for name, value in variables().items() if not name.startswith("GIT_")}
        env = plain_environment() if plain else env
        if index:
            env["GIT_INDEX_FILE"] = str(index)
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self.path, env=env, input=stdin, capture_output=True
            )
        except FileNotFoundError:
            raise PlatformError("Goldrun needs git. Install it and put it on PATH.") from None
        if done.returncode:
            raise GitError(arguments[0], done.stderr.decode(errors="replace").strip())
        return done.stdout


def _holds_dependencies(path: Path) -> bool:
    named = DEPENDENCY_FOLDERS.fullmatch(path.name) is not None
    return named or (path.is_dir() and any((path / mark).exists() for mark in ENVIRONMENT_MARKS))


def _remove_read_only(remove: Callable[[str], object], path: str, error: object) -> None:
    """Git's objects are read-only, and Windows will not delete such files."""
    os.chmod(path, stat.S_IWRITE)
    remove(path)
