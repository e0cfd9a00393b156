import base64
import zlib

import pytest

from evaluations.errors import LimitError, NotADiff, NotApplied
from evaluations.patches.applying import apply_patch, was_made_for
from evaluations.patches.parsing import parse_patch
from evaluations.patches.protection import is_runner_config, mixes_runner_config
from evaluations.trees.files import File
from evaluations.trees.globs import matches
from evaluations.trees.mirror import LINK
from tests.support.trees import contents, tree_of

OLD = b"one\ntwo\n\nthree\nfour\nfive\nsix\n"
NEW = b"one\ntwo\n\n3\nfour\nfive\nsix\n"
HEADER = b"diff --git a/src/n.txt b/src/n.txt\n--- a/src/n.txt\n+++ b/src/n.txt\n"
BODY = b" two\n \n-three\n+3\n four\n five\n"
PATCH = HEADER + b"@@ -2,5 +2,5 @@\n" + BODY


def new_file(path, line=b"new"):
    return b"--- /dev/null\n+++ b/%s\n@@ -0,0 +1 @@\n+%s\n" % (path, line)


def rename(old, new):
    return b"diff --git a/%s b/%s\nrename from %s\nrename to %s\n" % (old, new, old, new)


@pytest.fixture
def apply(mirror):
    """Applies a patch to a few files. The result has the files that it led to."""

    def run(patch, files=None, **options):
        applied = apply_patch(mirror, tree_of(mirror, files or {"src/n.txt": OLD}), patch, **options)
        return applied, contents(mirror, applied.tree)

    return run


@pytest.mark.parametrize(
    ("patch", "repair"),
    [
        (PATCH[:-1], "final newline"),
        (b"Here is the fix:\n\n" + PATCH + b"\nThat should do it.\n", "text around"),
        (PATCH + b"\n- Spelled three as a digit\n- Left the rest\n", "text around"),
        (b"```diff\n" + PATCH + b"```\n+1 from me\n", "fence"),
        (b"<patch>\n" + PATCH + b"</patch>\n", "fence"),
        (b"From 1 Mon\nSubject: Fix\n\n---\n n.txt | 2 +-\n\n" + PATCH + b"-- \n2.39.5\n\n", "text around"),
        (HEADER + b"@@ -2,9 +2,12 @@\n" + BODY + b"\n\n", "hunk counts"),
        (HEADER + b"@@ -2,2 +2,2 @@\n" + BODY, "hunk counts"),
        (HEADER + b"@@ -2,2 +2,2 @@\n two\n\n-three\n+3\n four\n", "hunk counts"),
        (HEADER + b"@@ ... @@\n" + BODY, "hunk counts"),
        (PATCH.replace(b"a/", b"").replace(b"b/", b""), "prefixes"),
        (b"--- shop/src/n.txt\n+++ shop/src/n.txt\n@@ -2,5 +2,5 @@\n" + BODY, "prefixes"),
        (
            b"--- src/n.txt.orig\t2024-01-01\n+++ ./src/n.txt\t2024-01-02\n@@ -2,5 +2,5 @@\n" + BODY,
            "prefixes",
        ),
        (b"\xef\xbb\xbf" + PATCH, "BOM"),
        (PATCH.replace(b"\n", b"\r\n"), "CRLF"),
        (PATCH.decode().replace("\n", "\r\n").encode("utf-16"), "UTF-16"),
        (PATCH.decode().encode("utf-16-be"), "UTF-16"),
        (PATCH.replace(b"\n", b"\r"), "from CR"),
        (b"".join(b"\x1b[1m%s\x1b[m\n" % line for line in PATCH.splitlines()), "colour"),
    ],
)
def test_a_repair_that_loses_nothing_is_made_and_listed(apply, patch, repair):
    applied, files = apply(patch)
    assert files == {"src/n.txt": NEW}
    assert repair in " ".join(applied.repairs)


@pytest.mark.parametrize(
    "patch",
    [
        PATCH,
        PATCH + b"\n\n",
        PATCH.replace(b"\n \n", b"\n\n"),
        HEADER + b"@@ -90,5 +90,5 @@\n" + BODY,
        HEADER + b"@@ -1,2 +1,2 @@\n \n-three\n+3\n",
    ],
)
def test_offsets_and_blank_lines_need_no_repair(apply, patch):
    applied, files = apply(patch)
    assert (files, applied.repairs) == ({"src/n.txt": NEW}, [])


