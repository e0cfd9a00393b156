"""Reading a zip of a workspace's folder.

Zip tools lose modes and links, and Windows changes line ends, so the start tree supplies those.
"""

import contextlib
import lzma
import posixpath
import re
import stat
import tempfile
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import IO

from evaluations.errors import InputError, LimitError
from evaluations.limits import MB, check_size
from evaluations.trees.git import run_git
from evaluations.trees.mirror import EXECUTABLE, LINK, REGULAR, Entry, Mirror
from evaluations.trees.objects import object_id
from evaluations.trees.paths import check_path, decode_path, encode_path, show_path
from evaluations.workspaces.arrivals import MAX_FILES, Arrival, check_changes, listed
from evaluations.workspaces.handout import zip_name
from evaluations.workspaces.litter import find_litter

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError)
SOURCE_FOLDERS = {"src", "source", "lib", "bin", "cmd", "pkg", "include", "scripts", "test", "tests"}
_UTF8_FLAG = 0x800

Members = dict[str, zipfile.ZipInfo]


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def read_zip(
    stream: IO[bytes], mirror: Mirror, start_tree: str, unchanged: Collection[str] = (), prompt: str = ""
) -> Arrival:
    """The tree that a zipped folder stands for. Changes at the `unchanged` paths are not taken.

    Where the start tree is empty, the task's `prompt` helps to tell the zipped folder from one inside it.
    """
    try:
        with zipfile.ZipFile(stream) as archive:
            return _read(archive, mirror, start_tree, unchanged, prompt)
    except DAMAGE as error:
        raise InputError(f"The zip is damaged or cut short ({error}). Make it again.") from None


def _read(
    archive: zipfile.ZipFile, mirror: Mirror, start_tree: str, unchanged: Collection[str], prompt: str
) -> Arrival:
    start = mirror.entries(start_tree)
    members = _members(archive)
    members = _below_root(members, start) if start else _unwrapped(archive, members, prompt)
    litter = find_litter(members.keys() - start.keys(), start)
    members = {path: info for path, info in members.items() if path not in litter}
    for path in members:
        check_path(path)
    check_size("The zip, unpacked,", sum(info.file_size for info in members.values()), "dataset_mb")
    check_changes({path: info.file_size for path, info in members.items() if path.endswith(".gitignore")})
    litter |= _ignored(archive, members, members.keys() - start.keys(), mirror)

    # A link that a zip tool dropped, followed or flattened is still the start tree's link.
    links = {path for path, entry in start.items() if entry.mode == LINK}
    links -= {path for path in links if path in members and _is_link(members[path])}
    through_links = tuple(f"{path}/" for path in links)
    skipped = {*litter, *links, *unchanged}
    paths = sorted(
        p for p in start.keys() | members.keys() if p not in skipped and not p.startswith(through_links)
    )
    check_changes({path: members[path].file_size for path in paths if path not in start})
    edits = _edits(archive, members, mirror, start, paths)
    return Arrival(mirror.edit(start_tree, edits), listed(list(litter.values())))


def _edits(
    archive: zipfile.ZipFile, members: Members, mirror: Mirror, start: dict[str, Entry], paths: list[str]
) -> dict[str, Entry | None]:
    edits: dict[str, Entry | None] = {path: None for path in paths if path not in members}
    sizes = dict.fromkeys(edits, 0)
    crlf_added = False
    no_model: dict[str, bytes] = {}  # Files for which the start tree shows no line end.

    def keep(path: str, content: bytes) -> None:
        old = start.get(path)
        if not old or old.oid != object_id("blob", content):
            sizes[path] = len(content)
            edits[path] = Entry(_mode(members[path], content, old), mirror.write_blob(content))

    for path in (path for path in paths if path in members):
        info, old_content = members[path], mirror.read(start[path].oid) if path in start else b""
        if info.file_size > MB and info.file_size != len(old_content):
            check_changes(sizes | {path: info.file_size})
        content = archive.read(info)
        if b"\0" in content or content == old_content:
            keep(path, content)
        elif b"\n" in old_content:
            keep(path, inherited := _with_line_ends_of(old_content, content))
            crlf_added |= len(inherited) < len(content)
        else:
            no_model[path] = content
    for path, content in no_model.items():
        keep(path, content.replace(b"\r\n", b"\n") if crlf_added else content)
    check_changes(sizes)
    return edits


