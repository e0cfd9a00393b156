import pytest

from evaluations.audit.mutants import mutants_of
from evaluations.audit.wrong_code import wrong_versions
from evaluations.trees.files import File
from evaluations.trees.mirror import Mirror


@pytest.fixture
def mutants(tmp_path):
    def made(path, old, new):
        mirror = Mirror(tmp_path)
        start, gold = (mirror.make_tree({path: File(text.encode())}) for text in (old, new))
        return [each.content.decode() for each in mutants_of(mirror, start, gold, lambda path: False)]

    return made


def test_the_hunk_is_left_out_first_and_then_its_lines_are_changed(mutants):
    old, new = "def f(n):\n    return n\n", "def f(n):\n    if n < 0:\n        fail('a < 0')\n    return n\n"
    assert mutants("a.py", old, new) == [old, new.replace("n < 0", "n <= 0"), new.replace("n < 0", "n < 1")]


def test_single_statements_are_left_out(mutants):
    assert "f(() => {\n  b()\n})\n" in mutants("a.js", "f(() => {\n})\n", "f(() => {\n  a()\n  b()\n})\n")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "def f(n):\n    return n\n", 'def f(n):\n    """For n < 3."""\n    return n  # 1 + 1\n'),
        (
            "a.py",
            "def f(n):\n    x = n\n",
            "import typing\ndef f(n: Literal[1]) -> int:\n    y: int\n    x: T = n\n",
        ),
        ("a.js", "f()\n", "/* a < 1 */\nf() // 2\n"),
        (
            "a.ts",
            "function f(n) {}\n",
            "interface A {\n  b: 1\n}\ntype B = 2 | 3\nfunction f(n?: A<1>): B {}\n",
        ),
        ("README.md", "a\n", "a < 1\n"),
        ("docs/conf.py", "a = 1\n", "a = 2\n"),
    ],
)
def test_comments_docs_and_annotations_are_not_probed(mutants, path, old, new):
    assert mutants(path, old, new) == []


@pytest.mark.parametrize(
    ("source", "first", "expected"),
    [
        ('NAME = "shop"\n', 0, ['NAME = "0.0.wrong"\n']),
        ("def f(a):\n    go(a)\n", 1, ["def f(a):\n    pass\n"]),
        ("if a:\n    go()\n", 0, ["if not (a):\n    go()\n"]),
        ("class A:\n    b: int\n    c = 1\n", 1, []),
    ],
)
def test_wrong_code_for_a_hunk_still_parses_and_defines_the_same_names(source, first, expected):
    assert [each.content.decode() for each in wrong_versions("a.py", source.encode(), first, 1)] == expected
