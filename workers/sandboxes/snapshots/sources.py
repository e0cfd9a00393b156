"""Notes whose source each layer holds, so that a deleted benchmark's snapshots can be removed."""

import shutil
from collections.abc import Collection
from pathlib import Path

from workers.sandboxes.layers import LayerStore
from workers.sandboxes.snapshots import budget
from workers.sandboxes.snapshots.failed_installs import forget_failures


def note_source(backend: LayerStore, key: str, mirror: Path, parent: str = "") -> None:
    """A layer holds files of this mirror, and all that the layer under it holds."""
    folder = backend.folder / "sources" / backend.name
    (folder / key).mkdir(parents=True, exist_ok=True)
    inherited = [note.name for note in folder.glob(f"{parent}/*")] if parent else []
    for name in (mirror.stem, *inherited):
        (folder / key / name).touch()


def note_source_if_unknown(backend: LayerStore, key: str, mirror: Path) -> None:
    """For a layer that an earlier release built."""
    if not (backend.folder / "sources" / backend.name / key).exists():
        note_source(backend, key, mirror)


def noted(home: Path) -> list[Path]:
    """Each note's path ends with a backend's name, a layer's key and a mirror's name."""
    return list(home.glob("sandboxes/sources/*/*/*"))


def evict(backend: LayerStore, keys: Collection[str], unused_since: float) -> int:
    """Returns the bytes freed. A layer that is or may be in use stays, and so does its note."""
    layers = {layer.key: layer for layer in backend.layers()}
    freed = 0
    for key in sorted(keys, key=lambda key: not (key in layers and layers[key].parent)):
        notes = backend.folder / "sources" / backend.name / key
        layer = layers.get(key)  # On a shared engine, each data folder removes what it made.
        last_use = budget.last_use(backend, layer) if layer else 0
        if max([last_use, *(note.stat().st_mtime for note in notes.glob("*"))]) >= unused_since:
            continue
        if layer is None or backend.evict(layer):
            freed += layer.size_bytes if layer else 0
            shutil.rmtree(notes, ignore_errors=True)
            (backend.folder / "used" / key).unlink(missing_ok=True)
            if layer is None:  # Its install may have failed, and the end of that log be on record.
                forget_failures(backend.folder)
    return freed
