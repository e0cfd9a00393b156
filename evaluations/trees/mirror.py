"""A bare repository of trees, with no history and no checkout."""

import io
import re
import time
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import IO, NamedTuple, Self

from evaluations.errors import PlatformError
from evaluations.trees import packs
from evaluations.trees.files import Files
from evaluations.trees.git import init_bare, run_git
from evaluations.trees.objects import ObjectStore, ids_in_pack
from evaluations.trees.paths import check_path, decode_path, encode_path, show_path

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

FOLDER = 0o040000
REGULAR = 0o100644
EXECUTABLE = 0o100755
LINK = 0o120000
SUBMODULE = 0o160000

_TREE_ROW = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_CACHED_FOLDERS = 4096


class Entry(NamedTuple):
    mode: int
    oid: str


def plain_mode(mode: int) -> int:
    """The one of git's five modes that stands for `mode`."""
    if (kind := mode & 0o170000) in (FOLDER, LINK, SUBMODULE):
        return kind
    return EXECUTABLE if mode & 0o100 else REGULAR


class Mirror:
    """Safe to share between threads and processes. A tree is written after all that it holds."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()
        init_bare(self.path)
        self.objects = ObjectStore(self.path / "objects")
        self.objects.write("tree", b"")
        self._folders: dict[str, dict[str, Entry]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Free cached trees. A mirror keeps no process or open file, so forgetting this leaks nothing."""
        self._folders = {}

    def has(self, oid: str) -> bool:
        return bool(oid) and self.objects.has(oid)

    def read(self, oid: str) -> bytes:
        return self.objects.read(oid)[1]

    def listing(self, tree: str) -> Mapping[str, Entry]:
        """One level of a tree, folders included."""
        if (known := self._folders.get(tree)) is None:
            kind, content = self.objects.read(tree)
            if kind != "tree":
                raise PlatformError(f"Object {tree} is a {kind}, not a tree.")
            known = {
                decode_path(name): Entry(plain_mode(int(mode, 8)), oid.hex())
                for mode, name, oid in _TREE_ROW.findall(content)
            }
            if len(self._folders) >= _CACHED_FOLDERS:
                self._folders = {}
            self._folders[tree] = known
        return known

    def lookup(self, tree: str, path: str) -> Entry | None:
        """The file, link or folder at `path`."""
        found: Entry | None = Entry(FOLDER, tree)
        for name in path.split("/"):
            if found is None or found.mode != FOLDER:
                return None
            found = self.listing(found.oid).get(name)
        return found

    def entry(self, tree: str, path: str) -> Entry | None:
        """The file or link at `path`. A folder gives None."""
        found = self.lookup(tree, path)
        return found if found and found.mode != FOLDER else None

    def read_file(self, tree: str, path: str) -> bytes | None:
        found = self.entry(tree, path)
        return self.read(found.oid) if found and found.mode != SUBMODULE else None

    def path_shown_as(self, tree: str, shown: str) -> str:
        """Undoes `show_path`, which spells out the bytes of a name that is not UTF-8."""
        if "\\x" not in shown:
            return shown
        return next((path for path in self.entries(tree) if show_path(path) == shown), shown)

    def entries(self, tree: str) -> dict[str, Entry]:
        """Every file and link, in git's order."""
        found: dict[str, Entry] = {}
        self._collect(tree, "", found)
        return found

    def _collect(self, tree: str, prefix: str, found: dict[str, Entry]) -> None:
        for name, entry in self.listing(tree).items():
            if entry.mode == FOLDER:
                self._collect(entry.oid, f"{prefix}{name}/", found)
            else:
                found[prefix + name] = entry

    def write_blob(self, content: bytes) -> str:
        return self.objects.write("blob", content)

    def make_tree(self, files: Files) -> str:
        return self.edit(
            EMPTY_TREE,
            {path: Entry(file.mode, self.write_blob(file.content)) for path, file in files.items()},
        )

    def edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with these entries set and the files given as None removed.

        Where a file and a folder want one name, the edit wins. An entry may be a whole folder.
        Raises `InputError` for a path that leaves the tree or enters `.git`.
        """
        for path, entry in edits.items():
            if entry is not None:
                check_path(path)
        return self._edit(tree, edits) if edits else tree

    def _edit(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        listing = dict(self.listing(tree))
        deeper: dict[str, dict[str, Entry | None]] = {}
        for path, entry in edits.items():
            name, _, rest = path.partition("/")
            if rest:
                deeper.setdefault(name, {})[rest] = entry
            elif entry is not None:
                listing[name] = Entry(plain_mode(entry.mode), entry.oid)
            elif name in listing and listing[name].mode != FOLDER:
                del listing[name]
        for name, inner in deeper.items():
            present = listing.get(name)
            if present and present.mode == FOLDER:
                listing[name] = Entry(FOLDER, self._edit(present.oid, inner))
            elif any(inner.values()):
                listing[name] = Entry(FOLDER, self._edit(EMPTY_TREE, inner))
        rows = sorted(
            (encode_path(name) + (b"/" if entry.mode == FOLDER else b""), entry)
            for name, entry in listing.items()
            if entry.oid != EMPTY_TREE
        )
        return self.objects.write(
            "tree",
            b"".join(
                b"%o %s\0%s" % (mode, key.rstrip(b"/"), bytes.fromhex(oid)) for key, (mode, oid) in rows
            ),
        )

    def changes(self, old: str, new: str) -> dict[str, Entry | None]:
        """The edits that turn `old` into `new`, by path. Folders that are equal are not opened."""
        found: dict[str, Entry | None] = {}
        self._compare(old, new, "", found)
        return dict(sorted(found.items()))

    def _compare(self, old: str, new: str, prefix: str, found: dict[str, Entry | None]) -> None:
        if old == new:
            return
        before, after = self.listing(old), self.listing(new)
        for name in {name for name, _ in before.items() ^ after.items()}:
            (old_file, old_folder), (new_file, new_folder) = _sides(before.get(name)), _sides(after.get(name))
            if old_file != new_file:
                found[prefix + name] = new_file
            self._compare(old_folder, new_folder, f"{prefix}{name}/", found)

    def diff(self, old: str, new: str) -> bytes:
        """Git's diff with binary content. The same trees always give the same bytes."""
        if old == new:
            return b""
        return run_git(self.path, "diff-tree", "-r", "-p", "-M", "--binary", "--full-index", old, new)

    def write_tar(self, entries: Mapping[str, Entry], out: IO[bytes], mtime: int | None = None) -> None:
        """Archive the entries' exact bytes, dated now so that build tools see them as fresh."""
        import tarfile

        with tarfile.open(fileobj=out, mode="w|", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
            for path, entry in entries.items():
                member = tarfile.TarInfo(path)
                member.mtime = int(time.time()) if mtime is None else mtime
                member.mode = 0o644 if entry.mode == REGULAR else 0o755
                content = b""
                if entry.mode == SUBMODULE:
                    member.type = tarfile.DIRTYPE
                elif entry.mode == LINK:
                    member.type, member.linkname = tarfile.SYMTYPE, decode_path(self.read(entry.oid))
                else:
                    content = self.read(entry.oid)
                    member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    def write_pack(self, trees: Iterable[str], exclude_trees: Iterable[str], out: IO[bytes]) -> None:
        """Pack the objects that `trees` hold and `exclude_trees` do not. The pack stands alone."""
        known = self.objects_beyond(filter(self.has, exclude_trees), ())
        self.pack_objects(self.objects_beyond(trees, known), out)

    def objects_beyond(self, trees: Iterable[str], known: Container[str]) -> dict[str, str]:
        """The objects of `trees` that are not known, each with its name. A known tree is not opened."""
        found: dict[str, str] = {}
        waiting = [("", Entry(FOLDER, tree)) for tree in trees if tree]
        while waiting:
            name, (mode, oid) = waiting.pop()
            if mode != SUBMODULE and oid not in found and oid not in known:
                found[oid] = name
                if mode == FOLDER:
                    waiting += self.listing(oid).items()
        return found

    def pack_objects(self, objects: Mapping[str, str], out: IO[bytes]) -> None:
        """Pack these objects alone. By their names git guesses which are alike."""
        request = b"".join(
            b"%s %s\n" % (oid.encode(), encode_path(name).replace(b"\n", b" "))
            for oid, name in objects.items()
        )
        run_git(self.path, "pack-objects", "--stdout", "--delta-base-offset", "-q", stdin=request, stdout=out)

    def add_pack(self, stream: IO[bytes]) -> bytes:
        """Add a pack's objects, all at once, and return their ids as `packs.ObjectIds` takes them."""
        from filelock import FileLock

        with FileLock(self.path / "packs.lock"):
            name = run_git(self.path, "index-pack", "--stdin", stdin=stream).split()[1].decode()
            ids = ids_in_pack(self.path / "objects" / "pack" / f"pack-{name}.pack")
            if small := packs.worth_merging({pack: pack.stat().st_size for pack in self.pack_files()}):
                packs.merge(self.path, small)
        return ids

    def pack_files(self) -> list[Path]:
        indexed = (index.with_suffix(".pack") for index in (self.path / "objects" / "pack").glob("*.idx"))
        return [pack for pack in indexed if pack.exists()]


def _sides(entry: Entry | None) -> tuple[Entry | None, str]:
    """What a name holds as a file, and as a folder."""
    return (None, entry.oid) if entry and entry.mode == FOLDER else (entry, EMPTY_TREE)
