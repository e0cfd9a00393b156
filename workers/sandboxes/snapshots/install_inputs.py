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


# These copy inside the kernel, which leaves no access time on some file systems, Docker's among them.
_COPIERS = ("cat", "cp", "install")
_READ_FIRST = """#!/bin/sh
for path; do
    case $path in -*) continue ;; esac
    case $path in /*) ;; *) path=./$path ;; esac
    find -H "$path" -type f -exec head -c 1 {} + >/dev/null 2>&1
done
"""


def watch_reads(sandbox: ShellSandbox) -> str:
    """Mark the tree as unread. Returns what an install's commands must begin with."""
    state = quote(sandbox.state)
    sandbox.check(
        "mark its files as unread",
        f"cd {state} && mkdir -p bin && for name in {' '.join(_COPIERS)}; do real=$(command -v $name) && "
        f"""printf '%sexec "%s" "$@"\\n' {quote(_READ_FIRST)} "$real" > bin/$name; done; """
        "chmod 755 bin/* && "
        "echo > canary && touch -t 200101010000 canary && touch -t 200201010000 unread && "
        f"find {quote(sandbox.folder)} -type f -exec touch -a -t 200101010000 {{}} + && touch began",
    )
    return f'PATH={state}/bin:"$PATH"; '


def files_read(sandbox: ShellSandbox, entries: Mapping[str, Entry]) -> list[str] | None:
    """The tree's files that were read, copied or changed since `watch_reads`. None if that cannot be told."""
    state, folder = quote(sandbox.state), quote(sandbox.folder)
    opened, old, new = bytearray(), bytearray(), bytearray()
    in_tree = f"cd {folder} && find . -name .git -prune -o -type f"
    scripts = {
        f'read -r line < {state}/canary && [ -n "$(find {state}/canary -anewer {state}/unread)" ] && '
        f"{in_tree} '(' -anewer {state}/unread -o -cnewer {state}/began ')' -print0": opened,
        f"{in_tree} -size +0 ! -cnewer {state}/began -exec cksum {{}} +": old,
        f"find {quote(sandbox.root_path)} -xdev -type f -cnewer {state}/began -exec cksum {{}} +": new,
    }
    if any(sandbox.call(script, output.extend) for script, output in scripts.items()):
        return None
    written = {tuple(line.split(b" ")[:2]) for line in bytes(new).splitlines()}
    for *checksum, name in (line.split(b" ", 2) for line in bytes(old).splitlines()):
        if tuple(checksum) in written:
            opened += name + b"\0"
    read = {path for path in (name[2:] for name in split_paths(opened)) if path in entries}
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
