"""A patch is graded whole or not at all, and what git adds by itself does not sink it."""

import pytest

from evaluations.errors import NotApplied
from evaluations.patches.applying import apply_patch
from tests.support.trees import contents, tree_of

DIFF = b"--- old/src/n.txt\n+++ new/src/n.txt\n@@ -1 +1 @@\n-one\n+two\n"
GIT_DIFF = b"diff --git a/src/n.txt b/src/n.txt\n" + DIFF.replace(b"old/", b"a/").replace(b"new/", b"b/")
COMMIT = b"Subproject commit " + b"3f" * 20
DIRTY = b"diff --git a/lib b/lib\n--- a/lib\n+++ b/lib\n@@ -1 +1 @@\n-%s\n+%s-dirty\n" % (COMMIT, COMMIT)
BLOCK = b"src/m.py\n```\n<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n```\n"


def apply(mirror, patch, more=None):
    tree = tree_of(mirror, {"src/n.txt": "one\n"} | (more or {}))
    applied = apply_patch(mirror, tree, patch, protected=lambda path: path.startswith("tests/"))
    return applied, contents(mirror, applied.tree)


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (DIFF + b"Only in new/src: m.py\n", "src/m.py: the diff says"),
        (b"Only in old: my notes.py\n" + DIFF, "my notes.py: the diff says"),
        ((DIFF + b"Only in new/src: m.py\n").replace(b"\n", b"\r\n"), "src/m.py: the diff says"),
        (DIFF + b"Files old/src/m.py and new/src/m.py differ\n", "src/m.py: the diff says"),
        (GIT_DIFF + b"\n" + BLOCK, "Line 10 of the patch starts a SEARCH/REPLACE block"),
        (BLOCK + GIT_DIFF, "Line 3 of the patch starts a SEARCH/REPLACE block"),
        (GIT_DIFF + b"m.py\n------- SEARCH\na\n=======\nb\n+++++++ REPLACE\n", "SEARCH/REPLACE"),
        (GIT_DIFF + b"*** Begin Patch\n*** Delete File: m.py\n*** End Patch\n", "apply_patch"),
    ],
)
def test_a_diff_that_holds_only_part_of_the_change_is_not_applied(mirror, patch, message):
    with pytest.raises(NotApplied, match=message):
        apply(mirror, patch)


@pytest.mark.parametrize(
    "patch",
    [
        DIFF + b"Only in new/src: __pycache__\nOnly in new: .git\nOnly in new/src: n.txt.orig\n",
        DIFF + b"Only in new/tests: test_mine.py\n",
        b"Only in rare cases: a crash.\n" + GIT_DIFF,
    ],
)
def test_litter_protected_files_and_sentences_are_no_missing_part(mirror, patch):
    assert apply(mirror, patch)[1] == {"src/n.txt": b"two\n"}


@pytest.mark.parametrize("more", [{}, {"lib/code.c": b"int x;\n"}])
def test_a_dirty_submodule_is_dropped_as_a_repair(mirror, more):
    applied, files = apply(mirror, DIRTY + GIT_DIFF, more)
    assert files == {"src/n.txt": b"two\n"} | more
    assert applied.repairs == ["Dropped links to other repositories, whose content is not in the patch: lib."]


def test_a_file_that_reads_like_a_submodule_is_still_a_file(mirror):
    assert apply(mirror, DIRTY, {"lib": COMMIT + b"\n"})[1]["lib"] == COMMIT + b"-dirty\n"
