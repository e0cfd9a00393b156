"""What detection makes of a task's date, its tags, its version files and each fallback."""

import json
import subprocess
from datetime import date

import pytest

from evaluations.recipes.commands import suite_command
from evaluations.recipes.config import Config
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.resolving import resolve_recipe
from evaluations.records import TaskRecord

PY, JS = {"tests/test_a.py": "def test_a(): pass"}, {"test/a.test.js": "it('works', () => {})"}


def detect(files, day="2024-03-10", **options):
    content = {path: text.encode() for path, text in files.items()}
    record = TaskRecord("row", "shop-1", "agent", "", repo="shop", date=day and date.fromisoformat(day))
    return resolve_recipe(Config(), record, content, content.get, list(files), **options)


def pyproject(text=""):
    return PY | {"pyproject.toml": f"[build-system]\n[project]\n{text}"}


def package(script="jest", **more):
    manifest = {"scripts": {"test": script}, "devDependencies": {"x": "1"}} | more
    return JS | {"package.json": json.dumps(manifest)}


@pytest.mark.parametrize(
    ("files", "day", "image"),
    [
        (pyproject("requires-python = '>=3.9,<3.12'"), "2026-01-20", "python:3.11"),
        (pyproject("requires-python = '==3.11.*'"), None, "python:3.11"),
        (pyproject("requires-python = '~=3.10.0'"), "2026-01-20", "python:3.10"),
        (pyproject("requires-python = '==3.9.7'"), "2026-01-20", "python:3.9"),
        (pyproject("requires-python = '>=3.13'"), "2020-01-01", "python:3.13"),
        (pyproject("requires-python = 'any'"), "2021-06-01", "python:3.9"),
        (pyproject(), "2020-10-20", "python:3.8"),
        (pyproject("classifiers = ['Python :: 3.8', 'Python :: 3.13']"), "2024-03-10", "python:3.8"),
        (PY | {"setup.cfg": "[options]\npython_requires = >=3.6, !=3.9.*"}, "2021-06-01", "python:3.8"),
        (PY | {"setup.py": "setup(python_requires='<3.8')"}, "2021-06-01", "python:3.7"),
        (PY | {"pyproject.toml": "[tool.poetry.dependencies]\npython = '~3.7 || ~3.9'"}, None, "python:3.9"),
        (pyproject() | {".python-version": "\ufeff# Ours\r\n3.10.4\r\n"}, None, "python:3.10"),
        (pyproject("requires-python = '>=3.11'") | {".python-version": "3.8"}, None, "python:3.12"),
        (pyproject() | {".tool-versions": "nodejs 20.1.0\npython 3.9.2"}, None, "python:3.9"),
        (package(), "2022-03-01", "node:16"),
        (package(engines={"node": ">=14 <19"}), "2026-01-20", "node:18"),
        (package(engines={"node": "^16.14 || ^20.1"}), "2026-01-20", "node:20"),
        (package() | {".nvmrc": "lts/hydrogen\n"}, None, "node:18"),
        (package(volta={"node": "21.1.0"}), None, "node:21"),
        (package("node --test"), "2022-09-01", "node:20"),
        (package(packageManager="pnpm@10.2.0") | {".nvmrc": "14"}, "2023-01-01", "node:18"),
        ({"pom.xml": "<maven.compiler.release>8</maven.compiler.release>"}, None, "temurin-11"),
        ({"pom.xml": "<maven.compiler.source>1.8</maven.compiler.source>"}, None, "temurin-8"),
    ],
)
def test_the_interpreter_fits_the_date_and_the_project(files, day, image):
    assert detect(files, day).suggested_image.endswith(image)


@pytest.mark.parametrize("files", [pyproject(), package()])
def test_tasks_of_one_month_share_an_install(files):
    first, last, later = (detect(files, day).install for day in ("2023-12-01", "2023-12-31", "2024-01-01"))
    assert first == last != later
    assert "2024-01-01" in first[-1]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (package() | {"package-lock.json": '{"lockfileVersion": 3}'}, "npm ci --no-audit --no-fund"),
        (package() | {"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "npm install --global pnpm@9"),
        (
            package() | {"pnpm-lock.yaml": "lockfileVersion: '9.0'", "pnpm-workspace.yaml": "overrides:"},
            "npm install --global pnpm@10",
        ),
        (package() | {"yarn.lock": ""}, "yarn install --ignore-engines"),
        (
            package(packageManager="yarn@3.6.1") | {"yarn.lock": "__metadata:"},
            "npm install --global --force @yarnpkg/cli-dist@3.6.1",
        ),
    ],
)
def test_a_lock_file_chooses_the_installer(files, command):
    assert command in detect(files).install


