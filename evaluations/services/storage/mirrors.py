"""Git trees: kept in the database as packs, and cached on each host as bare mirrors."""

import tempfile
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from django.db import transaction
from filelock import FileLock

from evaluations.digests import digest_of
from evaluations.models import Benchmark, Pack, Store, Version
from evaluations.services.storage import assets, caches
from evaluations.trees.mirror import Mirror


def mirror_name(slug: str, store_name: str) -> str:
    """The stored name, which outlasts a change of slug. For a store yet to be made, one that no other has."""
    stores = Store.objects.values_list("mirror_name", flat=True)
    if stored := stores.filter(benchmark=Benchmark.at_slug(slug), name=store_name).first():
        return stored
    name = digest_of(slug, store_name)[:32]
    while stores.filter(mirror_name=name).exists():
        name = digest_of(name)[:32]
    return name


def local_mirror(name: str) -> Mirror:
    """This host's mirror of that name, as it stands."""
    folder = _folder(name)
    if not folder.is_dir():
        _mirror_at.cache_clear()  # Someone threw the cache away, as they may.
    return _mirror_at(folder)


def open_mirror(version: Version) -> Mirror:
    """A mirror that holds every stored tree of the version's repository."""
    return open_store(version.store)


def open_store(store: Store) -> Mirror:
    mirror = local_mirror(store.mirror_name)
    for pack_id, digest in store.packs.order_by("pk").values_list("pk", "asset__digest"):
        mark = _mark(store, digest)
        if not mark.exists():
            with FileLock(_folder(store.mirror_name) / "unpacking.lock"):
                if not mark.exists():
                    mirror.add_pack(assets.open_asset(Pack.objects.get(pk=pack_id).asset))
                    mark.touch()
    return mirror


def save_trees(store: Store, trees: Iterable[str]) -> None:
    """Put trees of this host's mirror into the database, leaving out the objects that are there already."""
    stored = {tree for pack in store.packs.values_list("trees", flat=True) for tree in pack}
    if not (new := sorted(set(trees) - stored - {""})):
        return
    with tempfile.TemporaryFile() as pack:
        open_store(store).write_pack(new, sorted(stored), pack)
        with transaction.atomic(savepoint=False):
            asset = assets.save_stream(pack)
            _mark(store, asset.digest).touch()
            Pack.objects.create(store=store, asset=asset, trees=new)


def _folder(name: str) -> Path:
    return caches.mirrors_folder() / f"{name}.git"


def _mark(store: Store, digest: str) -> Path:
    """Says that the mirror has this pack's objects. It lies inside the mirror, to be thrown away with it."""
    return _folder(store.mirror_name) / f"has-{digest}"


@lru_cache(maxsize=32)
def _mirror_at(folder: Path) -> Mirror:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return Mirror(folder)