def test_a_hunk_that_counts_too_many_does_not_swallow_the_next_header(apply):
    patch = b"--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n-a\n+b\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-c\n+d\n"
    assert apply(patch, {"x": "a\n", "y": "c\n"})[1] == {"x": b"b\n", "y": b"d\n"}


def test_of_two_matching_places_the_one_nearer_the_header_is_taken(apply):
    patch = b"--- a/x\n+++ b/x\n@@ -6,2 +6,3 @@\n a\n+new\n b\n"
    assert apply(patch, {"x": "a\nb\n-\n-\na\nb\n"})[1]["x"] == b"a\nb\n-\n-\na\nnew\nb\n"


def test_a_series_may_change_one_file_twice_and_then_rename_it(apply):
    second = HEADER + b"@@ -3,3 +3,3 @@\n \n-3\n+III\n four\n"
    _, files = apply(PATCH + second + rename(b"src/n.txt", b"m.txt"))
    assert files == {"m.txt": NEW.replace(b"3", b"III")}


def test_index_lines_tell_apart_two_trees_that_a_patch_fits(mirror):
    ours, theirs = tree_of(mirror, {"src/n.txt": OLD}), tree_of(mirror, {"src/n.txt": OLD + b"seven\n"})
    patch = mirror.diff(ours, tree_of(mirror, {"src/n.txt": NEW}))
    assert [was_made_for(mirror, tree, patch) for tree in (ours, theirs)] == [True, False]
    assert not was_made_for(mirror, ours, PATCH)


def test_two_files_may_swap_names(apply):
    assert apply(rename(b"x", b"y") + rename(b"y", b"x"), {"x": "1", "y": "2"})[1] == {"x": b"2", "y": b"1"}


def test_diff_of_two_folders_adds_and_deletes_files_by_their_dates(apply):
    epoch, now = b"\t1969-12-31 19:00:00.000000000 -0500\n", b"\t2024-05-01 10:00:00.000000000 -0400\n"
    added = b"diff -ruN old/y new/y\n--- old/y" + epoch + b"+++ new/y" + now + b"@@ -0,0 +1 @@\n+b\n"
    deleted = b"diff -ruN old/x new/x\n--- old/x" + now + b"+++ new/x" + epoch + b"@@ -1 +0,0 @@\n-a\n"
    assert apply(deleted + added, {"x": "a\n"})[1] == {"y": b"b\n"}


class TestLineEndsSuite:
    FILES = {"src/n.txt": OLD.replace(b"\n", b"\r\n")}
    FAITHFUL = HEADER + b"@@ -2,5 +2,5 @@\n" + BODY.replace(b"\n", b"\r\n")

    @pytest.mark.parametrize(
        "patch", [FAITHFUL, FAITHFUL.replace(b"\n", b"\r\n"), PATCH.replace(b"\n", b"\r\n")]
    )
    def test_real_crlf_survives_with_or_without_crlf_added_in_transit(self, apply, patch):
        assert apply(patch, self.FILES)[1] == {"src/n.txt": NEW.replace(b"\n", b"\r\n")}

    def test_nothing_is_converted_unless_the_headers_show_it(self, apply):
        for patch, files in ((self.FAITHFUL, None), (PATCH, self.FILES)):
            with pytest.raises(NotApplied, match=r"hunk 1 .* line ends"):
                apply(patch, files)


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (
            PATCH.replace(b" four", b" 4"),
            r'src/n.txt: hunk 1 \(line 2\) .* expects "4" where line 5 is "four"',
        ),
        (PATCH + b"@@ -7 +7 @@\n-seven\n+7\n", 'src/n.txt: hunk 2 .* no line "seven"'),
        (PATCH + b"@@ -2,5 +2,5 @@\n" + BODY, "hunk 2 .* overlaps"),
        (PATCH.replace(b"-three\n+3", b"-3\n+three"), "src/n.txt: hunk 1 .* reversed"),
        (b"--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n", "gone: .* reversed"),
        (PATCH.replace(b"n.txt", b"other.txt"), "src/other.txt: .* another task"),
        (new_file(b"src/n.txt"), "exists already"),
        (HEADER + b"@@ -0,0 +1 @@\n+all new\n", "exists already"),
        (HEADER + b"@@ -3,6 +3,7 @@\n+somewhere\n", "no context"),
        (b"--- a/src/n.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-one\n", "deletes this file, but"),
        (HEADER, "no hunk"),
        (PATCH.replace(b"\n", b"\\n"), "names two files"),
        (HEADER + b"@@ -0,0 +1 @@\n\\ No newline at end of file\n", "hunk 1 has no lines"),
        (HEADER + b"-three\n+3\n", "line 4 of the patch is a change outside any hunk"),
        (
            HEADER + b"@@ -1,4 +1,4 @@\n-one\n+1\ntwo\n\n-three\n+3\n",
            "line 9 of the patch is a change outside",
        ),
        (b"--- /dev/null\n+++ b/x\n@@ -0,0 +1,3 @@\n+a\nb\nc\n", "x: hunk 1 breaks off at line 5"),
        (new_file(b"src/n.txt/x"), "src/n.txt is a file"),
        (new_file(b"src"), "where there is a folder"),
        (b"diff --cc src/n.txt\n", "merge"),
        (
            b"diff --git a/x b/x\nnew file mode 100644\nGIT binary patch\nliteral 9\nBabcde\n\n",
            "x: .* damaged",
        ),
    ],
)
def test_a_patch_applies_whole_or_is_refused_with_the_place(apply, patch, message):
    with pytest.raises(NotApplied, match=message):
        apply(patch)


@pytest.mark.parametrize(
    "text", [b"Rate limit exceeded", b'{"error": 429}', b"@@ -1 +1 @@\n-a\n+b\n", b"\xff\xfea"]
)
def test_text_that_is_no_diff_says_so(apply, text):
    with pytest.raises(NotADiff):
        apply(text)


@pytest.mark.parametrize("blank", [b"", b" \r\n\n", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_a_blank_patch_changes_nothing(apply, blank):
    assert apply(blank)[1] == {"src/n.txt": OLD}


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (new_file(b"../x"), "leaves the repository"),
        (new_file(b"a/../../x"), "leaves the repository"),
        (new_file(b"..\\x"), "leaves the repository"),
        (new_file(b"/etc/x"), "leaves the repository"),
        (rename(b"../x", b"y"), "leaves the repository"),
        (new_file(b".git/hooks/pre-commit"), "enters .git"),
        (new_file(b"sub/.GIT./config"), "enters .git"),
        (rename(b"src/n.txt", b"git~1/config"), "enters .git"),
        (new_file(b"x" * 300), "too long"),
        (new_file(b"out/x"), "out is a file or link"),
    ],
)
def test_unsafe_paths_are_refused(apply, patch, message):
    with pytest.raises(NotApplied, match=message):
        apply(patch, {"src/n.txt": OLD, "out": File(b"/tmp", LINK)})


def test_lenience_bends_on_outer_context_and_spacing_alone(apply):
    loose = HEADER + b"@@ -1,6 +1,6 @@\n uno\n two\n \n-three  \n+3\n four\n cinco\n"
    with pytest.raises(NotApplied):
        apply(loose)
    applied, files = apply(loose, lenient=True)
    assert (files, applied.lenient) == ({"src/n.txt": NEW}, True)
    assert not apply(PATCH, lenient=True)[0].lenient
    for hopeless in (PATCH.replace(b" four", b" 4"), PATCH.replace(b"-three\n+3", b"-3\n+three")):
        with pytest.raises(NotApplied):
            apply(hopeless, lenient=True)


def test_a_binary_stub_is_dropped_and_its_id_pulls_nothing_out_of_the_mirror(apply, mirror):
    gold = mirror.write_blob(b"the answer").encode()
    stub = b"diff --git a/x.pyc b/x.pyc\nnew file mode 100644\nindex %s..%s\n" % (b"0" * 40, gold)
    applied, files = apply(stub + b"Binary files /dev/null and b/x.pyc differ\n" + PATCH)
    assert files == {"src/n.txt": NEW}
    assert "x.pyc" in applied.repairs[0]


