"""A repository's git packs stay few, and no object is lost or stored twice while they are merged."""

import io
import shutil

import pytest

from evaluations.errors import PlatformError
from evaluations.models import Asset, AssetChunk, Benchmark, Pack, Store
from evaluations.services.cleaning import pruning
from evaluations.services.storage import assets, caches, mirrors
from evaluations.trees import objects, packs
from evaluations.trees.files import File
from evaluations.trees.mirror import Mirror


@pytest.fixture(autouse=True)
def few(monkeypatch, settings, tmp_path):
    monkeypatch.setattr(packs, "FEW_PACKS", 3)
    settings.GOLDRUN_HOME = tmp_path


@pytest.fixture
def store(db):
    return Store.objects.create(
        benchmark=Benchmark.objects.create(slug="shop"), name="shop", mirror_name="one"
    )


def files(number):
    return {"shared/same.py": File(b"the same"), "odd\nname": File(b"odd"), "own.py": File(b"%d" % number)}


def save(store, *numbers):
    trees = {number: mirrors.open_store(store).make_tree(files(number)) for number in numbers}
    for tree in trees.values():
        mirrors.save_trees(store, [tree])
    return trees


def holds(mirror, trees):
    return all(
        mirror.read_file(tree, path) == file.content
        for number, tree in trees.items()
        for path, file in files(number).items()
    )


def on_another_host(store):
    shutil.rmtree(caches.mirrors_folder())
    return mirrors.open_store(store)


def stored_objects(store):
    return sum(int.from_bytes(assets.read_bytes(pack.asset)[8:12]) for pack in store.packs.all())


def before_first(monkeypatch, owner, name, action):
    original = getattr(owner, name)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, name, original)
        action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupted)


def test_saving_keeps_packs_few_and_each_object_once(store, django_capture_on_commit_callbacks):
    trees = {}
    for number in range(10):
        with django_capture_on_commit_callbacks(execute=True):
            trees |= save(store, number, number // 2)
        assert store.packs.count() <= 3
    assert stored_objects(store) == 3 + 2 * 10
    assert Asset.objects.count() == store.packs.count()
    assert holds(on_another_host(store), trees)


def test_pruning_merges_the_packs_of_an_earlier_release(store, monkeypatch):
    monkeypatch.setattr(pruning, "FEW_PACKS", 3)
    monkeypatch.setattr(mirrors, "PACKS_AT_ONCE", 3)
    trees = save(store, *range(6))
    for mark in caches.mirrors_folder().glob("*/has-*"):
        mark.write_bytes(b"")
    trees |= save(store, 6)
    pruning.prune_database()
    assert (store.packs.count(), stored_objects(store)) == (3, 3 + 2 * 7)
    assert holds(on_another_host(store), trees)


def test_a_pack_that_another_store_shares_outlives_a_merge(store):
    twin = Store.objects.create(benchmark=store.benchmark, name="twin", mirror_name="two")
    shared = save(twin, 0)
    save(store, *range(4))
    Asset.objects.update(saved_again_at=None)  # As release 0.1.0 left them.
    assert mirrors.repack(store)
    assert holds(on_another_host(twin), shared)


def test_packs_may_be_merged_while_a_host_fetches_them(store, monkeypatch):
    trees = save(store, *range(4))
    before_first(monkeypatch, Mirror, "add_pack", lambda: mirrors.repack(store))
    assert holds(on_another_host(store), trees) and store.packs.count() == 1


def test_packs_may_be_merged_while_trees_are_saved_and_by_two_at_once(store, monkeypatch):
    trees = save(store, *range(4))
    before_first(monkeypatch, Mirror, "pack_objects", lambda: mirrors.repack(store))
    trees |= save(store, 4, 5, 6)
    before_first(monkeypatch, packs, "merge", lambda: mirrors.repack(store))
    assert not mirrors.repack(store)
    assert stored_objects(store) == 3 + 2 * 7
    assert holds(on_another_host(store), trees)


def test_a_damaged_pack_is_an_error_and_is_not_waited_for(store):
    save(store, 0)
    AssetChunk.objects.all().delete()
    with pytest.raises(PlatformError, match="lacks part of a git pack"):
        on_another_host(store)
    assert Pack.objects.exists()


def test_a_mirror_merges_its_pack_files_under_a_reader(tmp_path, monkeypatch):
    source, mirror, trees = Mirror(tmp_path / "source"), Mirror(tmp_path / "copy"), {}

    def add(*numbers):
        for number in numbers:
            trees[number], pack = source.make_tree(files(number)), io.BytesIO()
            source.write_pack([trees[number]], [], pack)
            Mirror(mirror.path).add_pack(io.BytesIO(pack.getvalue()))

    add(0)
    (first,) = mirror.pack_files()
    before_first(monkeypatch, objects._Pack, "read", lambda: add(*range(1, 8)))
    assert holds(mirror, {0: trees[0]}) and holds(mirror, trees)
    assert len(mirror.pack_files()) <= 3 and not first.exists()
