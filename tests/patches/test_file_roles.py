"""Tests and what they stand on, against source that only looks like a test."""

import pytest

from evaluations.mining.history import History
from evaluations.patches.parsing import parse_patch
from evaluations.task_types.repository.ownership import roles_in
from tests.support.shop import git
from tests.support.trees import tree_of

PY, JS = "def test_a():\n    pass\n", "it('a', () => {});\n"
TESTS = {
    "tests/helpers.py": "",
    "tests/__init__.py": "",
    "tests/expected/a.txt": "",
    "testing/code/test_a.py": PY,
    "testing/tools.py": "",
    "web/test/tests/test_client.py": PY,
    "web/app/tests.py": PY,
    "web/old/test/test_a.py": PY,
    "web/old/test/support.py": "",
    "packages/a/test/setup.js": "",
    "packages/a/lib/test/parse.js": JS,
    "packages/a/lib/a.spec.js": JS,
    "packages/a/lib/__snapshots__/a.snap": "",
    "pkg/testing/clock_test.go": "func TestClock(t *testing.T) {}",
    "core/src/test/java/Support.java": "",
    "core/src/test/resources/demo/src/main/A.java": "",
}
SOURCE = {
    "web/__init__.py": "",
    "web/test/client.py": "class Client: ...",
    "web/test/testcases.py": "class Case(unittest.TestCase): ...",
    "web/commands/test.py": "class Command: ...",
    "web/template/tests.py": "def test_odd(value): ...",
    "web/template/defaults.py": "from .tests import test_odd",
    "web/openapi_spec.py": "PATHS = {}",
    "spec/openapi.yaml": "",
    "packages/a/package.json": "{}",
    "packages/a/testing/index.js": "export const mount = 1;",
    "pkg/testing/clock.go": "package testing",
    "core/src/main/java/shop/test/Runner.java": "",
    "core/src/main/java/shop/LoadTest.java": "",
}


@pytest.mark.parametrize("path", TESTS | SOURCE)
def test_the_tree_says_what_a_name_cannot(mirror, path):
    assert roles_in(mirror, tree_of(mirror, TESTS | SOURCE)).belongs_to_tests(path) == (path in TESTS)


def test_mining_puts_source_that_looks_like_a_test_in_gold(tmp_path):
    git(tmp_path, "init", "-q")
    changed = ["tests/helpers.py", "web/commands/test.py", "web/test/client.py"]
    for files in (TESTS | SOURCE, dict.fromkeys(changed, "changed = True\n")):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text)
        git(tmp_path, "add", ".")
        git(tmp_path, "commit", "-qm", "Change")
    (change,) = History(tmp_path / ".git", "web").changes()
    paths = [
        [file.path for file in parse_patch(patch).files] for patch in (change.test_patch, change.gold_patch)
    ]
    assert paths == [changed[:1], changed[1:]]
