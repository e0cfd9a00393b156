"""Walks a repository's main line for changes to both code and tests."""

import configparser
import datetime
import re
import tempfile
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.limits import MB, limits
from evaluations.mining.paths import belongs_to_tests, is_code, is_test
from evaluations.patches.file_roles import FileRoles
from evaluations.trees.globs import matches
from evaluations.trees.paths import decode_path
from evaluations.trees.repos import PlainRepo, complaint, git

# Past these, a change is a release or a reformatting, not the fix of one issue.
MAX_FILES = 100
MAX_GOLD_LINES = 2000
MAX_BRANCH_COMMITS = 10  # Of a merge that does not say it is a pull request.
BATCH = 200
SUBMODULE_MODE = b"160000"
_AS_BYTES = {"stdout_as_string": False, "strip_newline_in_stdout": False}

_MERGE_SUBJECT = re.compile(r"Merge(d)? (pull request|branch|remote-tracking|tag|in|PR) ")
_PULL_NUMBER = re.compile(
    r"\AMerge pull request #(\d{1,8})\b|\A.*\(#(\d{1,8})\)\.?$|^See merge request \S*!(\d{1,8})$",
    re.MULTILINE,
)
_TRAILER = re.compile(r"^([\w-]+-by: .*|Change-Id: .*|See merge request .*|-{5,})$\n?", re.I | re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    written_at: datetime.datetime
    committed_at: datetime.datetime
    message: str

    @property
    def pull_number(self) -> int | None:
        found = _PULL_NUMBER.search(self.message)
        return int(found[found.lastindex or 0]) if found else None


@dataclass(frozen=True)
class Change:
    """One commit, or one merged branch, against its first parent."""

    commit: Commit
    branch: list[Commit]  # What a merge brought in, oldest first.
    gold_patch: bytes
    test_patch: bytes

    @property
    def started_at(self) -> datetime.datetime:
        return min(commit.written_at for commit in [self.commit, *self.branch])

    @property
    def message(self) -> str:
        """What its authors wrote, without what git and the forge added."""
        parts: list[str] = []
        for commit in [self.commit, *self.branch]:
            subject, _, body = commit.message.partition("\n")
            subject = "" if _MERGE_SUBJECT.match(subject) else re.sub(r"\s*\(#\d+\)\.?$", "", subject)
            text = re.sub(r"\n{3,}", "\n\n", _TRAILER.sub("", f"{subject}\n{body}")).strip()
            if text and not any(text in part for part in parts):
                parts = [part for part in parts if not text.startswith(part)] + [text]
        return "\n\n".join(parts) or self.commit.message or "This change has no commit message."


class History:
    def __init__(self, git_dir: Path, name: str) -> None:
        self.git_dir, self.name = git_dir, name

    def changes(self, since: str = "", paths: Sequence[str] = ()) -> Generator[Change, None, None]:
        """Newest first. `since` is a date, or a tag or commit that is itself left out.

        The repository is open from the first change until the last, or until the generator is closed.
        """
        with self._open() as repo:
            if not _resolve(repo, "HEAD"):
                raise InputError(f"{self.name} has no commits on its default branch.")
            bound = self._bound(repo, since)

        def walk() -> Generator[Change, None, None]:
            with self._open() as repo:
                yield from _Walk(repo, bound, paths).changes(["HEAD"])

        return walk()

    def read_file(self, commit: str, path: str) -> bytes:
        with self._open() as repo:
            return repo.git.cat_file("blob", f"{commit}:{path}", **_AS_BYTES)

    def origin(self) -> str:
        with self._open() as repo:
            return repo.git.config("remote.origin.url", with_exceptions=False).strip()

    @contextmanager
    def _open(self) -> Iterator[git.Repo]:
        try:
            with PlainRepo(self.git_dir) as repo:
                yield repo
        except (git.GitError, configparser.Error, ValueError) as error:
            raise InputError(f"The history of {self.name} cannot be read: {complaint(error)}") from error

    def _bound(self, repo: git.Repo, since: str) -> list[str]:
        if not since:
            return []
        if re.fullmatch(r"\w[\w./~^+-]*", since) and (commit := _resolve(repo, since)):
            return [f"^{commit}"]
        try:
            start = datetime.datetime.fromisoformat(since)
        except ValueError:
            raise InputError(
                f"Since {since!r} is neither a date such as 2025-03-31 nor a tag or commit of {self.name}."
            ) from None
        return [f"--max-age={max(int(start.replace(tzinfo=start.tzinfo or datetime.UTC).timestamp()), 0)}"]


def _resolve(repo: git.Repo, revision: str) -> str:
    name = f"{revision}^{{commit}}"
    return repo.git.rev_parse("--end-of-options", name, verify=True, quiet=True, with_exceptions=False)


@dataclass(frozen=True)
class _Walk:
    repo: git.Repo
    bound: list[str]
    paths: Sequence[str]

    def _commits(self, revisions: list[str], **options: Any) -> Iterator[Commit]:
        for each in self.repo.iter_commits(revisions, **options):  # type: ignore[arg-type]
            try:
                message = str(each.message)
            except LookupError:  # The commit names an encoding that Python does not know.
                message = self.repo.git.log(
                    "-1", each.hexsha, format="%B", no_show_signature=True, **_AS_BYTES
                ).decode(errors="replace")
                written, committed = map(
                    int,
                    self.repo.git.log("-1", each.hexsha, format="%at %ct", no_show_signature=True).split(),
                )
            else:
                written, committed = each.authored_date, each.committed_date
            parents = [parent.hexsha for parent in each.parents]
            text = message.replace("\r\n", "\n").replace("\0", "").strip()
            yield Commit(each.hexsha, parents, _time(written), _time(committed), text)

    def changes(self, revisions: list[str]) -> Iterator[Change]:
        # `min_parents` also leaves out the oldest commit of a shallow clone, whose parent is missing.
        line = self._commits([*revisions, *self.bound], first_parent=True, min_parents=1)
        while batch := list(islice(line, BATCH)):
            touched = self._touched(batch)
            for commit in batch:
                files = touched.get(commit.id, {})
                roles = self._roles(commit)
                code = [path for path in files if is_code(path, roles)]
                if self.paths and not any(matches(path, glob) for path in code for glob in self.paths):
                    continue
                if not code or not any(
                    is_test(path, roles) and mode.strip(b"0") for path, mode in files.items()
                ):
                    continue
                side = [commit.parents[-1], f"^{commit.parents[0]}"]
                branch = list(self._commits(side, reverse=True)) if len(commit.parents) > 1 else []
                if change := self._change(commit, branch, files, roles):
                    yield change
                elif branch:
                    yield from self.changes(side)

    def _roles(self, commit: Commit) -> FileRoles:
        """It looks in the commit, and for what that deleted in its parent."""

        def found(path: str, kind: str) -> Iterator[Any]:
            for each in (commit.id, commit.parents[0]):
                tree = self.repo.commit(each).tree
                with suppress(KeyError):
                    if (item := tree / path if path else tree).type == kind:
                        yield item

        return FileRoles(
            lambda folder: {
                item.name + "/" * (item.type == "tree")
                for tree in found(folder, "tree")
                for item in [*tree.trees, *tree.blobs]
            },
            lambda path: next((blob.data_stream.read() for blob in found(path, "blob")), None),
        )

    def _touched(self, commits: list[Commit]) -> dict[str, dict[str, bytes]]:
        """By commit, each changed path with its new mode."""
        with tempfile.TemporaryFile() as pairs:
            pairs.write("".join(f"{commit.id} {commit.parents[0]}\n" for commit in commits).encode())
            pairs.seek(0)
            listing = self.repo.git.diff_tree(
                "--stdin", "-r", "-z", "--no-renames", istream=pairs, **_AS_BYTES
            )
        fields = iter(listing.split(b"\0"))
        touched: dict[str, dict[str, bytes]] = {}
        files: dict[str, bytes] = {}
        for field in fields:
            if field.startswith(b":"):
                old_mode, new_mode = field[1:].split()[:2]
                files[decode_path(next(fields))] = old_mode if old_mode == SUBMODULE_MODE else new_mode
            else:
                files = touched.setdefault(field.decode().strip(), {})
        return touched

    def _change(
        self, commit: Commit, branch: list[Commit], files: dict[str, bytes], roles: FileRoles
    ) -> Change | None:
        if len(files) > MAX_FILES or SUBMODULE_MODE in files.values():
            return None
        several_pulls = len({each.pull_number for each in branch} - {None, commit.pull_number}) > 1
        if several_pulls or (len(branch) > MAX_BRANCH_COMMITS and not commit.pull_number):
            return None
        gold, tests = (
            self.repo.git.diff_tree(
                *("-p", "--binary", "--find-renames", commit.parents[0], commit.id, "--"),
                *(path for path in files if belongs_to_tests(path, roles) == hidden),
                **_AS_BYTES,
            )
            for hidden in (False, True)
        )
        if max(len(gold), len(tests)) > limits().patch_mb * MB:
            return None
        if len(re.findall(rb"(?m)^[-+](?!-- |\+\+ )", gold)) > MAX_GOLD_LINES:
            return None
        return Change(commit, branch, gold, tests)


def _time(seconds: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(min(max(seconds, 0), 2**33), datetime.UTC)
