"""A broken snapshot can be replaced, and an install that failed is not repeated for everyone."""

import time
from dataclasses import replace

import pytest

from evaluations.errors import InstallError, NetworkError
from tests.support.sandboxes import open_rig

STAMP = "head -c 8 /dev/urandom | cksum > ~/stamp"


def test_a_rebuild_replaces_the_install_once_for_all_that_share_it(rig, tmp_path):
    first = rig.spec({"a.py": "1"}, install=[STAMP])
    second = replace(first, tree=rig.tree({"a.py": "2"}))

    def stamp(spec, **changes):
        return rig.says(rig.start(replace(spec, **changes)), "cat ~/stamp")

    broken, broken_id = stamp(first), rig.snapshot(second).id
    mended = stamp(first, rebuilt_at=5.5)
    assert mended != broken
    assert stamp(second) == stamp(second, rebuilt_at=5.5) == mended
    assert rig.snapshot(second).id != broken_id
    assert len(rig.steps.named("Install")) == 2
    if rig.backend.name == "docker":  # A new data folder knows of no rebuild, and shares the engine.
        with open_rig("docker", tmp_path, rig.image) as new:
            assert new.says(new.start(replace(second, tree=new.tree({"a.py": "2"}))), "cat ~/stamp") == mended
    rig.stack.close()
    rig.backend.spares.clear()
    rig.backend.sweep()


@pytest.mark.docker
def test_a_rebuild_builds_the_dockerfile_again(docker_rig):
    rig = docker_rig
    spec = rig.spec({}, dockerfile=f"FROM {rig.image}\nRUN {STAMP} # {rig.salt['RIG']}\n", folder="")
    old, new = (rig.snapshot(replace(spec, rebuilt_at=at)).image for at in (0, 1))
    assert old != new == rig.snapshot(spec).image
    rig.backend.client.api.remove_image(old)


def test_a_failed_install_is_not_repeated_unless_it_could_end_otherwise(rig):
    files = {"needs.txt": "bad", "app.py": ""}
    spec = rig.spec(files, {"failures_since": time.time()}, install=["grep good needs.txt || exit 7"])
    for each in (spec, replace(spec, tree=rig.tree(files | {"app.py": "2"}))):
        with pytest.raises(InstallError, match="exit code 7"):
            rig.snapshot(each)
    assert [step.name for step in rig.steps.noted] == ["Install", "Earlier install"]
    with pytest.raises(InstallError):
        rig.snapshot(replace(spec, failures_since=time.time()))
    rig.snapshot(replace(spec, tree=rig.tree(files | {"needs.txt": "good"})))
    assert len(rig.steps.named("Install")) == 3


def test_an_install_that_the_network_failed_is_tried_again(rig):
    fetch = "python -c \"import urllib.error as e; raise e.HTTPError('', 503, 'Busy', {}, None)\""
    spec = rig.spec({"a": ""}, {"failures_since": 0}, install=[fetch])
    for _ in range(2):
        with pytest.raises(NetworkError, match="HTTP Error 503"):
            rig.snapshot(spec)
    assert len(rig.steps.named("Install")) == 2
