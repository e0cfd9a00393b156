"""Walks a repository's main line for changes to both code and tests."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluations.errors import InputError
from evaluations.limits import MB, limits
from evaluations.mining.paths import belongs_to_tests, is_code, is_test
from evaluations.trees.git import GitError, run_git
from evaluations.trees.globs import matches
from evaluations.trees.paths import decode_path

# Past these, a change is a release or a reformatting, not the fix of one issue.
MAX_FILES = 100
MAX_GOLD_LINES = 2000
MAX_BRANCH_COMMITS = 10  # Of a merge that does not say it is a pull request.
BATCH = 200
SUBMODULE_MODE = b"160000"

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

    def changes(self, since: str = "", paths: Sequence[str] = ()) -> Iterator[Change]:
        """Newest first. `since` is a date, or a tag or commit that is itself left out."""
        if not self._resolve("HEAD"):
            raise InputError(f"{self.name} has no commits on its default branch.")
        bound = self._bound(since)
        return self._walk(["HEAD"], bound, paths)

    def read_file(self, commit: str, path: str) -> bytes:
        return self._git("cat-file", "blob", f"{commit}:{path}")

    def origin(self) -> str:
        return decode_path(self._git("config", "remote.origin.url", allowed_exits=(0, 1))).strip()

    def _git(self, *arguments: str, stdin: bytes = b"", allowed_exits: tuple[int, ...] = (0,)) -> bytes:
        env = {"GIT_LITERAL_PATHSPECS": "1"}
        try:
            return run_git(
                self.git_dir, *arguments, stdin=stdin, env=env, cwd=self.git_dir, allowed_exits=allowed_exits
            )
        except GitError as error:
            raise InputError(f"The history of {self.name} cannot be read: {error.detail}") from error

    def _resolve(self, revision: str) -> str:
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        return self._git(*arguments, allowed_exits=(0, 1)).decode().strip()

    def _bound(self, since: str) -> list[str]:
        if not since:
            return []
        if re.fullmatch(r"\w[\w./~^+-]*", since) and (commit := self._resolve(since)):
            return [f"^{commit}"]
        try:
            start = datetime.datetime.fromisoformat(since)
        except ValueError:
            raise InputError(
                f"Since {since!r} is neither a date such as 2025-03-31 nor a tag or commit of {self.name}."
            ) from None
        return [f"--max-age={max(int(start.replace(tzinfo=start.tzinfo or datetime.UTC).timestamp()), 0)}"]

    def _commits(self, *arguments: str) -> list[Commit]:
        layout = "--format=%x00%H%x00%P%x00%at%x00%ct%x00%B%x00"
        fields = self._git("rev-list", "--encoding=UTF-8", layout, *arguments, "--").split(b"\0")
        commits = []
        for at in range(1, len(fields) - 1, 6):
            commit, parents, written, committed, message = (
                field.decode(errors="replace") for field in fields[at : at + 5]
            )
            text = message.replace("\r\n", "\n").strip()
            commits.append(Commit(commit, parents.split(), _time(written), _time(committed), text))
        return commits

    def _walk(self, revisions: list[str], bound: list[str], paths: Sequence[str]) -> Iterator[Change]:
        line = [commit for commit in self._commits("--first-parent", *revisions, *bound) if commit.parents]
        for start in range(0, len(line), BATCH):
            batch = line[start : start + BATCH]
            touched = self._touched(batch)
            for commit in batch:
                files = touched.get(commit.id, {})
                code = [path for path in files if is_code(path)]
                if paths and not any(matches(path, glob) for path in code for glob in paths):
                    continue
                if not code or not any(is_test(path) and mode.strip(b"0") for path, mode in files.items()):
                    continue
                side = [commit.parents[-1], f"^{commit.parents[0]}"]
                branch = self._commits("--reverse", *side) if len(commit.parents) > 1 else []
                if change := self._change(commit, branch, files):
                    yield change
                elif branch:
                    yield from self._walk(side, bound, paths)

    def _touched(self, commits: list[Commit]) -> dict[str, dict[str, bytes]]:
        """By commit, each changed path with its new mode."""
        pairs = "".join(f"{commit.id} {commit.parents[0]}\n" for commit in commits).encode()
        fields = iter(self._git("diff-tree", "--stdin", "-r", "-z", "--no-renames", stdin=pairs).split(b"\0"))
        touched: dict[str, dict[str, bytes]] = {}
        files: dict[str, bytes] = {}
        for field in fields:
            if field.startswith(b":"):
                old_mode, new_mode = field[1:].split()[:2]
                files[decode_path(next(fields))] = old_mode if old_mode == SUBMODULE_MODE else new_mode
            else:
                files = touched.setdefault(field.decode().strip(), {})
        return touched

    def _change(self, commit: Commit, branch: list[Commit], files: dict[str, bytes]) -> Change | None:
        if len(files) > MAX_FILES or SUBMODULE_MODE in files.values():
            return None
        several_pulls = len({each.pull_number for each in branch} - {None, commit.pull_number}) > 1
        if several_pulls or (len(branch) > MAX_BRANCH_COMMITS and not commit.pull_number):
            return None
        gold, tests = (
            self._git(
                *("diff-tree", "-p", "--binary", "--find-renames", commit.parents[0], commit.id, "--"),
                *(path for path in files if belongs_to_tests(path) == hidden),
            )
            for hidden in (False, True)
        )
        if max(len(gold), len(tests)) > limits().patch_mb * MB:
            return None
        if len(re.findall(rb"(?m)^[-+](?!-- |\+\+ )", gold)) > MAX_GOLD_LINES:
            return None
        return Change(commit, branch, gold, tests)


def _time(seconds: str) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(min(max(int(seconds or 0), 0), 2**33), datetime.UTC)
