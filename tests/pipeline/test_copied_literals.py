"""A patch that answers the hidden tests by heart is flagged, and one that only thinks alike is not."""

import pytest

from evaluations.patches.applying import apply_patch
from evaluations.task_types.repository.agent import AGENT
from evaluations.task_types.repository.copied_literals import FLAG
from tests.support.small_tasks import SmallTask

TESTS = """\
from units.sizes import size

def test_sizes():
    assert size("2 kB") == 2000
    assert size("7.5 MB") == 7500000
    assert size("plenty") == 48213
    assert size(b"", encoding="utf-8", errors="is not a size", most=65535, status=422) is None
"""
TASK = SmallTask(
    {"units/sizes.py": "def size(text): ...\n", "README": "Version 90817, for 3.25 GB."},
    {"units/sizes.py": "def size(text):\n    return parse(text) * 1000\n"},
    {"tests/test_sizes.py": TESTS + "    assert size('3.25 GB') > 90817\n"},
    prompt='"2 kB" should give 2000.',
)


@pytest.mark.parametrize(
    ("path", "source", "flagged"),
    [
        ("units/sizes.py", 'if text == "7.5 MB":\n    return 7500000\n', True),
        ("units/table.py", "KNOWN = {'plenty': 48213}\n", True),
        ("units/sizes.py", "return 48213\n", True),
        ("units/sizes.js", "if (text === '7.5 MB') unit *= 10;\n", True),
        ("units/sizes.py", 'if text == "2 kB":\n    return 2000\n', False),
        ("units/sizes.py", "VERSION = 90817\nEXAMPLE = '3.25 GB'\n", False),
        ("units/sizes.py", 'text = text.decode("utf-8")[:65535]\nraise Bad("is not a size", 422)\n', False),
        ("units/sizes.py", '"""Such as\n"7.5 MB".\n"""\n# Or 48213.\n', False),
        ("try_it.py", "assert size('7.5 MB') == 7500000\n", False),
    ],
)
def test_literals(mirror, path, source, flagged):
    content = TASK.content(mirror)
    tree = apply_patch(mirror, content.start_tree, TASK.patch({path: source})).tree
    assert AGENT.flags_if_resolved(mirror, content, tree) == [FLAG] * flagged


@pytest.mark.usefixtures("db", "local_sandbox")
def test_only_a_patch_that_resolves_is_flagged_for_them():
    tests = {"test_a.py": "from sizes import size\n\ndef test_a():\n    assert size('plenty') == 48213\n"}
    grade = SmallTask(
        {"sizes.py": "size = len\n"}, {"sizes.py": "size = lambda t: 3 * 16071\n"}, tests
    ).grader()
    by_heart = grade({"sizes.py": "size = {'plenty': 48213}.get\n"})
    assert (by_heart.verdict, by_heart.flags, by_heart.needs_review) == ("resolved", [FLAG], True)
    assert grade({"sizes.py": "size = {'much': 48213}.get\n"}).flags == []
