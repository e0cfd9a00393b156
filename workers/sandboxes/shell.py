"""Moving files in and out, written once for every sandbox that has `sh`, `tar` and `find`."""

import glob
import io
import os
import posixpath
import shutil
import tarfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from shlex import quote
from tempfile import SpooledTemporaryFile
from threading import Event
from typing import IO, Self

from evaluations.errors import LimitError, PlatformError
from evaluations.limits import MB, limits
from evaluations.sandbox import Command, Exit, Sink
from evaluations.trees.globs import names_file

SPOOL_BYTES = 4 * MB
ARGUMENT_BYTES = 60_000  # Of one command, far below what any system allows.
TAR_BYTES_PER_FILE = 8192  # Headers and padding, at most.


class ShellSandbox(ABC):
    folder: str
    scratch: str
    state: str  # Goldrun's own files in a snapshot.
    root_path: str  # Above everything that a snapshot keeps.
    isolated: bool
    spent = False

    @abstractmethod
    def call(self, script: str, output: Sink, stdin: IO[bytes] | None = None) -> int:
        """Run a script of Goldrun's own, which is quick and needs no limits. Only stdout is passed on."""

    @abstractmethod
    def exec(self, command: Command, output: Sink, stop: Event | None = None) -> Exit: ...

    @abstractmethod
    def close(self) -> None: ...

    def is_ready(self) -> bool:
        return not self.spent

    @property
    def products_path(self) -> str:
        """Lists the files that the snapshot's builds made."""
        return f"{self.state}/products"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def check(self, what: str, script: str, stdin: IO[bytes] | None = None) -> bytes:
        """The output of a script that must succeed."""
        output = bytearray()
        if self.call(f"exec 2>&1\n{script}", output.extend, stdin):
            detail = output[-500:].decode(errors="replace").strip()
            raise PlatformError(f"The sandbox could not {what}: {detail}")
        return bytes(output)

    def write_file(self, path: str, content: bytes) -> None:
        script = f"mkdir -p {quote(posixpath.dirname(path))} && cat > {quote(path)}"
        self.check(f"write {path}", script, io.BytesIO(content))

    def put(self, tar: IO[bytes], into: str, delete: Sequence[str] = ()) -> None:
        self.unpack(tar, into, delete, fresh=True)

    def unpack(self, tar: IO[bytes], into: str, delete: Sequence[str], *, fresh: bool) -> None:
        """`put`, with the choice of keeping the archive's modification times."""
        with SpooledTemporaryFile(SPOOL_BYTES) as archive:
            if tar.seekable():
                tar.seek(0)
            shutil.copyfileobj(tar, archive)
            members = _members(archive)
            gone = [_inside(path) for path in delete]
            replaced = [name for name, is_folder in members if not is_folder]
            into = posixpath.normpath(posixpath.join(self.folder, into))
            is_tree = into == self.folder != "/"
            parents = {parent for path in gone for parent in _parents(path) if is_tree}
            emptied = sorted(parents | {f"{parent}/__pycache__" for parent in parents}, reverse=True)
            # An image may hold a file or a link where the tree has a folder, and tar would write through it.
            folders = sorted({parent for name, _ in members for parent in _parents(name) if is_tree})
            lines = [
                f"umask 022; mkdir -p {quote(into)} && cd {quote(into)} || exit",
                self._unbuild() if is_tree and any(map(_may_be_source, gone)) else "",
                *_batches("rm -rf {} || exit", map(quote, gone)),
                *_batches(
                    'for p in {}; do if [ -L "$p" ] || [ -f "$p" ]; then rm -f "$p"; fi; done',
                    map(quote, folders),
                ),
                *_batches("rm -rf {} || exit", [*map(quote, replaced), *_bytecode([*gone, *replaced])]),
                # Python would import a folder left empty as a package, and git leaves none behind.
                *_batches("rmdir {} 2>/dev/null", map(quote, emptied)),
                f"tar -x{'m' if fresh else ''}pof -" if members else "true",
            ]
            archive.seek(0)
            self.check("take the files", "\n".join(lines), archive)

    def _unbuild(self) -> str:
        """Build tools notice a changed source, but few remove what they made from a deleted one."""
        products = quote(self.products_path)
        return f"if [ -s {products} ]; then xargs -0 rm -f < {products}; rm {products}; fi"

    def get(self, patterns: Sequence[str], max_bytes: int) -> Iterator[tuple[str, IO[bytes]]]:
        if self.spent:
            return
        paths = self._find(patterns)
        too_large = LimitError(f"{', '.join(patterns)} is larger than the limit of {max_bytes / MB:g} MB.")
        allowance = max_bytes + (len(paths) + 4) * TAR_BYTES_PER_FILE
        total = 0
        for script in _batches("cd / && COPYFILE_DISABLE=1 tar -cf - {}", (quote(f".{p}") for p in paths)):
            with SpooledTemporaryFile(SPOOL_BYTES) as spool:

                def store(chunk: bytes, spool: IO[bytes] = spool, room: int = allowance - total) -> None:
                    spool.write(chunk)
                    if spool.tell() > room:
                        raise too_large

                # tar fails on a file that vanished or cannot be read, and still sends the others.
                self.call(script, store)
                spool.seek(0)
                try:
                    with tarfile.open(fileobj=spool, mode="r:", encoding="utf-8") as archive:
                        for member in archive:
                            if not (member.isreg() or member.islnk()):
                                continue
                            content = SpooledTemporaryFile(SPOOL_BYTES // 16)  # noqa: SIM115
                            shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), content)
                            total += content.tell()
                            if total > max_bytes:
                                raise too_large
                            content.seek(0)
                            yield posixpath.normpath(f"/{member.name}"), content
                except tarfile.TarError as error:
                    raise PlatformError(f"The sandbox could not hand over its files: {error}") from error

    def _find(self, patterns: Sequence[str]) -> list[str]:
        globs = [posixpath.normpath(posixpath.join(self.folder, p)).split("/") for p in patterns]
        lines = []
        for parts in globs:
            fixed = next((n for n, part in enumerate(parts) if glob.has_magic(part)), len(parts))
            depth = "" if "**" in parts else f"-maxdepth {len(parts) - fixed}"
            start = "/".join(parts[:fixed]) or "/"
            lines.append(f"find {quote(start)} {depth} -type f -name {quote(parts[-1])} -print0")
        found = bytearray()
        self.call("\n".join(lines) or "true", found.extend)
        paths = set(split_paths(found))
        wanted = tuple("/".join(parts) for parts in globs)
        return sorted(path for path in paths if names_file(path.lstrip("/"), wanted))


