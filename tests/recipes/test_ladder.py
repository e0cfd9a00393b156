"""Fallbacks are tried before a quarantine, and a stored task keeps the recipe that it has."""

import json
import shutil
from dataclasses import replace
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command

from evaluations.errors import PlatformError
from evaluations.models import Run, Task
from evaluations.recipes.fallbacks import Fallback
from evaluations.services.grading.validating import FALLBACK_ROLE, request_validation
from evaluations.services.tasks import importing, versions
from evaluations.trees.files import File
from tests.support.needs import missing
from tests.support.shop import BASE, RIGHT, diff, git, hand_in, make_shop, work_off, write_predictions

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("local_sandbox")]

# Nothing is installed, so the detected pytest is missing, and only the Makefile's command can work.
CONFIG = "[repos.shop]\ninstall = []\n"
WITH_PYTEST = f"{CONFIG}env = {{ PYTHONPATH = {json.dumps(str(Path(pytest.__file__).parents[1]))} }}\n"
FILES = BASE | {"Makefile": "test:\n\tpython -m unittest discover\n"}


@pytest.fixture
def record(shop):
    return shop.record(commit="", files={"base": {path: File(text.encode()) for path, text in FILES.items()}})


def load(record, config=CONFIG):
    return importing.import_records("shop", [record], config_text=config)[0]


def validated(task):
    request_validation(task, again=True)
    work_off()
    return Task.objects.get(pk=task.pk)


def test_a_waiting_submission_is_graded_under_the_fallback_which_then_stays(record):
    submission = hand_in(load(record), RIGHT)
    task = Task.objects.get()
    recipe = task.version.content.recipe
    assert (task.state, task.version.number, recipe.fallback) == ("ready", 2, Fallback.OWN_SCRIPT)
    assert (submission.verdict, submission.counted, submission.run.version) == (
        "resolved",
        True,
        task.version,
    )

    assert load(record).version == task.version
    importing.configure(task.benchmark, CONFIG + "timeout_seconds = 77\n")
    assert Task.objects.get().version.content.recipe == replace(recipe, timeout_seconds=77)
    importing.configure(task.benchmark, CONFIG + 'test = "mine"\n')
    assert Task.objects.get().version.content.recipe.fallback == ""


def test_where_none_helps_the_task_keeps_its_recipe_and_its_reason(record):
    task = validated(load(replace(record, gold_patch=diff("shop/more.py", "MORE = 1\n"))))
    assert (task.state, task.version.number) == ("quarantined", 1)
    assert task.validation.findings.quarantine_cause == "no_results"
    assert task.validation.findings.warnings[-1] == f"No fallback helped: {Fallback.OWN_SCRIPT}."


@pytest.mark.parametrize(
    ("before", "first_step", "state"),
    [
        ("exports.one = 1 ;\n", "! grep ' ;' one.js", "quarantined"),
        ("exports.one = process.env.MODE ? 2 : 1;\n", "echo MODE=test > vars && set -a && . ./vars", "ready"),
    ],
    ids=["gold mends style", "gold mends behaviour"],
)
def test_a_script_opens_a_task_for_its_tests_and_not_for_its_linter(shop, before, first_step, state):
    if not shutil.which("npm"):
        missing("npm is not installed")
    test = (
        "const { test } = require('node:test');\n"
        "test('one', () => require('node:assert').equal(require('../one').one, 1));\n"
    )
    scripts = {"test": f"{first_step} && node --test --test-reporter=tap"}
    files = {"package.json": json.dumps({"scripts": scripts}), "one.js": before}
    record = shop.record(
        commit="",
        files={"base": {path: File(text.encode()) for path, text in files.items()}},
        gold_patch=diff("one.js", "exports.one = 1;\n", before),
        test_patch=diff("test/one.test.js", test),
    )
    task = validated(load(record))
    assert task.state == state
    ladder = Run.objects.get(role=FALLBACK_ROLE)
    assert Fallback.OWN_SCRIPT in ladder.reason


