"""Git trees: kept in the database as packs, and cached on each host as bare mirrors."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from django.core.exceptions import ObjectDoesNotExist
from django.db import transaction
from filelock import FileLock

from evaluations.digests import digest_of
from evaluations.errors import PlatformError
from evaluations.limits import MB
from evaluations.models import Asset, Benchmark, Pack, Store, Version
from evaluations.services.storage import assets, caches
from evaluations.trees import packs
from evaluations.trees.git import write_atomically
from evaluations.trees.mirror import Mirror
from evaluations.trees.objects import ids_in_pack

# These keep one merge short. Larger packs stay as they are, since their number follows their bytes.
SMALL_PACK_BYTES = 4 * MB
PACKS_AT_ONCE = 100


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
    while True:
        with suppress(ObjectDoesNotExist):  # A pack was merged into another since it was listed.
            for digest in _digests(store):
                if not (mark := _mark(store, digest)).exists():
                    with FileLock(_folder(store.mirror_name) / "unpacking.lock"):
                        if not mark.exists():
                            write_atomically(mark, mirror.add_pack(_open_pack(digest)))
            return mirror
        _refuse_if_damaged(store, digest)


def save_trees(store: Store, trees: Iterable[str]) -> None:
    """Put trees of this host's mirror into the database, leaving out the objects that are there already."""
    mirror, digests = open_store(store), _digests(store)
    stored = packs.ObjectIds(_stored_ids(store, digests))
    if not (new := sorted(tree for tree in set(trees) if tree and tree not in stored)):
        return
    objects = mirror.objects_beyond(new, stored)
    with tempfile.TemporaryFile() as pack:
        mirror.pack_objects(objects, pack)
        with transaction.atomic(savepoint=False):
            asset = assets.save_stream(pack)
            write_atomically(_mark(store, asset.digest), bytes.fromhex("".join(sorted(objects))))
            Pack.objects.create(store=store, asset=asset, trees=new)
    if len(digests) >= packs.FEW_PACKS:
        transaction.on_commit(lambda: repack(store), robust=True)


def repack(store: Store) -> bool:
    """Replace some of a store's small packs with one, if it has many. False means that nothing was done.

    The new pack holds exactly the objects of the old, so whoever saves trees meanwhile can go by either.
    """
    small = store.packs.filter(asset__size__lt=SMALL_PACK_BYTES).values_list("pk", "asset__size")
    chosen = packs.worth_merging(dict(small))[:PACKS_AT_ONCE]
    if not (old := list(Pack.objects.filter(pk__in=chosen).select_related("asset"))):
        return False
    with _scratch_mirror() as scratch:
        try:
            for each in old:
                scratch.add_pack(assets.open_asset(each.asset))
        except ObjectDoesNotExist:  # Another process has merged it.
            return False
        merged = packs.merge(scratch.path, scratch.pack_files())
        with merged.open("rb") as content, transaction.atomic():
            rows = Pack.objects.filter(pk__in=[each.pk for each in old])
            if len(rows.select_for_update().order_by("pk").values_list("pk")) != len(old):
                return False
            rows.delete()
            asset = assets.save_stream(content)
            Pack.objects.create(store=store, asset=asset, trees=[tree for each in old for tree in each.trees])
            _delete_unshared([each.asset_id for each in old])
        marks = [_mark(store, each.asset.digest) for each in old]
        if all(mark.exists() for mark in marks):
            write_atomically(_mark(store, asset.digest), ids_in_pack(merged))
    return True


def _delete_unshared(asset_ids: list[int]) -> None:
    """Now, so that a deleted benchmark leaves none of its code. Those saved twice are left to pruning."""
    own = Asset.objects.filter(pk__in=asset_ids, saved_again_at=None).exclude(
        pk__in=Pack.objects.values("asset")
    )
    Asset.objects.filter(pk__in=list(own.select_for_update().values_list("pk", flat=True))).only(
        "pk"
    ).delete()


def _digests(store: Store) -> list[str]:
    return list(store.packs.order_by("pk").values_list("asset__digest", flat=True))


def _open_pack(digest: str) -> IO[bytes]:
    return assets.open_asset(Asset.objects.get(digest=digest))


def _refuse_if_damaged(store: Store, digest: str) -> None:
    if digest in _digests(store):
        raise PlatformError(f"The database lacks part of a git pack of {store}. Restore it from a backup.")


def _stored_ids(store: Store, digests: list[str]) -> Iterator[bytes]:
    """Too few only have some objects stored twice, so a pack that has just come or gone is passed over."""
    for place, digest in enumerate(digests):
        mark = _mark(store, digest)
        with suppress(FileNotFoundError, ObjectDoesNotExist):
            # The marks of release 0.1.0 are empty. The oldest packs hold most, and merging lists the rest.
            if place < packs.FEW_PACKS and not mark.stat().st_size:
                with _scratch_mirror() as scratch:
                    write_atomically(mark, scratch.add_pack(_open_pack(digest)))
            yield mark.read_bytes()


@contextmanager
def _scratch_mirror() -> Iterator[Mirror]:
    with tempfile.TemporaryDirectory(prefix="goldrun-packs-") as folder:
        yield Mirror(folder)


def _folder(name: str) -> Path:
    return caches.mirrors_folder() / f"{name}.git"


def _mark(store: Store, digest: str) -> Path:
    """Says that the mirror has this pack's objects, and lists them. It is thrown away with the mirror."""
    return _folder(store.mirror_name) / f"has-{digest}"


@lru_cache(maxsize=32)
def _mirror_at(folder: Path) -> Mirror:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return Mirror(folder)
