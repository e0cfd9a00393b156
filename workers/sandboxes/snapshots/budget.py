"""Keeps snapshots within the disk budget by evicting the least recently used, and notices a full disk."""

import time
from contextlib import suppress

from evaluations.configuration import configured
from evaluations.errors import PlatformError
from evaluations.limits import MB
from workers.sandboxes.layers import Layer, LayerStore

IN_USE_SECONDS = 120  # A run that has just found a snapshot is about to start it.
FULL_BYTES = 32 * MB  # Writes begin to fail before a disk's last byte is taken.


def budget_bytes() -> int:
    return configured().snapshot_budget_mb * MB


def reserve_bytes() -> int:
    return configured().min_free_mb * MB


def note_use(backend: LayerStore, *keys: str) -> None:
    (backend.folder / "used").mkdir(exist_ok=True)
    for key in filter(None, keys):
        (backend.folder / "used" / key).touch()


def last_use(backend: LayerStore, layer: Layer) -> float:
    with suppress(FileNotFoundError):
        return (backend.folder / "used" / layer.key).stat().st_mtime
    return 0


def make_room(backend: LayerStore) -> None:
    """Evict until the layers fit the budget and the disk has its reserve. Refuses to build on a full disk."""
    layers = sorted(backend.layers(), key=lambda layer: last_use(backend, layer))
    tried: set[str] = set()
    free = backend.free_bytes()
    while _is_short(free) or sum(layer.size_bytes for layer in layers) > budget_bytes():
        spared = tried | {layer.parent for layer in layers}
        oldest = next((layer for layer in layers if layer.key not in spared), None)
        if not oldest or time.time() - last_use(backend, oldest) < IN_USE_SECONDS:
            break
        tried.add(oldest.key)
        if backend.evict(oldest):
            layers.remove(oldest)
            (backend.folder / "used" / oldest.key).unlink(missing_ok=True)
            free = backend.free_bytes()
    keep_reserve(backend, may_evict=False)


def keep_reserve(backend: LayerStore, *, may_evict: bool) -> None:
    """Raise `PlatformError` unless the disk has its reserve."""
    if not _is_short(free := _measure(backend)):
        return
    if not may_evict:
        raise PlatformError(
            f"Only {(free or 0) // MB:,} MB of disk is free, and a worker needs "
            f"{reserve_bytes() // MB:,} MB (GOLDRUN_MIN_FREE_MB). Free some space on its host."
        )
    make_room(backend)


def was_full_since(backend: LayerStore, moment: float) -> bool:
    """By `time.monotonic`. A worker measures every second, so this also knows of space that has come back."""
    _measure(backend)
    return backend.full_at >= moment


def _measure(backend: LayerStore) -> int | None:
    free = backend.free_bytes()
    if free is not None and free < FULL_BYTES:
        backend.full_at = time.monotonic()
    return free


def _is_short(free_bytes: int | None) -> bool:
    return free_bytes is not None and free_bytes < reserve_bytes()
