import io
import zipfile

import pytest

from evaluations.errors import InputError, LimitError
from evaluations.trees.files import File
from evaluations.trees.mirror import EXECUTABLE, LINK
from evaluations.workspaces.handout import hand_out
from evaluations.workspaces.zips import read_zip
from tests.support.trees import tree_of

START = {
    ".gitignore": "build/\n*.log\n!keep.log\n",
    "run.sh": File(b"echo\n", EXECUTABLE),
    "src/café.py": "a\nb\n",
    "src/dos.bat": "a\r\nb\r\n",
    "src/gone.py": "x\n",
    "__init__.py": "",
    "fixtures/node_modules/a.js": "a\n",
    "tracked.log": "old\n",
    "latest": File(b"src", LINK),
}


def zipped(files):
    """As a Windows tool makes it, with no modes."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            info = zipfile.ZipInfo(name)
            info.create_system, info.external_attr = 0, 0x20
            archive.writestr(info, text, zipfile.ZIP_DEFLATED)
    return out


def test_our_own_zip_comes_back_unchanged(mirror):
    start = tree_of(mirror, START | {"odd\udcff\\name": "x"})
    handout, out = hand_out(mirror, start, ["docs/"]), io.BytesIO()
    handout.write_zip("shop", out)
    assert read_zip(out, mirror, start, handout.added_paths).tree == start


@pytest.mark.parametrize(("root", "slash"), [("", "/"), ("shop/", "/"), ("Desktop/shop/", "\\")])
def test_a_zip_inherits_modes_links_and_line_ends_and_leaves_litter_out(mirror, root, slash):
    sent = {
        ".gitignore": "build/\r\n*.log\r\n!keep.log\r\n",
        "run.sh": "echo changed\r\n",
        "src/cafe\u0301.py": "a\r\nb\r\n",
        "src/dos.bat": "a\nc\n",
        "src/new.py": "new\r\n",
        "__init__.py": "was empty\r\n",
        "fixtures/node_modules/a.js": "a\n",
        "fixtures/node_modules/b.js": "b\n",
        "tracked.log": "new\n",
        "keep.log": "kept\n",
        "latest/dos.bat": "a link that the tool followed",
        **dict.fromkeys(["build/x.o", "debug.log", ".git/HEAD", "node_modules/x/y.js", ".idea/a.xml"], ""),
        **dict.fromkeys(["e/pyvenv.cfg", "e/Scripts/python.exe"], ""),
    }
    archive = zipped({(root + name).replace("/", slash): text for name, text in sent.items()})
    arrival = read_zip(archive, mirror, tree_of(mirror, START))
    expected = START | {
        "run.sh": File(b"echo changed\n", EXECUTABLE),
        "src/dos.bat": "a\r\nc\r\n",
        "src/new.py": "new\n",
        "__init__.py": "was empty\n",
        "fixtures/node_modules/b.js": "b\n",
        "tracked.log": "new\n",
        "keep.log": "kept\n",
    }
    del expected["src/gone.py"]
    assert mirror.changes(tree_of(mirror, expected), arrival.tree) == {}
    assert arrival.left_out == ["*.log (.gitignore)", ".idea/", "build/ (.gitignore)", "e/", "node_modules/"]


def test_bad_zips_are_named(mirror, monkeypatch):
    start = tree_of(mirror, START)
    for files, message in [
        ({"../x": ""}, "leaves"),
        ({"C:/x": ""}, "leaves"),
        ({"a/b": ""}, "none of this task"),
    ]:
        with pytest.raises(InputError, match=message):
            read_zip(zipped(files), mirror, start)
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "1")
    for name in ("run.sh", "new"):
        with pytest.raises(LimitError, match=f"GOLDRUN_MAX_PATCH_MB.*{name}"):
            read_zip(zipped({"src/gone.py": "x\n", name: bytes(11 * 2**20)}), mirror, start)


@pytest.mark.parametrize(
    ("names", "paths"),
    [
        (["src/main.py"], ["src/main.py"]),
        (["tally/main.py"], ["tally/main.py"]),
        (["my work/src/main.py"], ["src/main.py"]),
        (["app/main.py"], ["main.py"]),
        (["src/main.py", "src/.git/HEAD"], ["main.py"]),
        (["main.py"], ["main.py"]),
        ([], []),
    ],
)
def test_with_an_empty_start_only_a_wrapping_folder_is_taken_off(mirror, names, paths):
    archive, prompt = zipped(dict.fromkeys(names, "x\n")), "Write `tally/main.py` in /app/."
    assert list(mirror.entries(read_zip(archive, mirror, tree_of(mirror, {}), prompt=prompt).tree)) == paths
