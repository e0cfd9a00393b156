"""What a step is for is stored beside its name, so the name can be reworded freely."""

from importlib import import_module

import pytest
from django.apps import apps

from evaluations.models import Benchmark, Run, Step, Worker
from evaluations.run_kinds import RunKind, StepRole
from evaluations.services.assistants import ors_sessions
from evaluations.services.grading import validating
from evaluations.services.tasks import recipes
from tests.support.shop import RIGHT, WRONG, hand_in, until, work_off, write_predictions
from webapp.views.logs import _pairs
from workers.process.slots import Slots


def test_a_gold_control_stays_out_of_the_comparison_with_gold_whatever_steps_are_called(shop_tasks):
    validating.request_validation(shop_tasks["agent"])
    work_off()
    Run.objects.filter(role="gold").update(environment={"snapshot": "one that is gone"})
    run = hand_in(shop_tasks["agent"], WRONG).run
    own, control = (run.steps.filter(role=role).last() for role in (StepRole.OWN, StepRole.GOLD_CONTROL))
    assert control.name == f"Gold control: {own.name}"

    run.steps.update(name="Reworded", exit_code=1)
    pairs = dict(_pairs(run))
    assert control not in pairs
    assert pairs[own].run == run.validation.gold_run


def test_a_trial_expects_its_baseline_to_fail_whatever_steps_are_called(shop_tasks, admin_user):
    task = shop_tasks["agent"]
    run = recipes.start_trial(task, task.benchmark.config, admin_user)
    work_off()
    run.refresh_from_db()
    run.steps.update(name="Reworded")
    states = {shown.step.role: shown.state for shown in recipes.trial_steps(run)}
    assert (states[StepRole.GOLD], states[StepRole.BASELINE]) == ("passed", "")


def test_the_command_says_where_a_sandbox_was_kept(goldrun, shop, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    answers = write_predictions(tmp_path / "answers.jsonl", ("shop-1", "A", RIGHT))
    assert "Kept for shop-1: " in goldrun("grade", answers, "--keep").stderr


def test_steps_stored_before_roles_get_theirs_from_their_names(db):
    benchmark = Benchmark.objects.create(slug="b", name="B")
    expected = {
        (RunKind.GRADE, "Test"): StepRole.OWN,
        (RunKind.GRADE, "Kept sandbox"): StepRole.KEPT_SANDBOX,
        (RunKind.GRADE, "Gold control: Kept sandbox"): StepRole.GOLD_CONTROL,
        (RunKind.TRIAL, "Baseline: Test"): StepRole.BASELINE,
        (RunKind.TRIAL, "Gold: Test"): StepRole.GOLD,
        (RunKind.ASSISTANT, "Baseline: an assistant's own label"): StepRole.OWN,
    }
    for kind, name in expected:
        Step.objects.create(run=Run.objects.create(benchmark=benchmark, kind=kind), name=name)
    import_module("evaluations.migrations.0004_step_roles").fill_roles(apps, None)
    assert {(step.run.kind, step.name): step.role for step in Step.objects.all()} == expected


@pytest.mark.usefixtures("transactional_db", "local_sandbox")
def test_a_worker_says_whether_it_isolates_apart_from_how_it_describes_its_sandbox():
    with Slots():
        until(Worker.objects.filter(isolates=False).exists, 60)
        assert ors_sessions.workers_problem() == ors_sessions.NEEDS_DOCKER
        Worker.objects.create(name="other", pid=1, slots=1, sandbox="Any engine", isolates=True)
        assert ors_sessions.workers_problem() == ""
