import pytest

from evaluations.errors import LimitError
from evaluations.trees.mirror import EXECUTABLE, LINK, REGULAR
from workers.assistants.folder import WatchedFolder

pytestmark = pytest.mark.docker

FILES = {
    ".gitignore": "*.log\n",
    "kept.log": "1",
    "lock": "1",
    "old.py": "old",
    "run.sh": "true",
    "was/a": "a",
}


def test_the_work_is_read_exactly_and_nothing_else_is(docker_rig, monkeypatch):
    spec = docker_rig.spec(FILES, {"live": True})
    sandbox, mirror = docker_rig.start(spec), docker_rig.mirror
    docker_rig.says(sandbox, "echo installed > lock; echo built > artefact")
    folder = WatchedFolder(sandbox, mirror, spec.tree, [".own*"])
    assert folder.tree() == spec.tree

    docker_rig.says(
        sandbox,
        r"""
        mv old.py new.py; ln new.py twin.py; ln -s /etc/passwd link; chmod +x run.sh
        printf 2 > kept.log; printf x > './-a\n b'; printf x > ':(top)c'; rm -r was; printf file > was
        mkdir -p sub __pycache__; echo out > sub/.gitignore
        touch debug.log sub/out __pycache__/a.pyc .own-history; echo again > artefact
        git add --all; git commit --quiet --message Done; rm -rf .git
        """,
    )
    changes = mirror.changes(spec.tree, folder.tree())
    assert {path: entry and (entry.mode, mirror.read(entry.oid)) for path, entry in changes.items()} == {
        "old.py": None,
        "new.py": (REGULAR, b"old"),
        "twin.py": (REGULAR, b"old"),
        "link": (LINK, b"/etc/passwd"),
        "run.sh": (EXECUTABLE, b"true"),
        "kept.log": (REGULAR, b"2"),
        "-a\\n b": (REGULAR, b"x"),
        ":(top)c": (REGULAR, b"x"),
        "was/a": None,
        "was": (REGULAR, b"file"),
        "sub/.gitignore": (REGULAR, b"out\n"),
    }

    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "1")
    docker_rig.says(sandbox, "head -c 2000000 /dev/zero > large")
    with pytest.raises(LimitError, match="GOLDRUN_MAX_PATCH_MB"):
        folder.tree()
    docker_rig.says(sandbox, "rm -rf $PWD")
    with pytest.raises(LimitError, match="could not be read"):
        folder.tree()
