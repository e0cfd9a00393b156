"""What a sandbox promises. The rules are written against this; `workers.sandboxes` keeps it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from threading import Event
from typing import IO, Protocol

from evaluations.recipes.recipe import Recipe

Sink = Callable[[bytes], object]


@dataclass(frozen=True)
class SandboxSpec:
    recipe: Recipe
    tree: str  # The tree that the snapshot is installed and built from.
    network: bool = False
    live: bool = False  # An assistant works in it, so no layer may hold any tree but `tree`.
    switch_users: bool = False  # Its root may start processes as other users, and end them.
    administer: bool = False  # Its root may install packages and manage users and owners.
    context: str = ""  # The tree that `recipe.dockerfile` is built in.
    volumes: Mapping[str, str] = field(default_factory=dict)  # Named volumes by path, mounted read-only.
    # The task's base, where the image may hold a checkout of it. The commit's id may be short, or missing.
    prepared_tree: str = ""
    prepared_commit: str = ""
    rebuilt_at: float = 0  # When a rebuild was last asked for. What was built without knowing is replaced.
    failures_since: float = math.inf  # An install that has failed since this time is not repeated.


@dataclass(frozen=True)
class Command:
    script: str  # For `sh -c`, or bash where the image has it.
    timeout_seconds: float
    cwd: str = "."  # Absolute, or relative to the sandbox's `folder`.
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: bytes = b""
    user: str = ""
    # It does one job after another from stdin, ends each one's output with a NUL, and exits if one fails.
    # A sandbox may then give the next command with this script to the same process.
    resident: bool = False


@dataclass(frozen=True)
class Exit:
    code: int  # From the runtime, never from the output.
    seconds: float
    limit: str = ""  # "time", "memory", "processes", "disk" or "output". The sandbox is then spent.


class Sandbox(Protocol):
    folder: str  # Absolute path of the tree.
    scratch: str  # Absolute path of an empty folder outside the tree.
    isolated: bool  # False where commands are plain processes of the worker's own user.

    def put(self, tar: IO[bytes], into: str, delete: Sequence[str] = ()) -> None:
        """Remove the paths in `delete`, then unpack `tar` over `into`, with fresh modification times."""

    def exec(self, command: Command, output: Sink, stop: Event | None = None) -> Exit:
        """Run to the end, passing stdout and stderr on as they come. Raises `Stopped` once `stop` is set.

        The recipe's `env` applies, under the command's. Background processes live until `close`.
        """

    def get(self, patterns: Sequence[str], max_bytes: int) -> Iterator[tuple[str, IO[bytes]]]:
        """The regular files that match absolute globs, never links. Raises `LimitError` past `max_bytes`."""

    def close(self) -> None: ...


class StepLog(Protocol):
    exit_code: int | None

    def write(self, data: bytes) -> None: ...


class Steps(Protocol):
    """Where work is written down, step by step, while it happens."""

    stop: Event

    def open(self, name: str, command: str = "") -> AbstractContextManager[StepLog]: ...
