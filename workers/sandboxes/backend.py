"""What every kind of sandbox shares: snapshots made of layers, sandboxes started ahead, and clearing up."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evaluations.sandbox import SandboxSpec, Steps
from workers.sandboxes.owners import Owner
from workers.sandboxes.shell import ShellSandbox
from workers.sandboxes.spares import Spares

if TYPE_CHECKING:
    from evaluations.trees.mirror import Mirror


@dataclass(frozen=True)
class Snapshot:
    id: str  # Differs whenever a run's outcome could: with what it is made from, and with each install.
    tree: str  # What its folder holds.
    image: str  # The digest of the image under it.
    architecture: str
    reference: str  # The backend's own name for it.


@dataclass(frozen=True)
class Base:
    """What a snapshot starts from."""

    reference: str
    image: str
    architecture: str


@dataclass(frozen=True)
class Layer:
    """A stored file system: an install that tasks share, or a finished snapshot."""

    key: str
    reference: str
    family: str = ""  # Installs with the same image, recipe and manifests.
    inputs: str = ""  # What an install read. See `install_inputs`.
    parent: str = ""  # The key of the layer under it.
    size_bytes: int = 0
    build: str = ""  # Tells apart two builds of one key.


class Backend(ABC):
    name: str

    def __init__(self, home: Path) -> None:
        self.folder = home / "sandboxes"
        self.owner = Owner(self.folder)
        self.spares = Spares()
        self.full_at = float("-inf")  # When its disk was last seen full. See `budget`.

    def snapshot(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Snapshot:
        """The spec's snapshot, built first if this host lacks it. A failing install is a `RecipeError`."""
        from workers.sandboxes.snapshots.building import find_or_build

        return find_or_build(self, spec, mirror, steps)

    def start(self, snapshot: Snapshot, spec: SandboxSpec, *, keep: bool = False) -> ShellSandbox:
        """A sandbox that nothing has used. With `keep` it outlives `close` for a day, to be looked into."""
        if keep or spec.live:
            return self.launch(snapshot.reference, spec, keep=keep)
        return self.spares.take(_spare_key(snapshot, spec), lambda: self.launch(snapshot.reference, spec))

    def restock(self, snapshot: Snapshot, spec: SandboxSpec) -> None:
        """After a `start`: have the next sandbox started in the background, if one is expected."""
        self.spares.restock(_spare_key(snapshot, spec), lambda: self.launch(snapshot.reference, spec))

    def prepare(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> None:
        """If this host has the snapshot, start a sandbox in the background for the next `start`."""
        from workers.sandboxes.snapshots.building import find

        if snapshot := find(self, self.base(spec, mirror, steps), spec):
            self.spares.provide(_spare_key(snapshot, spec), lambda: self.launch(snapshot.reference, spec))

    def sweep(self) -> None:
        """Remove what this data folder's dead processes left, and spares that have waited too long."""
        self.spares.expire()
        self.remove_orphans()
        self.owner.forget_dead()

    def shutdown(self) -> None:
        """Remove the spares, and wait until every closed sandbox is gone."""
        self.spares.clear()

    def can_provide(self, image: str) -> bool:
        return True

    def ping(self) -> None:  # noqa: B027
        """Raise `PlatformError` soon if what runs the sandboxes does not answer."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def base(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Base: ...

    @abstractmethod
    def launch(
        self, reference: str, spec: SandboxSpec, *, keep: bool = False, building: bool = False
    ) -> ShellSandbox:
        """Start a base or a layer. One that is `building` has no services and is meant for `commit`."""

    @abstractmethod
    def prepare_python(self, sandbox: ShellSandbox, installs: bool) -> None:
        """Make plain `python` and `pip install` work in a sandbox that is building."""

    @abstractmethod
    def commit(self, sandbox: ShellSandbox, layer: Layer) -> Layer:
        """Store the sandbox's files as `layer`, and return that with its reference."""

    @abstractmethod
    def find(self, key: str) -> Layer | None: ...

    @abstractmethod
    def layers(self, family: str = "") -> list[Layer]:
        """The installs of one family, or with none every layer that this data folder made."""

    @abstractmethod
    def evict(self, layer: Layer) -> bool:
        """Remove a layer, unless something is using it."""

    @abstractmethod
    def free_bytes(self) -> int | None:
        """The space left where layers are stored, if that can be told."""

    @abstractmethod
    def remove_orphans(self) -> None: ...


def _spare_key(snapshot: Snapshot, spec: SandboxSpec) -> str:
    """Specs that differ only in their test commands can use each other's spares."""
    settings = asdict(spec)
    settings["recipe"]["suites"] = None
    return snapshot.reference + json.dumps(settings, sort_keys=True)
