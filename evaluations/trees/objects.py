"""Git's object store, read and written in this process.

Applying a patch touches a handful of objects. Starting git for each would cost far more than the work,
and a long-lived `git cat-file` is one more process to leak or to share wrongly between threads.
"""

import hashlib
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from evaluations.errors import PlatformError
from evaluations.trees.git import write_atomically

_KINDS = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_OFFSET_DELTA, _ID_DELTA = 6, 7
_FANOUT, _IDS = 8, 8 + 256 * 4  # Where these tables start in a pack index of version 2.


def object_id(kind: str, content: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (kind.encode(), len(content)), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def apply_delta(base: bytes, delta: bytes, max_bytes: int | None = None) -> bytes:
    """Expand git's delta format. Raises ValueError if the delta is damaged or is not for `base`."""
    try:
        base_size, at = _read_size(delta, 0)
        size, at = _read_size(delta, at)
        if base_size != len(base):
            raise ValueError("the delta is for other content")
        if max_bytes is not None and size > max_bytes:
            raise OverflowError(size)
        result = bytearray()
        while at < len(delta) and len(result) <= size:
            instruction = delta[at]
            at += 1
            if instruction < 0x80:
                result += delta[at : at + instruction]
                at += instruction
                continue
            operands = 0  # Four bytes of offset and three of length; a byte that is left out is zero.
            for place in range(7):
                if instruction >> place & 1:
                    operands |= delta[at] << 8 * place
                    at += 1
            offset, length = operands & 0xFFFFFFFF, operands >> 32 or 0x10000
            result += base[offset : offset + length]
    except IndexError:
        raise ValueError("the delta is cut short") from None
    if len(result) != size:
        raise ValueError("the delta is damaged")
    return bytes(result)


def _read_size(data: bytes, at: int) -> tuple[int, int]:
    size = 0
    for shift in range(0, 70, 7):
        size |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return size, at
    raise ValueError("a size has no end")


class _Pack:
    """A pack and its index. Both are named for their content, so they never change."""

    def __init__(self, index_path: str) -> None:
        self.path = index_path.removesuffix(".idx") + ".pack"
        self.index = Path(index_path).read_bytes()
        self.fanout = (0, *struct.unpack_from(">256I", self.index, _FANOUT))

    def find(self, oid: bytes) -> int | None:
        """Where the object starts in the pack."""
        at, end = _IDS + 20 * self.fanout[oid[0]], _IDS + 20 * self.fanout[oid[0] + 1]
        while (at := self.index.find(oid, at, end)) >= 0 and (at - _IDS) % 20:
            at += 1
        if at < 0:
            return None
        count = self.fanout[256]
        (offset,) = struct.unpack_from(">I", self.index, _IDS + 24 * count + (at - _IDS) // 5)
        if offset >> 31:
            (offset,) = struct.unpack_from(">Q", self.index, _IDS + 28 * count + 8 * (offset & 0x7FFFFFFF))
        return offset

    def read(self, offset: int | None) -> tuple[str, bytes]:
        deltas: list[bytes] = []
        with open(self.path, "rb", buffering=0) as pack:
            while offset is not None:
                pack.seek(offset)
                head = pack.read(4096)
                code, at = head[0] >> 4 & 7, _read_size(head, 0)[1]
                if code in _KINDS:
                    content = _inflate(head[at:], pack)
                    for delta in reversed(deltas):
                        content = apply_delta(content, delta)
                    return _KINDS[code], content
                if code == _ID_DELTA:
                    offset, at = self.find(head[at : at + 20]), at + 20
                else:
                    distance = head[at] & 0x7F
                    while head[at] >> 7:
                        at += 1
                        distance = (distance + 1) << 7 | head[at] & 0x7F
                    offset, at = offset - distance, at + 1
                deltas.append(_inflate(head[at:], pack))
        raise PlatformError(f"{self.path} is damaged. Delete the mirror: it is rebuilt when needed.")


def _inflate(start: bytes, rest: BinaryIO) -> bytes:
    inflater = zlib.decompressobj()
    pieces = [inflater.decompress(start)]
    while not inflater.eof:
        if not (more := rest.read(65536)):
            raise PlatformError(f"{rest.name} is cut short. Delete the mirror: it is rebuilt when needed.")
        pieces.append(inflater.decompress(more))
    return b"".join(pieces)


def ids_in_pack(pack: Path) -> bytes:
    """The ids of its objects: raw, sorted and joined."""
    opened = _Pack(str(pack.with_suffix(".idx")))
    return opened.index[_IDS : _IDS + 20 * opened.fanout[256]]


class ObjectStore:
    """The `objects` folder of a repository. It holds no file open between calls."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._packs: list[_Pack] = []

    def has(self, oid: str) -> bool:
        return self._is_loose(oid) or self._find_packed(oid) is not None

    def read(self, oid: str) -> tuple[str, bytes]:
        """An object's kind and content."""
        try:
            with open(self._loose_path(oid), "rb") as file:
                stored = file.read()
            if stored:
                header, _, content = zlib.decompress(stored).partition(b"\0")
                return header.partition(b" ")[0].decode(), content
        except zlib.error:
            raise PlatformError(
                f"{file.name} is damaged. Delete the mirror: it is rebuilt when needed."
            ) from None
        except (FileNotFoundError, IsADirectoryError):
            pass
        while found := self._find_packed(oid):
            with suppress(FileNotFoundError):  # Its pack was merged into another just now.
                return found[0].read(found[1])
        raise PlatformError(f"Object {oid} is not in the mirror at {os.path.dirname(self._folder)}.")

    def write(self, kind: str, content: bytes) -> str:
        oid = object_id(kind, content)
        path = Path(self._loose_path(oid))
        if not self._is_loose(oid):
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, zlib.compress(b"%s %d\0%s" % (kind.encode(), len(content), content), 1))
        return oid

    def _is_loose(self, oid: str) -> bool:
        """A power cut can leave the newest files empty. They count as missing, and so are written again."""
        try:
            return os.path.getsize(self._loose_path(oid)) > 0
        except OSError:
            return False

    def _loose_path(self, oid: str) -> str:
        if len(oid) != 40 or not oid.isalnum():
            raise PlatformError(f"{oid!r} is not an object id.")
        return f"{self._folder}/{oid[:2]}/{oid[2:]}"

    def _find_packed(self, oid: str) -> tuple[_Pack, int] | None:
        raw = bytes.fromhex(oid)
        if (found := self._search(raw)) and os.path.exists(found[0].path):  # A mirror may be thrown away.
            return found
        self._list_packs()  # Another thread or process may have added one, or merged some.
        return self._search(raw)

    def _list_packs(self) -> None:
        folder, known = f"{self._folder}/pack", {pack.path: pack for pack in self._packs}
        while True:
            names = set(os.listdir(folder))
            stems = [name.removesuffix(".idx") for name in names if name.endswith(".idx")]
            with suppress(FileNotFoundError):  # The pack that took its place is in the next listing.
                packs = [
                    known.get(f"{folder}/{stem}.pack") or _Pack(f"{folder}/{stem}.idx")
                    for stem in stems
                    if f"{stem}.pack" in names
                ]
                # The largest holds most objects, so it goes first.
                self._packs = sorted(packs, key=lambda pack: -len(pack.index))
                return

    def _search(self, oid: bytes) -> tuple[_Pack, int] | None:
        for pack in self._packs:
            if (offset := pack.find(oid)) is not None:
                return pack, offset
        return None
