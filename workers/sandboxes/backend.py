"""What every kind of sandbox shares: snapshots made of layers, sandboxes started ahead, and clearing up."""

from __future__ import annotations

import json
from abc import abstractmethod
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evaluations.sandbox import SandboxSpec, Steps
from workers.sandboxes.layers import LayerStore, Snapshot
from workers.sandboxes.owners import Owner
from workers.sandboxes.shell import ShellSandbox
from workers.sandboxes.spares import Spares

if TYPE_CHECKING:
    from evaluations.trees.mirror import Mirror


class Backend(LayerStore):
    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.owner = Owner(self.folder)
        self.spares = Spares()

    def snapshot(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Snapshot:
        """The spec's snapshot, built first if this host lacks it. A failing install is a `RecipeError`."""
        from workers.sandboxes.snapshots.building import find_or_build

        return find_or_build(self, spec, mirror, steps)

    def start(self, snapshot: Snapshot, spec: SandboxSpec, *, keep: bool = False) -> ShellSandbox:
        """A sandbox that nothing has used. With `keep` it outlives `close` for a day, to be looked into."""
        if keep or spec.live:
            return self.launch(snapshot.reference, spec, keep=keep)
        return self.spares.take(_spare_key(snapshot, spec), lambda: self.launch(snapshot.reference, spec))

    def restock(self, snapshot: Snapshot, spec: SandboxSpec, at_least: int = 0) -> None:
        """After a `start`: have the next sandboxes started in the background, if any are expected."""
        key, launch = _spare_key(snapshot, spec), partial(self.launch, snapshot.reference, spec)
        self.spares.restock(key, launch)
        self.spares.provide(key, launch, 0 if spec.live else at_least)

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

    def ping(self) -> None:
        """Raise `PlatformError` soon if what runs the sandboxes does not answer."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def remove_orphans(self) -> None: ...


def _spare_key(snapshot: Snapshot, spec: SandboxSpec) -> str:
    """Specs that differ only in their test commands can use each other's spares."""
    settings = asdict(spec)
    settings["recipe"]["suites"] = None
    return snapshot.reference + snapshot.id + json.dumps(settings, sort_keys=True)
