"""Which recipe a task gets: overrides, test files, and what manifests say."""

import datetime
import json
import subprocess

import pytest

from evaluations.recipes.config import parse_config
from evaluations.recipes.drafting import draft_config
from evaluations.recipes.eval_script import recipe_from_row
from evaluations.recipes.recipe import Recipe, Server, Service
from evaluations.recipes.resolving import resolve_recipe
from evaluations.records import TaskRecord

PY, JS = "def test_a(): pass", "it('works', () => {})"


def resolve(files, config="", hidden=None, **fields):
    """By default the test patch touches every file with "test" in its path."""
    record = TaskRecord("row 1", "shop-12", "agent", "", repo="shop", **fields)
    hidden = [path for path in files if "test" in path.lower()] if hidden is None else hidden
    content = {path: text.encode() for path, text in files.items()}
    return resolve_recipe(parse_config(f"[repos.shop]\n{config}"), record, content, content.get, hidden)


def test_test_files_are_surviving_modules_and_never_data():
    files = {
        "tests/test_a.py": PY,
        "tests/data/__init__.py": "",
        "tests/data/test_loaders.py": PY,
        "tests/checks.py": "class Checks(TestCase): ...",
        "tests/conftest.py": PY,
        "tests/helpers.py": "def make(): pass",
        "tests/fixtures/test_sample.py": PY,
        "tests/testdata/test_input.py": PY,
        "tests/test_a.json": "{}",
        "web/a.test.js": JS,
    }
    (suite,) = resolve(files, 'test = "pytest {test_files}"', [*files, "tests/test_deleted.py"]).suites
    assert suite.test_files == ["tests/checks.py", "tests/data/test_loaders.py", "tests/test_a.py"]


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (["tests/test_b.py::test_a"], ["tests/test_b.py"]),
        (["test_a"], ["tests/test_a.py"]),
        (["A docstring.", "test_a (test_b.Case)"], ["tests/test_a.py", "tests/test_b.py"]),
    ],
)
def test_a_datasets_ids_choose_the_files(listed, expected):
    files = {"tests/test_a.py": PY, "tests/test_b.py": PY}
    assert resolve(files, hidden=["tests/test_a.py"], fail_to_pass=listed).suites[0].test_files == expected


OVERRIDES = """
test = "base"
reports = ["base.xml"]
env = { A = "1", B = "1" }
[[repos.shop.overrides]]
when = { touches = "client/**" }
workdir = "client"
test = "client"
memory_mb = 100
[[repos.shop.overrides]]
when = { touches = "api/**" }
test = "api"
[[repos.shop.overrides]]
when = { task = "shop-1?" }
memory_mb = 200
env = { B = "2" }
[[repos.shop.overrides]]
when = { version = "3.0", before = 2024-06-01 }
memory_mb = 300
"""
FILES = {"client/a.test.js": JS, "api/test_a.py": PY, "tests/test_b.py": PY}


def test_each_touched_folder_is_a_suite_and_no_test_is_left_out():
    suites = [(s.test, s.workdir, s.test_files, s.reports) for s in resolve(FILES, OVERRIDES).suites]
    assert suites == [
        ("base", ".", ["tests/test_b.py"], ["base.xml"]),
        ("client", "client", ["a.test.js"], []),
        ("api", ".", ["api/test_a.py"], []),
    ]
    assert [suite.test for suite in resolve(FILES, OVERRIDES, ["api/test_a.py"]).suites] == ["api"]


@pytest.mark.parametrize(
    ("version", "day", "memory"), [("3.0", 31, 300), ("3.1", 31, 200), ("3.0", None, 200)]
)
def test_the_last_match_wins(version, day, memory):
    recipe = resolve(FILES, OVERRIDES, repo_version=version, date=day and datetime.date(2024, 5, day))
    assert (recipe.memory_mb, recipe.env) == (memory, {"A": "1", "B": "2"})


def test_services_server_and_ignore_files_reach_the_recipe():
    recipe = resolve(
        {},
        'services = [{ name = "db", image = "postgres:16" }]\nide_ignore = ["vendor/"]\n'
        'server = { command = "serve", ready = "Listening" }',
    )
    assert (recipe.services, recipe.server) == ([Service("db", "postgres:16")], Server("serve", "Listening"))
    assert (recipe.ide_ignore, recipe.suites) == (["vendor/"], [])
    assert Recipe.from_json(json.loads(json.dumps(recipe.to_json()))) == recipe


def package(script, **more):
    return json.dumps({"scripts": {"test": script}, "devDependencies": {"x": "1"}} | more)


