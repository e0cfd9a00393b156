import pytest
from django.conf import settings

from evaluations.services.grading import validating
from tests.support.shop import RIGHT, WRONG, hand_in, until, work_off
from workers.context import WorkerContext
from workers.process.prewarm import prewarm
from workers.process.worker import working
from workers.sandboxes import choose_backend


@pytest.fixture
def task(transactional_db, shop, local_sandbox):
    """Validated, with no sandbox waiting for it."""
    (task,) = shop.load(shop.record("agent"))
    validating.request_validation(task)
    work_off()
    backend().spares.clear()
    return task


def backend():
    return choose_backend(home=settings.GOLDRUN_HOME, bundled=False)


def sandboxes_started(monkeypatch):
    started, launch = [], type(backend()).launch

    def noted(*arguments, **options):
        started.append(launch(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(type(backend()), "launch", noted)
    return started


def test_opening_the_upload_page_starts_the_sandbox_that_grades(task, admin_client, monkeypatch):
    started = sandboxes_started(monkeypatch)
    with working():
        assert admin_client.get(f"{task.get_absolute_url()}upload/").status_code == 200
        ahead = until(lambda: started, 60)[0]
        submission = hand_in(task, RIGHT, graded=False)
        until(lambda: submission.refresh_from_db() or submission.verdict, 60)
        assert submission.verdict == "resolved"
        assert ahead.spent


def test_nothing_is_built_ahead(task, monkeypatch):
    for layer in backend().layers():
        backend().evict(layer)
    started = sandboxes_started(monkeypatch)
    prewarm(task.version_id)
    backend().spares.settle()
    assert (started, backend().layers()) == ([], [])


@pytest.mark.parametrize(("patches", "started_by_first_test"), [([RIGHT], 1), ([RIGHT, WRONG], 2)])
def test_the_next_sandbox_starts_beside_the_tests_only_when_runs_are_waiting(
    task, monkeypatch, patches, started_by_first_test
):
    started, counts, run = sandboxes_started(monkeypatch), [], WorkerContext.run

    def counted(*arguments):
        backend().spares.settle()
        counts.append(len(started))
        return run(*arguments)

    monkeypatch.setattr(WorkerContext, "run", counted)
    for patch in patches:
        hand_in(task, patch, graded=False)
    work_off()
    backend().spares.settle()
    assert (counts[0], len(started)) == (started_by_first_test, len(patches) + 1)