def split_paths(listing: bytes | bytearray) -> list[str]:
    return [path.decode("utf-8", "surrogateescape") for path in listing.split(b"\0") if path]


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(encode(path) + b"\0" for path in paths)


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return size


def output_allowance_bytes() -> int:
    """Console output may be a report, so a command ends only well past the largest one."""
    return 2 * limits().report_mb * MB


def _members(archive: IO[bytes]) -> list[tuple[str, bool]]:
    if not size_of(archive):
        return []
    with tarfile.open(fileobj=archive, mode="r:", encoding="utf-8") as opened:
        return [(_inside(m.name), m.isdir()) for m in opened if posixpath.normpath(m.name) != "."]


def _inside(path: str) -> str:
    """A relative path that no command can take for an option."""
    plain = posixpath.normpath(path)
    if plain.startswith("/") or plain == "." or ".." in path.split("/"):
        raise PlatformError(f"{path!r} is not inside the folder that it was meant for.")
    return f"./{plain}"


def _parents(path: str) -> Iterator[str]:
    while (path := posixpath.dirname(path)) != ".":
        yield path


def _may_be_source(path: str) -> bool:
    return not path.endswith((".md", ".rst"))


def _bytecode(paths: Iterable[str]) -> Iterator[str]:
    """Python trusts cached bytecode while its source has the same size and was saved in the same second."""
    for path in paths:
        if path.endswith(".py"):
            folder, name = posixpath.split(path)
            yield quote(f"{folder}/__pycache__/{name[:-2]}") + "*.py[co]"


def _batches(template: str, words: Iterable[str]) -> Iterator[str]:
    batch: list[str] = []
    size = 0
    for word in words:
        batch.append(word)
        size += len(word) + 1
        if size > ARGUMENT_BYTES:
            yield template.replace("{}", " ".join(batch))
            batch, size = [], 0
    if batch:
        yield template.replace("{}", " ".join(batch))
