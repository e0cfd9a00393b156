"""Putting files into a sandbox outside its working folder."""

from __future__ import annotations

import tempfile
from typing import TYPE_CHECKING

from evaluations.sandbox import Command, Sandbox

if TYPE_CHECKING:
    from evaluations.trees.mirror import Mirror


def run_as_root(sandbox: Sandbox, script: str) -> bool:
    return sandbox.exec(Command(script, 120, cwd="/", user="root"), lambda data: None).code == 0


def place_tree(mirror: Mirror, sandbox: Sandbox, tree: str, folder: str) -> None:
    """Put a tree at an absolute path outside the working folder."""
    run_as_root(sandbox, f"mkdir -p {folder}")
    with tempfile.TemporaryFile() as tar:
        mirror.write_tar(mirror.entries(tree), tar)
        tar.seek(0)
        sandbox.put(tar, folder)
