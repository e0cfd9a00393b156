"""Finding a repository's other test files, and pointing each ecosystem's command at them."""

import pytest

from evaluations.recipes.commands import suite_command
from evaluations.recipes.config import Config
from evaluations.recipes.project import Project
from evaluations.recipes.recipe import Recipe, Suite
from evaluations.recipes.resolving import resolve_recipe
from evaluations.records import TaskRecord
from evaluations.task_types.repository.regressions import choosing

PYTHON, SCRIPT, JAVA, GO = "def test_it(): pass", "it('works', () => {})", "@Test", "func TestIt() {}"
IN_JAVA = ("src/test/java/a/OwnTest.java", "src/test/java/b/OtherTest.java", JAVA, "OtherTest")


def project_of(files):
    return Project(frozenset(files), lambda path: files[path].encode())


@pytest.mark.parametrize(
    ("manifest", "own", "other", "text", "named"),
    [
        ({"setup.py": ""}, "tests/test_own.py", "pkg/tests/test_other.py", PYTHON, "pkg/tests/test_other.py"),
        (
            {"package.json": '{"scripts": {"test": "jest"}}'},
            "own.test.js",
            "src/b.spec.ts",
            SCRIPT,
            "b.spec.ts",
        ),
        ({"package.json": '{"scripts": {"test": "mocha"}}'}, "test/own.js", "test/b.js", SCRIPT, "test/b.js"),
        ({"go.mod": "module m"}, "own/own_test.go", "other/b_test.go", GO, "./other"),
        ({"pom.xml": ""}, *IN_JAVA),
        ({"build.gradle": ""}, *IN_JAVA),
    ],
)
def test_a_detected_command_runs_the_other_files_in_place_of_its_own(manifest, own, other, text, named):
    ignored = {"examples/test_demo.py": PYTHON, "tests/helpers.py": "", "tests/testdata/test_x.py": PYTHON}
    project = project_of(manifest | ignored | {own: text, other: text})
    recipe = resolve_recipe(Config(), TaskRecord("", "a", "agent", ""), project.paths, project.read, [own])
    assert choosing.other_files(recipe, project) == {"tests": [other]}
    command = suite_command(choosing.pointed_at(recipe, recipe.suites[0], project, [other]), "report")
    assert named in command
    assert "own" not in command.lower()


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("cd /x\npytest -rA tests/a/one.py tests/two.py | cat", "cd /x\npytest -rA 'tests/b c.py' | cat"),
        ("./tests/runtests.py -v 2 a.one", "./tests/runtests.py -v 2 'b c'"),
        ("make check", None),
    ],
)
def test_a_script_that_spells_out_its_files_gets_others(script, wanted):
    suite = Suite("tests", script, test_files=["tests/a/one.py", "tests/two.py"])
    pointed = choosing.pointed_at(Recipe(suites=[suite]), suite, project_of({}), ["tests/b c.py"])
    assert (pointed and pointed.test) == wanted


def test_the_nearest_files_are_named_after_a_change_then_mention_it_then_share_its_folder():
    files = {
        "tests/test_archive.py": "",
        "tests/billing/test_zones.py": "",
        "tests/test_checkout.py": "from shop.billing import invoices",
        "tests/test_invoices.py": "",
    }
    order = choosing.nearest_first(files, ["src/billing/invoices.py"], project_of(files))
    assert order == list(reversed(files))
