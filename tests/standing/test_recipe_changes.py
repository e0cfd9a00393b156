"""Saving benchmark.toml is one short transaction, and its tasks follow one by one."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluations.models import PendingChange, Run, Task
from evaluations.recipes.config import parse_config
from evaluations.services.grading import run_lifecycle
from evaluations.services.queueing import queue
from evaluations.services.tasks import lost_work, pending_changes, versions
from evaluations.services.tasks.importing import configure, import_records
from tests.standing.test_changed_tasks import CORRECTED, TIMEOUT, Maintainer
from tests.support.shop import RIGHT, hand_in, work_off
from workers.claims import Claim
from workers.jobs import registry


@pytest.fixture(autouse=True)
def all_are_many(monkeypatch):
    monkeypatch.setattr(pending_changes, "FEW_TASKS", 0)


@pytest.fixture
def load(db, shop):
    def load(*numbers, added="", **fields):
        records = [shop.record(key=f"shop-{number}", **fields) for number in numbers]
        return import_records("shop", records, config_text=shop.config + added, in_background=bool(added))

    return load


def timeouts():
    return [task.version.content.recipe.timeout_seconds for task in Task.objects.all()]


def run_one_change():
    run = Run.objects.get(kind="reconfigure", status="queued")
    registry.execute(Claim(queue.claim(run.pk, "tests")))


def queries_under_lock(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    said = [query["sql"] for query in queries]
    return len(said) - next(at for at, sql in enumerate(said) if sql.startswith("SAVEPOINT"))


@pytest.mark.parametrize("with_the_tasks", [False, True])
def test_saving_takes_as_many_queries_for_more_tasks(load, with_the_tasks):
    def save(tasks):
        numbers = range(tasks) if with_the_tasks else ()
        queries = queries_under_lock(lambda: load(*numbers, added=f"timeout_seconds = {tasks}\n"))
        assert PendingChange.objects.count() == tasks
        run_one_change()
        assert timeouts() == [tasks] * tasks
        return queries

    load(*range(2))
    few = save(2)
    load(*range(6))
    assert save(6) == few


def test_the_score_is_provisional_from_saving_until_the_last_regrade(load, shop, local_sandbox):
    (task,) = load(1)
    maintainer = Maintainer(task.benchmark)
    hand_in(task, RIGHT)
    assert maintainer.row() == (1, 1, 0, False)

    fields = {"config": shop.config + TIMEOUT, "save": ""}
    fields["seen"] = maintainer.client.get("/b/shop/recipes/").context["form"]["seen"].value()
    page = maintainer.client.post("/b/shop/recipes/", fields, follow=True)
    assert "1 task will get a new version" in page.text and page.context["recipe"].timeout_seconds == 77
    said = maintainer.says_provisional()
    assert said == dict.fromkeys(said, True) and not maintainer.can_freeze()

    run_one_change()
    assert maintainer.row() == (None, 1, 1, True) and not maintainer.can_freeze()
    change = Run.objects.get(kind="reconfigure")
    assert "Applied benchmark.toml to 1 task." in maintainer.client.get(change.get_absolute_url()).text
    work_off()
    assert maintainer.row() == (1, 1, 0, False) and maintainer.can_freeze()


def test_each_run_takes_some_tasks_and_the_sweep_replaces_one_that_is_lost(load, monkeypatch):
    monkeypatch.setattr(pending_changes, "TASKS_A_RUN", 1)
    load(1, 2, 3)
    load(added=TIMEOUT)
    run_one_change()
    assert timeouts().count(77) == 1
    run_lifecycle.cancel(Run.objects.get(status="queued"))
    lost_work.sweep()
    lost_work.sweep()
    run_one_change()
    run_one_change()
    lost_work.sweep()
    assert timeouts() == [77] * 3 and not Run.objects.filter(status__in=Run.OPEN).exists()


def test_taking_a_change_back_in_time_costs_a_task_nothing(load, shop):
    (task,) = load(1)
    load(added=TIMEOUT)
    configure(task.benchmark, shop.config)
    assert task.versions.count() == 1 and not PendingChange.objects.exists()


def test_a_change_may_be_carried_out_while_it_is_taken_back(load, shop, monkeypatch):
    (task,) = load(1)
    before, note = timeouts(), pending_changes.note
    load(added=TIMEOUT)
    monkeypatch.setattr(pending_changes, "note", lambda changes: (run_one_change(), note(changes)))
    configure(task.benchmark, shop.config)
    assert (task.versions.count(), timeouts()) == (3, before)


def test_new_tests_and_a_new_prompt_neither_lose_the_change_nor_are_lost_to_it(load):
    first, second = load(1, 2)
    load(added=TIMEOUT)
    load(1, added=TIMEOUT, test_patch=CORRECTED)
    versions.set_prompt(Task.objects.get(pk=second.pk), "Say it again.")
    run_one_change()
    tested, reworded = (task.version for task in Task.objects.all())
    assert timeouts() == [77, 77]
    assert tested.tests_tree != first.version.tests_tree and "Say it again." in reworded.prompt


def test_a_new_apply_mode_outlasts_a_later_change_of_recipe(load, shop, local_sandbox):
    (task,) = load(1)
    submission = hand_in(task, RIGHT.replace(b"amount", b"other"), graded=False)
    lenient = f'apply = "lenient"\n{shop.config}'
    assert not submission.solution_tree and parse_config(lenient).lenient
    for text in (lenient, lenient + TIMEOUT, lenient):
        configure(task.benchmark, text, in_background=True)
    assert submission.runs.count() == 1
    run_one_change()
    assert (submission.runs.count(), task.versions.count()) == (2, 1)
