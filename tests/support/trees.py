"""Small trees, written by hand or generated."""

import pytest
from hypothesis import strategies as st

from evaluations.trees.files import File
from evaluations.trees.mirror import EXECUTABLE, LINK, REGULAR, Mirror
from evaluations.trees.paths import path_problem

ODD_NAMES = [
    "a",
    "b",
    "x.py",
    "two words",
    " b",
    "é",
    'q"uote',
    "back\\slash",
    "tab\t",
    "new\nline",
    "\udcff",
    "-- ",
]
# Lines that repeat, and lines that could be taken for a diff's own syntax.
ODD_LINES = [
    b"same",
    b"same",
    b"",
    b" ",
    b"x\r",
    b"\r",
    b"-- a/x",
    b"++ b/y",
    b"@@ -1 +1 @@",
    b"- ",
    b"```",
    b"\\ n",
    b"\xff",
]

paths = (
    st.lists(st.sampled_from(ODD_NAMES), min_size=1, max_size=3)
    .map("/".join)
    .filter(lambda p: not path_problem(p))
)
lines = st.lists(st.sampled_from(ODD_LINES) | st.integers(0, 99).map(lambda n: b"line %d" % n), max_size=40)
texts = st.builds(
    lambda rows, end, last: end.join(rows) + (end if last else b""),
    lines,
    st.sampled_from([b"\n", b"\r\n"]),
    st.booleans(),
)
binaries = st.builds(
    lambda start, repeat: b"\0" + start * repeat, st.binary(max_size=200), st.integers(1, 20)
)
files = st.builds(File, texts | binaries, st.sampled_from([REGULAR, REGULAR, EXECUTABLE])) | st.builds(
    File, st.sampled_from([b"a", b"../x.py"]), st.just(LINK)
)


@st.composite
def altered(draw, content):
    rows = content.split(b"\n")
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(rows)))
        rows[at : at + draw(st.integers(0, 2))] = draw(lines)[:3]
    return b"\n".join(rows)


@st.composite
def tree_pairs(draw):
    """The files of two trees, the second made from the first by changes of every kind."""
    old = draw(st.dictionaries(paths, files, max_size=5))
    new = {}
    for path, file in old.items():
        fate = draw(st.sets(st.sampled_from(["alter", "rename", "mode", "delete", "replace"]), max_size=2))
        if "alter" in fate and file.mode != LINK:
            file = File(draw(altered(file.content)), file.mode)
        if "mode" in fate:
            file = File(file.content, REGULAR if file.mode != REGULAR else EXECUTABLE)
        if "delete" not in fate:
            new[draw(paths) if "rename" in fate else path] = draw(files) if "replace" in fate else file
    return old, new | draw(st.dictionaries(paths, files, max_size=2))


def tree_of(mirror, files):
    """A tree from {path: text, bytes or File}."""

    def as_file(value):
        return value if isinstance(value, File) else File(value.encode() if isinstance(value, str) else value)

    return mirror.make_tree({path: as_file(value) for path, value in files.items()})


def contents(mirror, tree):
    return {path: mirror.read(entry.oid) for path, entry in mirror.entries(tree).items()}


@pytest.fixture(scope="session")
def mirror(tmp_path_factory):
    return Mirror(tmp_path_factory.mktemp("mirror"))
