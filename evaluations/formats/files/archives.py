"""Unpacks zip and tar files, within the limits and never outside their folder."""

import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from evaluations.errors import InputError, LimitError
from evaluations.formats.files import workbooks
from evaluations.limits import MB, check_size

MAX_MEMBERS = 200_000
MAX_LINK_BYTES = 4096
TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Member:
    name: str
    open: Callable[[], IO[bytes] | None]
    executable: bool = False
    link: str = ""
    declared_bytes: int = 0


def is_archive(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() == workbooks.SUFFIX:
        return False
    with path.open("rb") as stream:
        is_zip = stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    return is_zip or path.name.lower().endswith((".zip", *TAR_SUFFIXES))


def is_litter(name: str) -> bool:
    """Whether a file manager, not a person, put this file or folder there."""
    is_lock = name.startswith("~$") and name.lower().endswith(workbooks.SUFFIX)  # While Excel has it open.
    return name in ("__MACOSX", ".DS_Store", "Thumbs.db") or name.startswith("._") or is_lock


def unpack(archive: Path, folder: Path, name: str) -> None:
    """Unpack into an empty folder. `name` is the archive's, for messages."""
    is_tar = archive.name.lower().endswith(TAR_SUFFIXES)
    try:
        _write(_tar_members(archive) if is_tar else _zip_members(archive, name), folder.resolve(), name)
    except (*DAMAGE, ValueError) as error:
        raise InputError(f"{name} is damaged or cut short ({error}). Make the archive again.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be unpacked: {error.strerror or error}.") from error


def _write(members: Iterator[Member], folder: Path, name: str) -> None:
    size = 0
    links: dict[Path, Member] = {}
    for count, member in enumerate(members, 1):
        if count > MAX_MEMBERS:
            raise LimitError(f"{name} holds more than the limit of {MAX_MEMBERS:,} files.")
        parts = [part for part in re.split(r"[/\\]", member.name) if part not in ("", ".")]
        if not parts or ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", member.name):
            raise InputError(f"{name} holds {member.name!r}, a path that leaves the archive.")
        if any(map(is_litter, parts)):
            continue
        path = folder.joinpath(*parts)
        if path.is_file() or path in links:
            raise InputError(f"{name} holds {member.name!r} twice. Make the archive again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.link:
            links[path] = member
            continue
        check_size(f"{name}, unpacked,", size + member.declared_bytes, "dataset_mb")
        content = member.open()
        if content is None:
            raise InputError(f"{name} holds {member.name!r}, which is neither a file nor a folder.")
        with content, path.open("xb") as out:
            while chunk := content.read(MB):
                size += len(chunk)
                check_size(f"{name}, unpacked,", size, "dataset_mb")
                out.write(chunk)
        path.chmod(0o755 if member.executable else 0o644)

    # Every folder exists before the first link does, so nothing is ever written through a link.
    for path, member in links.items():
        path.symlink_to(member.link)
    for path, member in links.items():
        if not Path(os.path.realpath(path)).is_relative_to(folder):
            raise InputError(f"{name} holds {member.name!r}, a link that leaves the archive.")


def _zip_members(archive: Path, name: str) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        for info in opened.infolist():
            if info.filename.endswith(("/", "\\")):
                continue
            if info.flag_bits & 1:
                raise InputError(f"{name} is protected by a password. Make it again without one.")
            mode = info.external_attr >> 16
            link = ""
            if stat.S_ISLNK(mode):
                with opened.open(info) as target:
                    link = os.fsdecode(target.read(MAX_LINK_BYTES))
            yield Member(
                info.filename, partial(opened.open, info), bool(mode & stat.S_IXUSR), link, info.file_size
            )


def _tar_members(archive: Path) -> Iterator[Member]:
    with tarfile.open(archive) as opened:

        def content(info: tarfile.TarInfo) -> IO[bytes] | None:
            try:
                return opened.extractfile(info)
            except KeyError:  # A hard link to nothing.
                return None

        for info in opened:
            if not info.isdir():
                link = info.linkname if info.issym() else ""
                yield Member(
                    info.name, partial(content, info), bool(info.mode & stat.S_IXUSR), link, info.size
                )
