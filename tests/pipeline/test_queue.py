import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from evaluations.models import Benchmark, Run, Submission
from evaluations.records import Prediction
from evaluations.services.grading import batches, run_lifecycle
from evaluations.services.queueing import queue
from tests.support.shop import RIGHT, WRONG, hand_in, prices_with, until, work_off
from webapp.logs import JsonFormatter
from workers.process.tasks import take_runs
from workers.process.waiting import wait_for


@pytest.fixture
def benchmark(db):
    return Benchmark.objects.create(slug="b", name="b")


def expire():
    Run.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=5))
    run_lifecycle.sweep()
    Run.objects.update(not_before=None)


def test_racing_workers_claim_each_run_once(transactional_db, benchmark):
    ids = [queue.enqueue(benchmark, "grade").pk for _ in range(30)]

    def take_all(name):
        taken = [run.pk for run in iter(lambda: queue.claim_next(name, "runs"), None)]
        connection.close()
        return taken

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pk for taken in pool.map(take_all, "abcd") for pk in taken) == ids


def test_only_the_current_holder_may_finish(benchmark):
    queue.enqueue(benchmark, "grade")
    first = queue.claim_next("a", "runs")
    run_lifecycle.sweep()
    assert queue.claim_next("b", "runs") is None
    expire()
    second = queue.claim_next("b", "runs")
    assert not run_lifecycle.finish(first, verdict="unresolved")
    assert run_lifecycle.finish(second, verdict="resolved")
    assert Run.objects.get().verdict == "resolved"


def test_the_log_follows_a_run_without_naming_hidden_tests(benchmark, caplog):
    caplog.set_level("INFO", "evaluations")
    run = queue.enqueue(benchmark, "grade")
    first = queue.claim_next("a", "runs")
    expire()
    run_lifecycle.finish(first, verdict="resolved")
    run_lifecycle.finish(queue.claim_next("b", "runs"), verdict="unresolved", reason="test_secret failed.")
    events = [json.loads(JsonFormatter().format(record)) for record in caplog.records]
    assert [
        (each["run"], each["worker"], each["tries"], each["status"], each["message"]) for each in events
    ] == [
        (run.pk, "a", 1, "queued", f"{run}: queued. The worker a stopped answering."),
        (run.pk, "b", 2, "finished", f"{run}: unresolved."),
    ]


def test_the_log_gives_an_errors_reason_but_not_a_quarantines(benchmark, caplog):
    caplog.set_level("INFO", "evaluations")
    quarantined, broken = (queue.enqueue(benchmark, "grade") for _ in range(2))
    run_lifecycle.finish(
        queue.claim_next("a", "runs"), reason="The task is quarantined. test_secret fails on gold."
    )
    run_lifecycle.fail(queue.claim_next("a", "runs"), "No such image.", retry=False)
    assert caplog.messages == [f"{quarantined}: finished.", f"{broken}: error. No such image."]


def test_a_renewed_lease_is_not_swept(benchmark):
    queue.enqueue(benchmark, "grade")
    run = queue.claim_next("a", "runs")
    Run.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=5))
    queue.renew([run.lease])
    run_lifecycle.sweep()
    assert Run.objects.get().status == "running"


def test_a_run_that_keeps_losing_its_worker_ends_in_an_error(benchmark):
    queue.enqueue(benchmark, "grade")
    while queue.claim_next("a", "runs"):
        expire()
    run = Run.objects.get()
    assert (run.verdict, run.tries) == ("error", run.max_tries)


def test_a_cancelled_run_is_never_claimed(benchmark):
    assert run_lifecycle.cancel(queue.enqueue(benchmark, "grade"))
    assert queue.claim_next("a", "runs") is None


def test_a_message_goes_out_only_after_the_commit(transactional_db, benchmark):
    sent = []

    def record(run_id, **signal):
        sent.append(run_id)

    queue.run_queued.connect(record)
    with transaction.atomic():
        run = queue.enqueue(benchmark, "grade")
        assert sent == []
    queue.run_queued.disconnect(record)
    assert sent == [run.pk]


def test_one_upload_does_not_wait_behind_a_batch(shop_tasks):
    task = shop_tasks["agent"]
    hand_in(task, RIGHT)
    batch = [Prediction("row", task.key, "Batch", patch=prices_with(f"    # {n}\n")) for n in range(10)]
    submissions = batches.submit_batch(task.benchmark, batch)
    assert [(each.sample, each.declared_attempts, each.counted) for each in submissions] == [
        (n, 10, True) for n in range(10)
    ]
    upload = hand_in(task, WRONG, tool="Alone", graded=False)
    assert upload.run in [queue.claim_next("a", "runs") for _ in range(2)]


def test_cancelling_a_rerun_leaves_the_earlier_verdict(shop_tasks):
    submission = hand_in(shop_tasks["agent"], RIGHT)
    run_lifecycle.cancel(run_lifecycle.rerun(submission))
    assert Submission.objects.get().verdict == "resolved"


def test_a_cancelled_validation_leaves_no_submission_waiting(shop_tasks):
    submission = hand_in(shop_tasks["agent"], RIGHT, graded=False)
    run_lifecycle.cancel(Run.objects.filter(kind="reference").first())
    assert not Run.objects.filter(status__in=Run.OPEN).exists()
    run_lifecycle.retry(Run.objects.get(submission=submission))
    work_off()
    assert Submission.objects.get().verdict == "resolved"


def test_the_worker_grades_whatever_messages_do_and_stops_a_cancelled_run(worker, shop, local_sandbox):
    (task,) = shop.load(shop.record())
    right = hand_in(task, RIGHT, graded=False)
    for _ in range(3):
        take_runs.apply_async([right.run.pk], queue="runs")
    run = until(lambda: Run.objects.filter(submission=right, status="finished").first())
    assert (run.verdict, run.tries, run.worker) == ("resolved", 1, worker.name)

    endless = hand_in(
        task, prices_with("    print('begun', flush=True)\n    while True: pass\n"), graded=False
    ).run
    until(lambda: endless.steps.filter(size__gt=0).exists())
    run_lifecycle.cancel(endless)
    until(lambda: not endless.steps.filter(finished_at=None).exists())
    assert Run.objects.get(pk=endless.pk).status == "cancelled"


def test_a_waiting_command_leaves_other_runs_alone(transactional_db, shop, local_sandbox, settings):
    settings.REDIS_URL = ""
    agent, edit, _ = shop.load()
    other, mine = hand_in(edit, RIGHT, graded=False), hand_in(agent, RIGHT, graded=False)
    assert [run.verdict for run in wait_for([mine.run])] == ["resolved"]
    assert not Run.objects.filter(version=other.version, tries__gt=0).exists()
