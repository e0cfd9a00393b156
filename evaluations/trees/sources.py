"""Reading commits out of real repositories, on this host or another."""

import base64
import datetime
import hashlib
import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from evaluations.configuration import variable
from evaluations.errors import InputError
from evaluations.trees.git import GitError, init_bare, run_git
from evaluations.trees.globs import matches
from evaluations.trees.mirror import FOLDER, LINK, SUBMODULE, Entry, Mirror
from evaluations.trees.paths import decode_path, path_problem, show_path

if TYPE_CHECKING:
    from git import Repo

SCHEMES = ("https", "http", "ssh", "git")
MAX_SUBMODULE_DEPTH = 8

_URL = re.compile(r"([a-z][a-z0-9+.-]*)://(?:([^/\s]*)@)?([\w\[][^/@\s]*)(/\S*)?", re.IGNORECASE)
_SCP = re.compile(r"(?:\w[\w.-]*@\w[\w.-]*|\w[\w-]*\.[\w.-]+):(?![:-]|//)\S+")  # git@host:owner/name
_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.\S+\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\nsize \d+\n?"
)


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def cache_name(url: str) -> str:
    """The folder into which the repository at this URL is fetched."""
    return f"{hashlib.sha256(without_credentials(url).encode()).hexdigest()[:24]}.git"


def check_url(url: str) -> None:
    """Refuse what a browser's user may not name: paths on this host, odd transports, and passwords."""
    found = _URL.fullmatch(url)
    if not _is_remote(url):
        raise InputError(
            f"{without_credentials(url)!r} is not a repository's URL. Give one that starts with https://, "
            "http://, ssh:// or git://. A path on the server works on the command line only."
        )
    if found and found[2] and (":" in found[2] or found[1].lower().startswith("http")):
        raise InputError(
            "Leave the password or token out of the repository's URL: URLs are stored and shown."
        )


def _is_remote(url: str) -> bool:
    found = _URL.fullmatch(url)
    return url.isprintable() and bool(found[1].lower() in SCHEMES if found else _SCP.fullmatch(url))


