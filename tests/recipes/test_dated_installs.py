"""Small projects whose tests pass only with the packages of their day, installed from the registries."""

import subprocess
from dataclasses import replace
from datetime import date

import pytest

from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks.importing import import_records
from tests.recipes import projects
from tests.recipes.test_dated_detection import detect, pyproject
from tests.support.shop import work_off

PYTHON = replace(
    projects.PYTHON,
    files=projects.PYTHON.files
    | {"pyproject.toml": '[project]\nname = "twice"\nversion = "1"\ndependencies = ["idna"]\n'},
    tests={
        "tests/test_double.py": "import idna\nfrom twice import double\n\n"
        "def test_three():\n    assert (double(3), idna.__version__) == (6, '3.4')\n"
    },
)
NODE = projects.javascript(
    '{"scripts": {"test": "node --test"}, "dependencies": {"ms": "^2.0.0"}}\n',
    'const { describe, it } = require("node:test");\n'
    'require("node:assert").equal(require("ms/package.json").version, "2.1.1");\n',
)


@pytest.mark.docker
@pytest.mark.slow
@pytest.mark.parametrize(
    ("project", "day", "image"),
    [(PYTHON, date(2023, 3, 9), "docker_image"), (NODE, date(2018, 3, 9), "languages_image")],
    ids=["python", "npm"],
)
def test_a_task_gets_the_packages_of_its_day(db, request, monkeypatch, project, day, image):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", request.getfixturevalue(image))
    (task,) = import_records("project", [replace(project.record(), date=day)])
    request_validation(task)
    work_off()
    task.refresh_from_db()
    assert (task.validation.reason, task.version.number) == ("", 1)
    assert task.validation.findings.fail_to_pass == [project.target]


def test_uv_is_sent_to_the_indexes_that_pip_is_set_to(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = file:///set\nextra-index-url = file:///extra\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", "file:///passed")
    script = 'uv() { echo "$UV_INDEX_URL $UV_EXTRA_INDEX_URL"; }; ' + detect(pyproject()).install[-1]
    assert subprocess.check_output(script, shell=True, text=True) == "file:///passed file:///extra\n"