def test_poetrys_lock_pins_what_it_holds_in_one_version(tmp_path):
    entries = [("six", "1.12.0"), ("numpy", "1.24.0"), ("numpy", "2.0.0")]
    lock = "".join(f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in entries)
    lock += '[package.dependencies]\nversion = "*"\n'
    (tmp_path / "poetry.lock").write_text(lock)
    _, pin, install = detect(pyproject() | {"poetry.lock": lock}).install
    subprocess.run(pin, shell=True, cwd=tmp_path, check=True)
    assert (tmp_path / ".goldrun-locked.txt").read_text() == "six==1.12.0\n"
    assert " -c .goldrun-locked.txt " in install


def test_a_uv_workspace_installs_its_members_and_dev_dependencies():
    root = (
        "[project]\ndependencies = ['six']\n[tool.uv]\ndev-dependencies = ['mock']\n"
        "workspace = { members = ['libs/*'], exclude = ['libs/old'] }"
    )
    members = dict.fromkeys([f"libs/{name}/pyproject.toml" for name in ("a", "old", "a/b")], "[build-system]")
    assert (
        detect(PY | members | {"pyproject.toml": root})
        .install[-1]
        .endswith("=setuptools -e ./libs/a setuptools six mock pytest")
    )


@pytest.mark.parametrize(
    ("tag", "version"), [("v2.3.1", "2.3.2.dev0"), ("shop-7.0.0rc1", "7.0.0rc1"), ("", "999.0.0")]
)
def test_the_version_follows_the_last_tag(tag, version):
    recipe = detect(pyproject("[tool.setuptools_scm]"), tag=tag)
    assert recipe.env["SETUPTOOLS_SCM_PRETEND_VERSION"] == version


def test_a_tool_that_only_reads_git_gets_the_tag():
    assert "git tag --force -- v2.3 || true" in detect(pyproject("[tool.versioneer]"), tag="v2.3").install


def test_tests_run_under_each_set_of_variables_that_the_script_gives_them(tmp_path):
    scripts = {
        "test": "cross-env TZ=Asia/Tokyo npm run zone && TZ=Europe/Paris npm run other && jest --coverage",
        "zone": "date && jest test/a.test",
        "other": "jest test/b.test && npm run other",
    }
    (suite,) = detect(package(scripts=scripts)).suites
    jest = tmp_path / "node_modules/.bin/jest"
    jest.parent.mkdir(parents=True)
    jest.write_text('#!/bin/sh\necho "$TZ"; [ "$TZ" != Asia/Tokyo ]')
    jest.chmod(0o755)
    command = "TZ=none; export TZ; " + suite_command(suite, str(tmp_path / "report"))
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (1, ["none", "Asia/Tokyo"])


def test_toxs_plain_variables_are_kept():
    tox = "[testenv]\nsetenv =\n  MODE = a b\n  py27: OLD = 1\n  OUT = {envtmpdir}/x\n"
    assert detect(pyproject() | {"tox.ini": tox}).suites[0].test.startswith("MODE='a b' python -m pytest")


def test_each_fallback_changes_one_thing():
    files = pyproject(
        "requires-python = '>=3.9'\noptional-dependencies = { test = [], yaml = [], docs = [] }"
    )
    files |= {"tox.ini": "[testenv]\ncommands = coverage run -m pytest --doctest-modules tests {posargs}"}
    first, today, oldest, newer, optional, own = (detect(files, fallback=each) for each in Fallback)
    assert today.install == ["python -m pip install -e '.[test]' pytest"]
    assert [each.suggested_image[7:] for each in (first, oldest, newer)] == ["3.12", "3.9", "3.13"]
    assert first.install == oldest.install == newer.install == own.install
    assert "'.[test,yaml]'" in optional.install[-1]
    assert own.suites[0].test.startswith("python -m pytest --doctest-modules --continue")
    assert (
        detect(package("lint && jest"), fallback=Fallback.OWN_SCRIPT).suites[0].test
        == "npm test -- --verbose"
    )
