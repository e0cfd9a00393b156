"""What a maintainer does about a task that will not open: read its log, and rebuild its snapshot."""

import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from evaluations.models import Step
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks.importing import import_records
from tests.support.evaluators import evaluator
from tests.support.shop import RIGHT, hand_in, work_off


def tasks_with(shop, install, *records):
    config = shop.config.replace("install = []", f"install = [{json.dumps(install)}]")
    return import_records("shop", records or [shop.record()], config_text=config)


def installs():
    return Step.objects.filter(name="Install").count()


def test_the_button_replaces_the_snapshot_even_under_a_validation(db, local_sandbox, shop, client):
    (task,) = tasks_with(shop, "echo for the button")
    submission = hand_in(task, RIGHT)
    old = submission.run.environment["snapshot"]
    under_way = request_validation(task, again=True)
    client.force_login(evaluator(task.benchmark, role=3))
    assert 'name="rebuild"' in client.get(task.get_absolute_url(), {"tab": "validation"}).text
    client.post(reverse("validate_task", args=[task.pk]), {"rebuild": "on"})
    work_off()
    submission.refresh_from_db()
    assert (submission.verdict, submission.run.cached_from, installs()) == ("resolved", None, 2)
    assert submission.run.environment["snapshot"] != old
    assert set(under_way.runs.values_list("status", flat=True)) == {"cancelled"}


def test_one_failed_install_serves_a_batch_but_not_a_later_request(db, local_sandbox, shop):
    tasks = tasks_with(shop, "exit 8", shop.record(), shop.record("edit"))
    for task in tasks:
        request_validation(task)
        work_off()
        task.refresh_from_db()
        assert "`exit 8` failed" in task.validation.reason
    assert installs() == 1
    request_validation(tasks[0], again=True)
    work_off()
    assert installs() == 2


def test_validate_names_the_run_whose_log_is_then_printed(transactional_db, no_broker, local_sandbox, shop):
    def goldrun(*arguments):
        out = io.StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=io.StringIO())
        return out.getvalue()

    tasks_with(shop, r"printf '\033[31mno wheel\a\n'; exit 9")
    run = json.loads(goldrun("validate", "--rebuild", "--json"))["run"]
    log = goldrun("logs", run)
    assert log.startswith("==> Install\n$ printf") and "\nno wheel\n\n[exit code 9]" in log
    assert json.loads(goldrun("logs", run, "--json"))["exit_code"] == 9
    for absent in (run + 100, 10**30):
        with pytest.raises(CommandError, match="There is no run"):
            goldrun("logs", absent)
