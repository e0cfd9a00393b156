"""Snapshots and their layers, and what building and evicting them asks of a backend."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evaluations.sandbox import SandboxSpec, Steps
from workers.sandboxes.shell import ShellSandbox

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
    rebuilt_at: float = 0  # That of the spec which it was built for.


class LayerStore(ABC):
    name: str

    def __init__(self, home: Path) -> None:
        self.folder = home / "sandboxes"
        self.full_at = float("-inf")  # When its disk was last seen full. See `budget`.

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

    def discard(self, layer: Layer) -> None:
        """Make sure that neither this layer nor one made from it is ever found again, by any data folder."""
        self.evict(layer)

    @abstractmethod
    def free_bytes(self) -> int | None:
        """The space left where layers are stored, if that can be told."""
