"""Verdicts that were reached in an episode's own sandbox, and work whose trigger was lost."""

from dataclasses import asdict

import pytest

from evaluations.formats.reading import read_tasks
from evaluations.models import Run, Submission, Task, Validation
from evaluations.models.assistants import Launch
from evaluations.records import ReadOptions
from evaluations.services.assistants import episodes, launches
from evaluations.services.boards.leaderboards import board_of
from evaluations.services.grading import run_lifecycle, validating
from evaluations.services.queueing import queue, status
from evaluations.services.tasks import lost_work
from evaluations.services.tasks.importing import import_records
from evaluations.verdicts import Outcome
from tests.support.harbor import TOTAL, write_task
from tests.support.shop import RIGHT, hand_in, work_off
from workers.assistants.definition import Definition

pytestmark = pytest.mark.usefixtures("db")


def rewarded(reward):
    return Outcome({"reward": "passed" if reward else "failed"}, data={"rewards": {"reward": reward}})


def validate():
    """Stands in for the containers: gold earns the reward, and the baseline does not."""
    while run := queue.claim_next("tests", "runs"):
        run_lifecycle.finish(run, rewarded(float(run.role == "gold")))


def attempt(outcome, verdict):
    run = queue.claim_next("tests", "episodes")
    episode = run.episode
    submission = episodes.hand_in(episode, b"", judged_here=True)
    run_lifecycle.finish(episode.run, outcome, verdict=verdict)
    return submission


def launch(tasks, **settings):
    definition = asdict(Definition("command", "true"))
    return launches.start(tasks[0].benchmark, tasks, definition=definition, model="scripted", **settings)


@pytest.fixture
def load(tmp_path_factory):
    def load(change=""):
        files = TOTAL | {"tests/test.sh": TOTAL["tests/test.sh"] + change}
        folder = write_task(tmp_path_factory.mktemp("harbor") / "task", files, "debian")
        (task,) = import_records("terminal", read_tasks(folder, ReadOptions()))
        validating.request_validation(task)
        validate()
        return task

    return load


def row(task):
    return board_of(task.benchmark, task.task_type).rows[0]


def test_a_terminal_verdict_outlives_validating_again_but_not_new_hidden_tests(load):
    task = load()
    started = launch([task])
    first = attempt(rewarded(1.0), "resolved")
    lost_work.sweep()
    validating.request_validation(task, again=True)
    validate()
    assert (row(task).known_score, row(task).provisional) == (1, False)

    load("\n# corrected\n")
    assert (row(task).known_score, row(task).pending) == (None, 1)
    assert status.explain(status.failed(Run.objects.all())) == [(first.run, status.OUTLIVED)]

    launches.resume(started)
    second = attempt(rewarded(0.0), "unresolved")
    assert list(Submission.objects.filter(counted=True)) == [second]
    assert (row(task).known_score, row(task).provisional) == (0, False)
    assert not status.failed(Run.objects.all())


def test_the_verdict_comes_back_with_the_tests_that_it_was_judged_on(load):
    task = load()
    launch([task])
    attempt(rewarded(1.0), "resolved")
    load("\n# a mistake\n")
    load()
    assert (row(task).known_score, row(task).provisional) == (1, False)


def test_new_tests_give_no_second_try_to_an_assistant_that_failed_before_any_test(load):
    task = load()
    launch([task])
    attempt(None, "out_of_memory")
    load("\n# corrected\n")
    assert (row(task).known_score, row(task).provisional) == (0, False)


def test_the_sweep_follows_up_an_episode_and_advances_its_launch(load):
    """This test's transaction never commits, so nothing that waits for a commit happens by itself."""
    task = load()
    started = launch([task], attempts=2, concurrency=1)
    run_lifecycle.fail(queue.claim_next("tests", "episodes"), "The worker died.")
    assert (Submission.objects.count(), started.episodes.count()) == (0, 1)
    for _ in range(2):
        lost_work.sweep()
        assert (Submission.objects.get().verdict, started.episodes.count()) == ("error", 2)
    attempt(rewarded(1.0), "resolved")
    lost_work.sweep()
    assert Launch.objects.get().state == Launch.State.STOPPED


def test_the_sweep_queues_a_lost_validation_and_a_lost_regrade_once(shop, shop_tasks):
    task = shop_tasks["agent"]
    submission = hand_in(task, RIGHT)
    shop.load(config="timeout_seconds = 77\n")
    task.refresh_from_db()
    Run.objects.filter(version=task.version).exclude(submission=submission).delete()
    Validation.objects.filter(version=task.version).delete()
    Submission.objects.update(run=submission.run, verdict="resolved")
    submission.runs.filter(version=task.version).delete()

    for _ in range(2):
        lost_work.sweep()
        assert Run.objects.filter(status__in=Run.OPEN).count() == 5
    assert (row(task).known_score, row(task).provisional) == (None, True)
    work_off()
    assert (row(task).known_score, row(task).provisional) == (1, False)
    assert Task.objects.get(pk=task.pk).state == Task.State.READY