class Repository:
    """A source of trees. One on this host is only read; another is fetched into `cache_folder`."""

    def __init__(self, url_or_path: str | Path, cache_folder: Path, token: str = "") -> None:
        self._url = str(url_or_path)
        self._cache_folder = Path(cache_folder)
        self._token = token
        self._remote = _is_remote(self._url)
        self._fetched = False
        self._copied: dict[Path, list[str]] = {}  # By mirror, the trees that it has from here.
        self._submodules: dict[str, Repository] = {}
        self.name = without_credentials(self._url)

    @property
    def git_dir(self) -> Path:
        """A git folder with the repository's present branches and their history."""
        self._fetch_branches()
        return self._folder

    @cached_property
    def _folder(self) -> Path:
        if self._remote:
            folder = self._cache_folder / cache_name(self._url)
            init_bare(folder)
            return folder
        if re.match(r"\w+(://|::)", self._url) and not self._url.startswith("file://"):
            raise InputError(f"{self.name} cannot be read: use one of {', '.join(SCHEMES)}, or a path.")
        path = Path(self._url.removeprefix("file://")).expanduser().absolute()
        try:
            folder = path / ".git" if (path / ".git").exists() else path
            answer = run_git(folder, "rev-parse", "--show-object-format", "--git-common-dir")
        except (GitError, OSError, ValueError):
            raise InputError(f"{self.name} is not a git repository. Give its top folder or a URL.") from None
        object_format, _, common = os.fsdecode(answer).rstrip("\n").partition("\n")
        if object_format != "sha1":
            raise InputError(f"{self.name} uses {object_format} object ids, and Goldrun reads only sha1.")
        return Path(common).absolute()

    def commit_date(self, commit: str) -> datetime.date:
        """The day of the commit, in UTC."""
        seconds = self._commit(commit)[1]
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).date()

    def last_tag(self, commit: str) -> str:
        """The nearest tag in the commit's history that holds a version number, or ""."""
        self._commit(commit)
        options = ("--tags", "--abbrev=0", "--match=*[0-9].[0-9]*")
        found = run_git(self._folder, "describe", *options, commit.strip().lower(), allowed_exits=(0, 128))
        return found.decode(errors="replace").strip()

    def copy_tree(self, commit: str, mirror: Mirror, _depth: int = 0) -> str:
        """Put a commit's files in the mirror, with no history, and return their tree."""
        tree = self._commit(commit)[0]
        copied = self._copied.setdefault(mirror.path, [])
        if not mirror.has(tree):
            request = "".join([*(f"^{known}\n" for known in copied[-8:] if mirror.has(known)), f"{tree}\n"])
            with tempfile.TemporaryFile() as pack:
                try:
                    options = ("--revs", "--stdout", "--delta-base-offset", "--window=0", "-q")
                    run_git(self._folder, "pack-objects", *options, stdin=request.encode(), stdout=pack)
                except GitError as error:
                    raise InputError(f"{self.name} lacks files of commit {commit}: {error.detail}") from None
                pack.seek(0)
                mirror.add_pack(pack)
        copied.append(tree)
        entries = mirror.entries(tree)
        for path in entries:
            if problem := path_problem(path):
                raise InputError(f"{self.name}, commit {commit}: the path {show_path(path)} {problem}.")
        edits = self._lfs_files(commit, mirror, entries) | self._inline_submodules(mirror, entries, _depth)
        return mirror.edit(tree, edits)

    def _commit(self, commit: str) -> tuple[str, int]:
        """A commit's tree and time, fetched if need be."""
        commit = commit.strip().lower()
        if not re.fullmatch(r"[0-9a-f]{7,40}", commit):
            raise InputError(f"{commit[:80]!r} is not a commit id: give 7 to 40 hexadecimal digits.")
        found = self._look_up(commit)
        if not found and self._remote:
            self._fetch_branches()
            found = self._look_up(commit)
        if not found and self._remote and len(commit) == 40:
            # No branch holds it, as with a pull request's commits. Most hosts hand those out by id.
            with suppress(InputError), self._online() as repo:
                repo.git.fetch("--", self._url, f"{commit}:refs/pinned/{commit}", quiet=True)
            found = self._look_up(commit)
        if not found:
            raise InputError(f"Unknown commit {commit}: {self.name} does not have it.")
        return found

    def _look_up(self, commit: str) -> tuple[str, int] | None:
        answer = run_git(self._folder, "cat-file", "--batch", stdin=f"{commit}^{{commit}}\n".encode())
        tree = re.search(rb"^tree ([0-9a-f]{40})$", answer, re.MULTILINE)
        time = re.search(rb"^committer .*> (\d{1,11}) ", answer, re.MULTILINE)
        return (tree[1].decode(), int(time[1]) if time else 0) if tree else None

    def _fetch_branches(self) -> None:
        if self._remote and not self._fetched:
            refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            with self._online() as repo:
                repo.git.fetch("--", self._url, *refs, quiet=True, prune=True)
                heads = repo.git.ls_remote("--", self._url, "HEAD", symref=True, with_exceptions=False)
                if default := re.match(r"ref: (refs/heads/\S+)\tHEAD", str(heads)):
                    repo.git.symbolic_ref("HEAD", default[1])
            self._fetched = True

    @contextmanager
    def _online(self) -> Iterator["Repo"]:
        """The cached copy, locked and ready to fetch. It stores no remote: a URL may hold a password."""
        from filelock import FileLock

        from evaluations.trees import repos

        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": ":".join((*SCHEMES, "file"))}
        if self._token and self._url.lower().startswith("http"):
            # Through the environment, so that it is in no process listing and no file.
            count, origin = int(variable("GIT_CONFIG_COUNT") or 0), urlsplit(self.name)
            login = self._token if ":" in self._token else f"x-access-token:{self._token}"
            encoded = base64.b64encode(login.encode()).decode()
            env |= {
                "GIT_CONFIG_COUNT": str(count + 1),
                f"GIT_CONFIG_KEY_{count}": f"http.{origin.scheme}://{origin.netloc}/.extraHeader",
                f"GIT_CONFIG_VALUE_{count}": f"Authorization: Basic {encoded}",
            }
        with FileLock(f"{self._folder}.lock"), repos.HostRepo(self._folder) as repo:
            repo.git.update_environment(**env)
            try:
                yield repo
            except repos.git.GitCommandError as error:
                detail = without_credentials(repos.complaint(error))[:500]
                raise InputError(
                    f"Cannot fetch {self.name}. Check the URL and its credentials. git said: {detail}"
                ) from None

    def _inline_submodules(
        self, mirror: Mirror, entries: dict[str, Entry], depth: int
    ) -> dict[str, Entry | None]:
        pinned = {path: entry.oid for path, entry in entries.items() if entry.mode == SUBMODULE}
        # As in a clone, a pin that .gitmodules does not explain holds nothing.
        edits: dict[str, Entry | None] = dict.fromkeys(pinned)
        if not pinned or ".gitmodules" not in entries:
            return edits
        if depth >= MAX_SUBMODULE_DEPTH:
            raise InputError(f"{self.name} nests submodules more than {MAX_SUBMODULE_DEPTH} deep.")
        for name, keys in _read_gitmodules(mirror, entries[".gitmodules"].oid).items():
            if (path := keys.get("path", "")) in pinned:
                try:
                    source = self._submodule(name, keys.get("url", ""), pinned[path])
                    edits[path] = Entry(FOLDER, source.copy_tree(pinned[path], mirror, depth + 1))
                except InputError as error:
                    raise InputError(f"Submodule {show_path(path)} of {self.name}: {error}") from None
        return edits

    def _submodule(self, name: str, url: str, commit: str) -> "Repository":
        checked_out = self._folder / "modules" / name
        if not path_problem(name) and (checked_out / "HEAD").exists():
            source = Repository(checked_out, self._cache_folder)
            if source._look_up(commit):
                return source
        if url.startswith(("./", "../")):
            parent = self._url
            if not self._remote:
                origin = run_git(self._folder, "config", "remote.origin.url", allowed_exits=(0, 1))
                parent = os.fsdecode(origin).strip() or parent
            start = found.end() if (found := re.match(r"\w+://[^/]*|[^/]*:", parent)) else 0
            url = parent[:start] + posixpath.normpath(f"{parent[start:]}/{url}")
        if self._remote and not _is_remote(url):
            raise InputError(f"its URL {without_credentials(url)!r} is not one of {', '.join(SCHEMES)}.")
        same_host = without_credentials(url).split("/")[:3] == self.name.split("/")[:3]
        return self._submodules.setdefault(
            url, Repository(url, self._cache_folder, self._token if same_host else "")
        )

    def _lfs_files(self, commit: str, mirror: Mirror, entries: dict[str, Entry]) -> dict[str, Entry | None]:
        rules = [
            (path.removesuffix(".gitattributes"), line.split()[0])
            for path, entry in entries.items()
            if posixpath.basename(path) == ".gitattributes" and entry.mode != SUBMODULE
            for line in decode_path(mirror.read(entry.oid)).splitlines()
            if "filter=lfs" in line.split()[1:] and not line.startswith("#")
        ]
        stored = {}
        for path, entry in entries.items() if rules else ():
            tracked = any(path.startswith(at) and matches(path[len(at) :], glob) for at, glob in rules)
            is_file = entry.mode not in (LINK, SUBMODULE)
            if tracked and is_file and (pointer := _LFS_POINTER.fullmatch(mirror.read(entry.oid))):
                digest = pointer[1].decode()
                stored[path] = self._folder / "lfs" / "objects" / digest[:2] / digest[2:4] / digest
        if self._remote and shutil.which("git-lfs") and not all(file.exists() for file in stored.values()):
            with suppress(InputError), self._online() as repo:
                repo.git.lfs("fetch", self._url, commit.strip())
        edits: dict[str, Entry | None] = {}
        for path, file in stored.items():
            content = file.read_bytes() if file.exists() else b""
            if hashlib.sha256(content).hexdigest() != file.name:
                remedy = "Install git-lfs on this host" if self._remote else "Run `git lfs fetch --all` there"
                raise InputError(
                    f"{show_path(path)} is in Git LFS, and {self.name} did not give it. {remedy}."
                )
            edits[path] = Entry(entries[path].mode, mirror.write_blob(content))
        return edits


def _read_gitmodules(mirror: Mirror, blob: str) -> dict[str, dict[str, str]]:
    try:
        listing = run_git(mirror.path, "config", "--no-includes", "--blob", blob, "--list", "-z")
    except GitError as error:
        raise InputError(f".gitmodules cannot be read: {error.detail}") from None
    modules: dict[str, dict[str, str]] = {}
    for setting in decode_path(listing).split("\0"):
        if found := re.fullmatch(r"submodule\.(.+)\.(path|url)\n(.*)", setting):
            modules.setdefault(found[1], {})[found[2]] = found[3]
    return modules
