"""Audits of stored tasks, the probe and the command."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from evaluations.audit.interface import with_interface
from evaluations.errors import InputError
from evaluations.models import Task
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks import auditing
from tests.support.shop import BASE, diff, work_off

pytestmark = pytest.mark.django_db

GOLD = diff("shop/prices.py", BASE["shop/prices.py"] + "\n\ndef is_refund(amount):\n    return amount < 0\n")
TEST = """
    def test_it(self):
        from shop import prices
        assert prices.is_refund(-5) > prices.is_refund(5)
"""


@pytest.fixture
def record(shop):
    return shop.record(
        gold_patch=GOLD, test_patch=diff("tests/test_prices.py", BASE["tests/test_prices.py"] + TEST)
    )


def validated(task):
    request_validation(task, again=True)
    work_off()
    return Task.objects.get(pk=task.pk)


def audit(*arguments):
    out = io.StringIO()
    call_command("audit", *map(str, arguments), "--json", stdout=out, stderr=io.StringIO())
    return [json.loads(line) for line in out.getvalue().splitlines()]


def test_validating_audits_and_a_dismissal_and_a_probe_outlive_a_new_prompt(shop, record, local_sandbox):
    task = validated(shop.load(record)[0])
    (finding,) = auditing.open_findings(task)
    assert (finding.kind, finding.evidence.tests) == ("unstated_name", ["is_refund"])
    assert auditing.audit_prompt(task, with_interface(record.prompt, auditing.interface_section(task))) == []
    with pytest.raises(InputError, match="Say why"):
        auditing.dismiss(finding, None, " ")
    auditing.dismiss(finding, None, "It follows our naming rules.")

    probe = auditing.request_probe(task, mutants=2)
    assert auditing.request_probe(task) == probe
    work_off()
    probe.refresh_from_db()
    assert probe.reason.startswith("Tried 2 mutants of gold, of which 1 still resolved the task. The budget")
    (weak,) = auditing.open_findings(task)
    assert "-    return amount < 0\n+    return amount <= 0\n" in weak.evidence.diff

    def kinds_after(**changes):
        shop.load(shop.record(**{"gold_patch": GOLD, "test_patch": record.test_patch} | changes))
        return [each["kind"] for each in audit("--benchmark", "shop")[0]["findings"]]

    assert kinds_after(prompt="update") == ["weak_tests", "thin_prompt"]
    assert kinds_after(test_patch=record.test_patch.replace(b"(5)", b"(0)")) == []


def test_an_audit_that_fails_leaves_the_task_ready(shop, record, local_sandbox, monkeypatch):
    monkeypatch.setattr(auditing.Auditor, "findings", lambda *_: 1 / 0)
    task = validated(shop.load(record)[0])
    assert (task.state, task.audit.problem) == ("ready", "The audit failed with ZeroDivisionError.")
    monkeypatch.undo()
    assert [each.subject for each in auditing.audit_task(task)] == ["is_refund"]


def test_a_file_is_read_alone_and_a_fair_task_has_no_finding(shop, tmp_path):
    dataset, _ = shop.write_dataset(tmp_path)
    fair = [
        {"task": "shop-1", "task_type": name, "findings": []} for name in ("agent", "edit", "autocomplete")
    ]
    assert audit(dataset) == fair
    assert not Task.objects.exists()
    shop.load()
    assert audit() == [row | {"state": "pending"} for row in fair]
    for arguments in (
        [dataset, "--probe"],
        [dataset, "--task", "other"],
        [tmp_path / "none"],
        ["--mutants", 3],
    ):
        with pytest.raises(CommandError) as refused:
            audit(*arguments)
        assert refused.value.returncode == 2