@pytest.mark.parametrize(
    ("mode", "fallback", "required"), [("test", Fallback.OWN_SCRIPT, 3), ("other", "", 2)]
)
def test_a_listed_test_that_gold_fails_sends_an_open_task_up_the_ladder(shop, mode, fallback, required):
    files = BASE | {
        "Makefile": f"test:\n\tMODE={mode} python -m pytest\n",
        "tests/test_mode.py": "import os\n\n\ndef test_mode():\n    assert os.environ['MODE'] == 'test'\n",
    }
    record = shop.record(
        commit="",
        files={"base": {path: File(text.encode()) for path, text in files.items()}},
        fail_to_pass=["tests/test_prices.py::Totals::test_discount"],
        pass_to_pass=["tests/test_prices.py::Totals::test_sum", "tests/test_mode.py::test_mode"],
    )
    submission = hand_in(load(record, WITH_PYTEST + "regression_seconds = 0\n"), RIGHT)
    task = Task.objects.get()
    findings = task.validation.findings
    assert (task.state, task.version.content.recipe.fallback) == ("ready", fallback)
    assert (len(findings.required), findings.listed_misses) == (required, 3 - required)
    assert (submission.verdict, submission.counted) == ("resolved", True)


def test_an_id_that_differs_in_every_run_is_no_reason_to_take_a_fallback(shop):
    files = BASE | {"Makefile": "test:\n\tMODE=test python -m pytest\n"}
    test = (
        "import time\n\nimport pytest\n\n\n"
        "@pytest.mark.parametrize('moment', [time.time_ns()])\ndef test_now(moment):\n    assert moment\n"
    )
    record = shop.record(
        commit="",
        files={"base": {path: File(text.encode()) for path, text in files.items()}},
        test_patch=diff("tests/test_now.py", test),
    )
    task = validated(load(record, WITH_PYTEST))
    assert (task.version.number, task.validation.findings.quarantine_cause) == (1, "no_behaviour_change")
    assert task.validation.findings.warnings[-1] == f"No fallback helped: {Fallback.OWN_SCRIPT}."


def test_a_fault_of_ours_on_the_ladder_is_no_quarantine(record, monkeypatch):
    def fail(*arguments):
        Run.objects.update(max_tries=1)
        arguments[0].run.max_tries = 1
        raise PlatformError("The registry is down.")

    monkeypatch.setattr("workers.jobs.fallbacks.run_references", fail)
    task = validated(load(record))
    validation = task.version.validations.get()
    assert (task.state, validation.state, validation.reason) == ("pending", "failed", "The registry is down.")


def test_a_recipe_that_was_given_or_that_once_worked_is_not_replaced(record):
    assert validated(load(record, CONFIG + 'test = "false"\n')).state == "quarantined"
    task = load(record)
    task.version.validations.create(state="ready")
    assert validated(task).state == "quarantined"
    assert not Run.objects.filter(role=FALLBACK_ROLE).exists()


@pytest.mark.django_db(transaction=True)
def test_validate_waits_for_the_end_of_the_ladder(no_broker, record):
    load(record)
    call_command("validate", benchmark="shop", json=True, stdout=(printed := StringIO()))
    row = json.loads(printed.getvalue())
    assert (row["state"], row["fallback"]) == ("ready", Fallback.OWN_SCRIPT)
    assert not Run.objects.filter(status__in=Run.OPEN).exists()


@pytest.mark.django_db(transaction=True)
def test_grade_waits_for_the_end_of_the_ladder(no_broker, record, tmp_path):
    predictions = write_predictions(tmp_path / "all.jsonl", (load(record).key, "Tool A", RIGHT))
    call_command("grade", predictions, benchmark="shop", json=True, stdout=(printed := StringIO()))
    assert json.loads(printed.getvalue())["verdict"] == "resolved"


def test_a_task_of_an_earlier_release_keeps_its_recipe(tmp_path):
    shop = make_shop(tmp_path)
    config = f"[repos.shop]\nurl = {json.dumps(str(tmp_path))}\n"
    git(tmp_path, "tag", "v1.2")
    task = load(shop.record(), config)
    content = task.version.content
    assert content.data["history"]["tag"] == "v1.2"
    assert "--exclude-newer" in content.recipe.install[-1]
    assert "fallback" not in task.version.recipe

    undated = replace(content.recipe, install=["python -m pip install pytest"], suggested_image="python:3.12")
    data = {key: value for key, value in content.data.items() if key != "history"}
    versions.set_content(task, replace(content, recipe=undated, data=data))
    assert load(shop.record(), config).version == task.version
    importing.configure(task.benchmark, config + "[repos.other]\nmemory_mb = 99\n")
    assert Task.objects.get().version == task.version
    assert load(shop.record(prompt="Reworded."), config).version.content.recipe == undated
