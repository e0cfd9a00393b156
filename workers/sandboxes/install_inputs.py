"""Decides whether an install made from one tree is right for another.

Equal manifests are not enough: an install may compile or copy sources. So the files that it opened are noted
by their access times, and it is shared only with trees in which those are the same.
"""

import base64
import hashlib
import json
import posixpath
import re
import zlib
from collections.abc import Collection, Mapping
from shlex import quote

from evaluations.recipes.manifests import is_manifest
from evaluations.trees.mirror import Entry
from workers.sandboxes.shell import ShellSandbox, encode, split_paths

MAX_NOTED_PATHS = 2000  # Past this, the whole tree counts as read.

# Packaging tools read these for a description, and nearly every commit adds to the change log.
_PROSE = re.compile(
    r"(readme|licen[cs]e|copying|authors|changes|changelog|history|news)(\.(md|rst|txt))?", re.I
)
_TOP_PACKAGE = re.compile(r"((src|lib)/)?[^/]+/__init__\.py")


def watch_reads(sandbox: ShellSandbox) -> None:
    sandbox.check(
        "mark its files as unread",
        f"cd {quote(sandbox.state)} && echo > canary && touch -t 200101010000 canary && "
        f"cd {quote(sandbox.folder)} && find . -type f -exec touch -a -t 200101010000 {{}} + && "
        f"touch -t 200201010000 {quote(sandbox.state)}/unread && touch {quote(sandbox.state)}/began",
    )


def files_read(sandbox: ShellSandbox, entries: Mapping[str, Entry]) -> list[str] | None:
    """The tree's files that were opened or changed since `watch_reads`, or None where that cannot be told."""
    state, found = quote(sandbox.state), bytearray()
    script = (
        f'cat {state}/canary >/dev/null && [ -n "$(find {state}/canary -anewer {state}/unread)" ] && '
        f"cd {quote(sandbox.folder)} && find . -name .git -prune -o -type f "
        f"'(' -anewer {state}/unread -o -newer {state}/began ')' -print0"
    )
    if sandbox.call(script, found.extend):
        return None
    read = [path for path in (name[2:] for name in split_paths(found)) if path in entries]
    return sorted(path for path in read if not _PROSE.fullmatch(posixpath.basename(path)))


def describe_inputs(read: Collection[str] | None, entries: Mapping[str, Entry]) -> str:
    """A note, small enough for an image's label, that `fits` can check any tree against."""
    paths = None if read is None or len(read) > MAX_NOTED_PATHS else sorted(read)
    return base64.b64encode(zlib.compress(json.dumps([paths, _digest(paths, entries)]).encode())).decode()


def fits(inputs: str, entries: Mapping[str, Entry]) -> bool:
    paths, digest = json.loads(zlib.decompress(base64.b64decode(inputs)))
    return bool(digest == _digest(paths, entries))


def _digest(paths: list[str] | None, entries: Mapping[str, Entry]) -> str:
    read = set(entries if paths is None else paths)
    # Whatever read src/a.c would also read a new src/b.c, or find a new package.
    kinds = {_kind(path) for path in read if not is_manifest(path) and not path.endswith("__init__.py")}
    digest = hashlib.sha256()
    for path, entry in sorted(entries.items()):
        if path in read:
            digest.update(encode(f"{path}\0{entry.mode} {entry.oid}\0"))
        elif read and (_kind(path) in kinds or _TOP_PACKAGE.fullmatch(path)):
            digest.update(encode(f"{path}\0\0"))
    return digest.hexdigest()


def _kind(path: str) -> tuple[str, str]:
    """Its top folder and its extension."""
    return path.split("/")[0] if "/" in path else "", posixpath.splitext(path)[1]
