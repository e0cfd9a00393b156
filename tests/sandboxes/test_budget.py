import os

import pytest

from evaluations.errors import PlatformError
from evaluations.limits import MB
from workers.sandboxes.snapshots import budget


def test_the_least_recently_used_snapshot_is_evicted_first(rig, monkeypatch):
    install = ["head -c 3000000 /dev/zero > big"]
    specs = [rig.spec({"n": str(n)}, {"live": True}, install=install) for n in range(2)]
    first, second = map(rig.snapshot, specs)
    rig.backend.shutdown()

    def stored():
        return {layer.reference: layer for layer in rig.backend.layers()}

    for last_used, snapshot in enumerate([second, first], start=1):
        os.utime(rig.backend.folder / "used" / stored()[snapshot.reference].key, (last_used, last_used))
    room_for_one = max(layer.size_bytes for layer in stored().values()) // MB + 1
    monkeypatch.setenv("GOLDRUN_SNAPSHOT_BUDGET_MB", str(room_for_one))
    budget.make_room(rig.backend)
    assert list(stored()) == [first.reference]

    again = rig.snapshot(specs[1])
    assert again.id != second.id, "its install may have brought other packages"

    monkeypatch.setenv("GOLDRUN_MIN_FREE_MB", str(10**12))
    with pytest.raises(PlatformError, match="GOLDRUN_MIN_FREE_MB"):
        budget.make_room(rig.backend)
    assert list(stored()) == [again.reference], "what was used a moment ago stays"
