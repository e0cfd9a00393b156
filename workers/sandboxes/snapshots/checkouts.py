"""Takes over the checkout that an image brings with it."""

import io
from shlex import quote

from evaluations.sandbox import SandboxSpec
from evaluations.trees.mirror import Entry, Mirror
from workers.sandboxes.shell import ShellSandbox, split_paths

GIT = "git -c safe.directory='*'"
SUBMODULE_MODE = "160000"
SET_UP_SUBJECT = "SWE-bench"  # Its images commit their own edits under this name, on top of the base commit.


def take_over(sandbox: ShellSandbox, spec: SandboxSpec, mirror: Mirror) -> dict[str, Entry]:
    """Remove the checkout's history and whatever may not stay. Returns the entries that are left to write.

    What the image built always stays. So do its edits, submodules and modification times, where it was
    prepared at the task's base commit. Any other checkout may hold the fix, so its tracked files go.
    """
    enter = f"cd {quote(sandbox.folder)} && [ -e .git ]"
    entries = mirror.entries(spec.tree)
    staged = bytearray()
    sandbox.call(f"{enter} && {GIT} ls-files --stage -z", staged.extend)
    modes = {
        path: about.split()[0] for about, _, path in (row.partition("\t") for row in split_paths(staged))
    }
    gone = list(modes)
    if spec.prepared_tree and _is_at_base(sandbox, enter, spec):
        changes = mirror.changes(spec.prepared_tree, spec.tree)
        submodules = [path for path, mode in modes.items() if mode == SUBMODULE_MODE]
        empty = tuple(f"{path}/" for path in submodules if _is_empty(sandbox, path))
        gone = [path for path, entry in changes.items() if not entry] + [
            f"{path}/.git" for path in submodules
        ]
        entries = {
            path: entry for path, entry in entries.items() if path in changes or path.startswith(empty)
        }
    sandbox.unpack(io.BytesIO(), sandbox.folder, [*gone, ".git"], fresh=False)
    if not spec.switch_users:  # Only then is its root bound by owners, and no other user needs the files.
        script = f'find {quote(sandbox.folder)}/. ! -user "$(id -u)" -exec chown -h "$(id -u)" {{}} +'
        sandbox.check("take over its folder", script)
    return entries


def _is_at_base(sandbox: ShellSandbox, enter: str, spec: SandboxSpec) -> bool:
    """Goldrun's trees hold their submodules' files, so a tree's id alone does not always tell."""
    said = bytearray()
    sandbox.call(f"{enter} && {GIT} log -2 --first-parent --format='%H %T %s'", said.extend)
    log = [line.split(" ", 2) for line in said.decode(errors="replace").split("\n") if line.count(" ") > 1]
    candidates = log if log and log[0][2] == SET_UP_SUBJECT else log[:1]
    return any(
        tree == spec.prepared_tree or (spec.prepared_commit and commit.startswith(spec.prepared_commit))
        for commit, tree, _ in candidates
    )


def _is_empty(sandbox: ShellSandbox, path: str) -> bool:
    folder = quote(f"{sandbox.folder}/{path}")
    return not sandbox.call(f'[ -z "$(ls -A {folder})" ]', lambda chunk: None)
