"""Running git so that nobody's configuration changes the result."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from evaluations.configuration import variables
from evaluations.errors import PlatformError

DEADLINE_SECONDS = 1800


class GitError(PlatformError):
    """A git command failed. `detail` is what git said."""

    def __init__(self, command: str, detail: str) -> None:
        super().__init__(f"git {command} failed: {detail}")
        self.detail = detail


def plain_environment() -> dict[str, str]:
    """This process's environment, with every way of configuring git from outside shut off."""
    return {name: value for name, value in variables().items() if not name.startswith("GIT_")} | {
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "LC_ALL": "C",
        # These two files are read from the home folder even when no configuration names them.
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": "core.attributesFile",
        "GIT_CONFIG_VALUE_0": os.devnull,
        "GIT_CONFIG_KEY_1": "core.excludesFile",
        "GIT_CONFIG_VALUE_1": os.devnull,
    }


def run_git(
    git_dir: Path,
    *arguments: str,
    stdin: bytes | IO[bytes] = b"",
    stdout: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    allowed_exits: tuple[int, ...] = (0,),
) -> bytes:
    """Run one command to its end and return its output, unless that goes to `stdout`.

    Streams pass through temporary files, so they may be of any size and need no file descriptor.
    """
    with contextlib.ExitStack() as stack:
        source = sink = None
        if not isinstance(stdin, bytes):
            source = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stdin, source)
            source.seek(0)
        if stdout is not None:
            sink = stack.enter_context(tempfile.TemporaryFile())
        try:
            done = subprocess.run(
                ["git", f"--git-dir={git_dir}", *arguments],
                input=stdin if isinstance(stdin, bytes) else None,
                stdin=source,
                stdout=sink or subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=plain_environment() | dict(env or {}),
                cwd=cwd,
                timeout=DEADLINE_SECONDS,
            )
        except FileNotFoundError:
            raise PlatformError("Goldrun needs git. Install it and put it on PATH.") from None
        except subprocess.TimeoutExpired:
            raise GitError(arguments[0], f"no answer within {DEADLINE_SECONDS} seconds") from None
        if done.returncode not in allowed_exits:
            raise GitError(arguments[0], done.stderr.decode(errors="replace").strip())
        if sink is not None and stdout is not None:
            sink.seek(0)
            shutil.copyfileobj(sink, stdout)
        return done.stdout or b""


def init_bare(path: Path) -> None:
    """Make `path` a bare repository. Several processes may do so at once."""
    if (path / "HEAD").exists():
        return
    for folder in ("objects/pack", "refs/heads"):
        (path / folder).mkdir(parents=True, exist_ok=True)
    # Most objects here have no reference, so git must never collect garbage.
    write_atomically(path / "config", b"[core]\nrepositoryformatversion = 0\nbare = true\n[gc]\nauto = 0\n")
    write_atomically(path / "HEAD", b"ref: refs/heads/main\n")


def write_atomically(path: Path, content: bytes) -> None:
    temporary = path.with_name(f"tmp_{os.urandom(8).hex()}")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise
