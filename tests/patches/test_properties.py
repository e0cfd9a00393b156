import contextlib
import io
import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evaluations.errors import InputError
from evaluations.patches.applying import apply_patch
from evaluations.patches.hunks import split_lines
from evaluations.patches.parts import autocomplete_start, edit_start, without_part
from evaluations.trees.git import run_git
from evaluations.trees.mirror import Mirror
from evaluations.trees.paths import path_problem
from tests.support.trees import altered, texts, tree_of, tree_pairs

DIFF_OPTIONS = [
    (),
    ("-M",),
    ("-C", "--find-copies-harder"),
    ("-B",),
    ("-U0",),
    ("-U1",),
    ("-M", "--no-prefix"),
]


def git_diff(mirror, old, new, *options):
    return run_git(mirror.path, "diff-tree", "-r", "-p", "--binary", *options, old, new)


@settings(max_examples=120)
@given(tree_pairs(), st.sampled_from(DIFF_OPTIONS))
def test_gits_own_diff_applies_back_to_the_same_tree(mirror, pair, options):
    old, new = map(mirror.make_tree, pair)
    # Without prefixes, a folder named "a" or "b" cannot be told from one.
    assume(
        "--no-prefix" not in options or not any(re.match("[ab]/", path) for files in pair for path in files)
    )
    applied = apply_patch(mirror, old, git_diff(mirror, old, new, *options))
    assert applied.tree == new
    assert not applied.lenient
    assert applied.repairs == [] or "--no-prefix" in options


@given(tree_pairs())
def test_changes_lead_from_one_tree_to_the_other_and_git_agrees_on_the_trees(mirror, pair):
    old, new = map(mirror.make_tree, pair)
    assert mirror.edit(old, mirror.changes(old, new)) == new
    listing = run_git(mirror.path, "ls-tree", "-z", new)
    assert run_git(mirror.path, "mktree", "-z", stdin=listing).decode().strip() == new


@settings(max_examples=20)
@given(tree_pairs())
def test_packs_carry_trees_to_another_mirror(mirror, tmp_path_factory, pair):
    old, new = map(mirror.make_tree, pair)
    other = Mirror(tmp_path_factory.mktemp("other"))
    for wanted, known in (([old], []), ([new], [old])):
        pack = io.BytesIO()
        mirror.write_pack(wanted, known, pack)
        other.add_pack(io.BytesIO(pack.getvalue()))
    assert other.entries(new) == mirror.entries(new)
    assert all(other.read(entry.oid) == mirror.read(entry.oid) for entry in mirror.entries(new).values())


@st.composite
def fixes(draw):
    """A base and a gold, in which "new.py" may be a new file."""
    base = {name: draw(texts) for name in ("one.py", "two words.py")}
    gold = {name: draw(altered(text)) for name, text in base.items()}
    return base, gold | draw(st.dictionaries(st.just("new.py"), texts.filter(bool), max_size=1))


def sections(patch):
    """Each file's header and hunks, as written."""
    files = re.split(rb"(?m)^(?=diff --git )", patch)[1:]
    return [re.split(rb"(?m)^(?=@@ -)", file) for file in files]


@given(fixes(), st.data())
def test_an_edit_start_tree_plus_its_part_is_gold(mirror, fix, data):
    base, gold = (tree_of(mirror, files) for files in fix)
    assume(base != gold)
    patch = git_diff(mirror, base, gold)
    part = b"".join(data.draw(st.sampled_from(sections(patch))))
    start, path = edit_start(mirror, base, patch, part)
    assert list(mirror.changes(start, gold)) == [path]
    assert mirror.read_file(start, path) == fix[0].get(path, b"")
    assert apply_patch(mirror, start, part).tree == gold
    assert apply_patch(mirror, without_part(mirror, base, patch, part), part).tree == gold


@given(fixes(), st.data())
def test_an_autocomplete_start_tree_plus_its_gaps_is_gold(mirror, fix, data):
    base, gold = (tree_of(mirror, files) for files in fix)
    patch = git_diff(mirror, base, gold, "-U1")
    part, rest = b"", b""
    for header, *hunks in sections(patch):
        chosen = [hunk for hunk in hunks if data.draw(st.booleans())]
        others = [hunk for hunk in hunks if hunk not in chosen]
        part += header + b"".join(chosen) if chosen else b""
        rest += header + b"".join(others) if others else b""
    added = [
        line for _, *hunks in sections(part) for hunk in hunks for line in re.findall(rb"(?m)^\+.*", hunk)
    ]
    assume(added)
    assert without_part(mirror, base, patch, part) == apply_patch(mirror, base, rest).tree

    start, gaps = autocomplete_start(mirror, base, patch, part)
    assert sum(len(gap.added) for gap in gaps) == len(added)
    assert set(mirror.changes(start, gold)) == {gap.path for gap in gaps}

    def text(tree, path):
        rows = split_lines(mirror.read_file(tree, path))
        return [row.rstrip(b"\r\n").decode(errors="replace") for row in rows]

    for path in {gap.path for gap in gaps}:
        filled = text(start, path)
        for gap in reversed([gap for gap in gaps if gap.path == path]):
            assert text(start, path)[: gap.line - 1][-3:] == gap.before
            filled[gap.line - 1 : gap.line - 1] = gap.added
        assert filled == text(gold, path)


DEBRIS = [
    *(
        b"",
        b"\r",
        b"\0",
        b"+",
        b"-",
        b" ",
        b"\\",
        b"@@",
        b"@@ -0,0 +0,0 @@",
        b"@@ -9999999999 +1 @@",
        b"```",
        b"-- ",
    ),
    *(
        b"--- /dev/null",
        b"+++ /dev/null",
        b"--- ",
        b"+++ ",
        b"+++ b/../x",
        b'+++ "b/\\000"',
        b"+++ b/.git/config",
    ),
    *(
        b"diff --git ",
        b"diff --git a b",
        b"rename from a",
        b"rename to .GIT/x",
        b"copy from x.py",
        b"copy to a/",
    ),
    *(b"new file mode 040000", b"new mode 120000", b"new file mode 160000", b"deleted file mode 100644"),
    *(
        b"GIT binary patch",
        b"literal 99999999999999",
        b"delta 3",
        b"Hc$@<O00001",
        b"Binary files  and  differ",
    ),
]


@st.composite
def mangled(draw, patch):
    rows = patch.split(b"\n")
    for _ in range(draw(st.integers(1, 5))):
        at = draw(st.integers(0, len(rows)))
        cut = st.builds(lambda row, end: row[:end], st.sampled_from(rows or [b""]), st.integers(0, 30))
        rows[at : at + draw(st.integers(0, 2))] = draw(st.lists(st.sampled_from(DEBRIS) | cut, max_size=2))
    return b"\n".join(rows)


@settings(max_examples=120)
@given(tree_pairs(), st.data(), st.booleans())
def test_a_mangled_patch_gives_a_safe_tree_or_a_printable_refusal(mirror, pair, data, lenient):
    old, new = map(mirror.make_tree, pair)
    patch = data.draw(mangled(mirror.diff(old, new)))
    try:
        applied = apply_patch(mirror, old, patch, lenient=lenient)
    except InputError as error:
        assert str(error).isprintable()
    else:
        assert not any(map(path_problem, mirror.entries(applied.tree)))
        assert all(mirror.has(entry.oid) for entry in mirror.entries(applied.tree).values())
        assert all(note.isprintable() for note in applied.repairs)


@given(
    st.binary(max_size=300),
    st.sampled_from([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n"]),
)
def test_noise_never_changes_a_tree(mirror, noise, start):
    tree = tree_of(mirror, {"x": "a line that noise will not guess\n"})
    with contextlib.suppress(InputError):
        assert apply_patch(mirror, tree, start + noise).tree == tree