class TestProtectionSuite:
    FILES = {"src/n.txt": OLD, "tests/t.py": b"old\n"}

    @pytest.fixture
    def apply(self, apply):
        return lambda patch: apply(patch, self.FILES, protected=lambda path: path.startswith("tests/"))

    def test_changes_are_dropped_before_applying_so_they_need_not_fit(self, apply):
        misfit = b"--- a/tests/t.py\n+++ b/tests/t.py\n@@ -1 +1 @@\n-never there\n+new\n"
        applied, files = apply(misfit + new_file(b"tests/new.py") + PATCH)
        assert files == self.FILES | {"src/n.txt": NEW}
        assert applied.ignored_paths == ["tests/new.py", "tests/t.py"]

    def test_a_patch_with_nothing_left_gives_the_same_tree(self, apply):
        assert apply(new_file(b"tests/new.py"))[1] == self.FILES

    def test_both_sides_of_a_rename_are_checked(self, apply):
        applied, files = apply(rename(b"tests/t.py", b"t.py"))
        assert (files, applied.ignored_paths) == (self.FILES | {"t.py": b"old\n"}, ["tests/t.py"])
        applied, files = apply(rename(b"src/n.txt", b"tests/t.py"))
        assert (files, applied.ignored_paths) == ({"tests/t.py": b"old\n"}, ["tests/t.py"])

    @pytest.mark.parametrize("name", [b"./tests//t.py", b"shop/tests/t.py", b'"tests/\\164.py"'])
    def test_no_spelling_of_a_path_gets_round_it(self, apply, name):
        applied, files = apply(b"--- %s\n+++ %s\n@@ -1 +1 @@\n-old\n+new\n" % (name, name))
        assert (files, applied.ignored_paths) == (self.FILES, ["tests/t.py"])


@pytest.mark.parametrize(
    ("glob", "matched", "unmatched"),
    [
        ("ci/**", ["ci/a", "ci/a/b"], ["ci", "x/ci/a"]),
        ("ci/", ["ci/a", "x/ci/a"], ["city/a"]),
        ("*.cfg", ["a.cfg", "x/a.cfg"], ["a.cfg2"]),
        ("/run.sh", ["run.sh"], ["x/run.sh"]),
        ("src/*.py", ["src/a.py"], ["src/x/a.py"]),
        ("a/**/b", ["a/b", "a/x/y/b"], ["a/xb"]),
        ("v[0-9][!a]", ["v1b"], ["v1a", "vxb"]),
        ("./x", ["x", "x/a"], ["a/x"]),
        ("!x", ["!x", "a/!x"], ["x"]),
        ("#x", ["#x"], ["x"]),
        ("x ", ["x "], ["x"]),
        ("a\\b", ["a\\b"], ["ab"]),
        ("ci/*", ["ci/a", "ci/a/b", "ci/a\nb/c"], ["ci"]),
        ("ci*", ["ci/a", "city"], ["a"]),
        ("src/**.py", ["src/a.py", "src/x/y/a.py"], ["a.py"]),
        ("test[!_]*", ["tests"], ["test/a", "test_a"]),
        ("a[\\-.]", ["a-", "a."], ["ab"]),
        ("", [], ["a"]),
        ("(odd+[z-a]", ["(odd+z"], ["odd"]),
    ],
)
def test_globs_match_as_in_gitignore(glob, matched, unmatched):
    assert [path for path in matched + unmatched if matches(path, glob)] == matched


def test_runner_configuration_is_known_at_any_depth():
    assert all(map(is_runner_config, ["conftest.py", "a/b/conftest.py", "web/jest.config.js", "tox.ini"]))
    assert not any(map(is_runner_config, ["my_conftest.py", "pyproject.toml", "src/config.py"]))
    assert is_runner_config("ci/run", ["ci/**"])
    assert mixes_runner_config("web/package.json") and not mixes_runner_config("package.py")


def test_limits_are_named(apply, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_FILES", "2")
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "1")
    with pytest.raises(LimitError, match="GOLDRUN_MAX_PATCH_FILES"):
        apply(b"".join(new_file(name) for name in (b"a", b"b", b"c")))
    with pytest.raises(LimitError, match="GOLDRUN_MAX_PATCH_MB"):
        apply(new_file(b"a", b"x" * 2**20))
    packed = zlib.compress(bytes(11 * 2**20))
    rows = [b"z" + base64.b85encode(packed[at : at + 52].ljust(52)) for at in range(0, len(packed), 52)]
    bomb = b"diff --git a/x b/x\nnew file mode 100644\nGIT binary patch\nliteral %d\n" % (11 * 2**20)
    with pytest.raises(LimitError, match="unpacks to more than"):
        apply(bomb + b"\n".join(rows) + b"\n\n")


def test_published_messy_patches_are_read_unless_they_are_no_diff(shared_data):
    folders = sorted((shared_data / "swe" / "messy_patches").iterdir())
    assert folders
    for folder in folders:
        raw = (folder / "patch.diff").read_bytes()
        if folder.suffix == ".not_a_diff":
            with pytest.raises(NotADiff):
                parse_patch(raw)
        else:
            assert any(file.added or file.removed for file in parse_patch(raw).files), folder.name