@pytest.mark.parametrize(
    ("files", "image", "install", "test"),
    [
        (
            {"pyproject.toml": "[project]\nrequires-python = '>=3.13'\noptional-dependencies.tests = []"},
            "python:3.13",
            "-e '.[tests]'",
            "--continue-on-collection-errors",
        ),
        (
            {
                "pyproject.toml": "[dependency-groups]\ntest=['a<2',{include-group='b'}]\nb = ['c']",
                "test_a.py": PY,
            },
            "python:3.12",
            "'a<2' c pytest",
            "--junitxml={report}",
        ),
        (
            {"manage.py": "import django", "requirements.txt": "", "app/tests.py": PY},
            "python:3.12",
            "-r requirements.txt",
            "manage.py test --verbosity 2",
        ),
        (
            {
                "package.json": package("lint && TZ=UTC jest -c unit.js src"),
                "package-lock.json": "",
                ".nvmrc": "v20",
            },
            "node:20",
            "npm ci",
            "TZ=UTC jest -c unit.js --ci",
        ),
        (
            {"package.json": package("vitest", packageManager="pnpm@9.1.0"), "a.test.ts": JS},
            "node:22",
            "pnpm@9.1.0",
            "vitest --run --reporter=default --reporter=junit",
        ),
        (
            {"setup.py": "", "web/package.json": package("mocha -r ts test/"), "web/test/a.js": JS},
            "node:22",
            "cd web && npm install",
            "mocha -r ts --exit",
        ),
        (
            {"CMakeLists.txt": 'option(JSON_BuildTests "")\noption(JSON_FastTests)\noption(LATEST)'},
            "gcc:13",
            "-DBUILD_TESTING=ON -DJSON_BuildTests=ON\n",
            "--output-junit {report}",
        ),
        (
            {"pom.xml": "<release>21</release>", "src/test/java/a/BTest.java": "@Test"},
            "maven:3.9-eclipse-temurin-21",
            "mvn",
            "'-Dtest=BTest,BTest$*'",
        ),
        (
            {"settings.gradle.kts": "", "core/src/test/java/a/BTest.java": "@Test"},
            "gradle:jdk17",
            "testClasses",
            "--project-dir core test --tests 'a.BTest*'",
        ),
        (
            {"go.mod": "module m\ngo 1.24", "a/b_test.go": "func TestB("},
            "golang:1.24",
            "go mod download",
            "go test -json -count=1 ./a > {report}",
        ),
        ({"Cargo.toml": ""}, "rust:1", "cargo fetch", "--offline --workspace --no-fail-fast"),
    ],
)
def test_detection(files, image, install, test):
    recipe = resolve(files)
    (suite,) = recipe.suites
    assert recipe.suggested_image == image
    assert install in "\n".join(recipe.install)
    assert test in suite.test
    assert {"install", "test"} <= set(recipe.detected)


def test_tests_in_two_languages_make_two_suites():
    recipe = resolve({"setup.py": "", "package.json": package("jest"), "test_a.py": PY, "a.test.js": JS})
    assert [suite.test_files for suite in recipe.suites] == [["test_a.py"], ["a.test.js"]]
    assert len({suite.name for suite in recipe.suites}) == 2


@pytest.mark.parametrize(
    "text", ["", "[[[", "project = 3\ntool = []", '{"scripts": 3, "engines": []}', "[1]"]
)
def test_a_broken_manifest_does_not_stop_an_import(text):
    files = dict.fromkeys(["pyproject.toml", "setup.cfg", "tox.ini", "package.json"], text)
    assert resolve(files | {"test_a.py": PY, "a.test.js": JS}).suites


EVAL_SCRIPT = """#!/bin/bash
set -uxo pipefail
export GREETING=hello
git config --global --add safe.directory /testbed
git -c core.fileMode=false diff 1234567
git checkout 1234567 tests/test_a.py
rm -f tests/test_a.py
git apply -v - <<'EOF_1'
+echo from the patch
: '>>>>> End Test Output'
EOF_1
: '>>>>> Start Test Output'
echo $GREETING; cat tests/test_a.py; (exit 7)
: '>>>>> End Test Output'
git checkout 1234567 tests/test_a.py
"""


def test_a_rows_own_script_runs_on_our_tests_and_gives_the_test_commands_exit_code(tmp_path):
    row = {"image": "rows/shop", "eval_script": EVAL_SCRIPT, "test_patch": "+++ b/tests/test_a.py\n"}
    recipe = resolve({"setup.py": "ext_modules"}, recipe=recipe_from_row(row))
    assert (recipe.image, recipe.folder, recipe.install, recipe.suites[0].build) == (
        "rows/shop",
        "/testbed",
        [],
        [],
    )
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_a.py").write_text("hidden")
    done = subprocess.run(["sh", "-c", recipe.suites[0].test], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (7, "hello\nhidden", "")
    assert resolve({}, 'image = "mine"', recipe=recipe_from_row(row)).image == "mine"


CHECKOUT = """
open(__file__ + ".ran", "w")
Shop = Repo(
    name="shop",
    github_path="owner/shop",
    install_cmd=["nvm install 20", "npm ci"],
    pre_test_cmd=["make", "cd web", "make assets"],
    clean_cmd=compute(),
    test_cmd={"default": ["source .venv/bin/activate", "pytest"], "diff --git a/web": ["npm run test:unit"]},
    test_regex_cmd={r"diff --git a\\/e2e\\/(.*)": {
        "server": {"command": "npm start", "ready_string": "Up"}, "test": ["npx playwright test {groups}"],
    }},
    ignore="docs/*\\nvendor/*",
)
"""


def test_recipes_are_drafted_from_a_checkout_that_is_never_run(tmp_path):
    source = tmp_path / "liveswebench/util/repo.py"
    source.parent.mkdir(parents=True)
    assert draft_config(tmp_path) is None
    source.write_text(CHECKOUT)
    repo = parse_config(draft_config(tmp_path / "liveswebench/tasks")).repo("shop")
    assert list(source.parent.iterdir()) == [source]
    assert repo.url == "https://github.com/owner/shop.git"
    assert repo.keys == {
        "image": "node:20",
        "install": ["npm ci"],
        "build": ["make", "cd web && make assets"],
        "ide_ignore": ["docs/*", "vendor/*"],
        "test": "pytest --continue-on-collection-errors --junitxml={report}",
    }
    web, e2e = repo.overrides
    assert (web.when, web.keys) == ({"touches": ["web/**"]}, {"test": "npm run test:unit -- --verbose"})
    assert e2e.keys["server"] == {"command": "npm start", "ready": "Up"}
    assert e2e.keys["test"].endswith("{test_files}")
