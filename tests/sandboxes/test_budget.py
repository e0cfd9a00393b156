import os

import pytest

from evaluations.errors import PlatformError
from workers.sandboxes import budget


def test_the_least_recently_used_snapshot_is_evicted_first(rig, monkeypatch):
    specs = [
        rig.spec({"n": str(n)}, {"live": True}, install=["head -c 3000000 /dev/zero > big"]) for n in range(3)
    ]
    first, second = (rig.snapshot(spec).id for spec in specs[:2])
    rig.backend.shutdown()
    for age, key in enumerate([second, first], start=1):
        os.utime(rig.backend.folder / "used" / key, (age, age))
    sizes = [layer.size_bytes // 2**20 for layer in rig.backend.layers()]
    assert len(sizes) == 2 and min(sizes) >= 2
    monkeypatch.setenv("GOLDRUN_SNAPSHOT_BUDGET_MB", str(max(sizes) + 1))
    third = rig.snapshot(specs[2]).id
    assert [bool(rig.backend.find(key)) for key in (first, second, third)] == [True, False, True]

    monkeypatch.setenv("GOLDRUN_MIN_FREE_MB", str(10**12))
    with pytest.raises(PlatformError, match="GOLDRUN_MIN_FREE_MB"):
        budget.make_room(rig.backend)
    assert [layer.key for layer in rig.backend.layers()] == [third]