def _members(archive: zipfile.ZipFile) -> Members:
    if len(archive.infolist()) > MAX_FILES:
        raise LimitError(f"The zip holds more than the limit of {MAX_FILES:,} files.")
    members: Members = {}
    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _UTF8_FLAG:
            with contextlib.suppress(UnicodeError):  # Many tools write UTF-8 without saying so.
                name = name.encode("cp437").decode()
        if info.create_system != 3 or "/" not in name:
            name = name.replace("\\", "/")
        parts = [part for part in name.split("/") if part != "."]
        if re.match(r"/|[A-Za-z]:/", name) or ".." in parts:
            raise InputError(f"The zip holds {show_path(name)}, a path that leaves the folder.")
        if name.endswith("/") or not parts or {".git", "__MACOSX"} & set(parts) or parts[-1] == ".DS_Store":
            continue
        if info.flag_bits & 1:
            raise InputError("The zip is protected by a password. Make it again without one.")
        if members.setdefault("/".join(parts), info) is not info:
            raise InputError(f"The zip holds {show_path(name)} twice. Make it again.")
    return members


def _below_root(members: Members, start: dict[str, Entry]) -> Members:
    """The members by their paths in the tree, whether the folder itself was zipped or only what it holds."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFC", name).replace("\\", "/")

    known = {plain(zip_name(path)): path for path in start}
    shared = posixpath.commonpath([posixpath.dirname(name) for name in members] or [""]).split("/")
    roots = ["".join(f"{name}/" for name in shared[:depth] if name) for depth in range(len(shared) + 1)]
    overlap = Counter({root: sum(plain(name[len(root) :]) in known for name in members) for root in roots})
    root, found = overlap.most_common(1)[0]
    if not found:
        raise InputError("The zip holds none of this task's files. Zip the workspace's own folder.")
    names = {name[len(root) :]: info for name, info in members.items()}
    return {name if name in start else known.get(plain(name), name): info for name, info in names.items()}


def _unwrapped(archive: zipfile.ZipFile, members: Members, prompt: str) -> Members:
    """With no file to go by, a lone folder is the zipped one, unless it is named as part of the work."""
    tops = {"".join(name.partition("/")[:2]) for name in members}
    if len(tops) != 1 or not (top := tops.pop()).endswith("/"):
        return members
    is_clone = any(name.replace("\\", "/").startswith(f"{top}.git/") for name in archive.namelist())
    is_part = top[:-1].lower() in SOURCE_FOLDERS or re.search(rf"(?<![\w/.-])(\./)?{re.escape(top)}", prompt)
    if is_part and not is_clone:
        return members
    return {name.removeprefix(top): info for name, info in members.items()}


def _ignored(archive: zipfile.ZipFile, members: Members, new: set[str], mirror: Mirror) -> dict[str, str]:
    """The new files that `git add` would have left out, each with the rule that says so."""
    rules = [path for path in members if posixpath.basename(path) == ".gitignore"]
    if not rules or not new:
        return {}
    with tempfile.TemporaryDirectory(prefix="goldrun-zip-") as folder:
        for path in rules:
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(archive.read(members[path]))
        asked = b"".join(b"./%s\0" % encode_path(path) for path in sorted(new))
        options = (f"--work-tree={folder}", "check-ignore", "--no-index", "--stdin", "-z", "--verbose")
        answer = run_git(mirror.path, *options, stdin=asked, cwd=Path(folder), allowed_exits=(0, 1))
    fields = decode_path(answer).split("\0")
    matched = zip(fields[2::4], fields[3::4], strict=True)
    return {path.removeprefix("./"): f"{rule} (.gitignore)" for rule, path in matched if rule[:1] != "!"}


def _is_link(info: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(info.external_attr >> 16)


def _mode(info: zipfile.ZipInfo, content: bytes, old: Entry | None) -> int:
    if _is_link(info):
        return LINK
    if old:
        return old.mode
    return EXECUTABLE if info.external_attr >> 16 & stat.S_IXUSR or content.startswith(b"#!") else REGULAR


def _with_line_ends_of(old: bytes, new: bytes) -> bytes:
    plain = new.replace(b"\r\n", b"\n")
    if plain == old.replace(b"\r\n", b"\n"):
        return old
    if b"\r\n" not in old:
        return plain
    return plain.replace(b"\n", b"\r\n") if old.count(b"\r\n") == old.count(b"\n") else new
