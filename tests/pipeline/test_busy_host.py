"""A timeout is the patch's only if gold is quick straight after. A file stands in for the host's load."""

import pytest

from evaluations.models import Run, Submission
from evaluations.services.grading import validating
from tests.support.shop import BASE, HIDDEN, diff, hand_in, prices_with, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")

TESTS = "tests/test_prices.py"


def busy_task(shop, load, under_load, config=""):
    hidden = f"{HIDDEN}\nimport os, time\nif os.path.exists({str(load)!r}):\n    {under_load}\n"
    (task,) = shop.load(shop.record(test_patch=diff(TESTS, BASE[TESTS] + hidden)), config=config)
    validating.request_validation(task)
    work_off()
    load.touch()
    return task


def test_a_timeout_on_a_busy_host_goes_back_to_the_queue_and_is_judged_later(shop, tmp_path):
    task = busy_task(shop, tmp_path / "load", "time.sleep(60)", "timeout_seconds = 3\n")
    run = hand_in(task, prices_with("    amount = 0\n")).run
    assert (run.status, run.verdict) == ("queued", "")
    assert "gold timed out too" in run.reason
    (tmp_path / "load").unlink()
    Run.objects.update(not_before=None)
    work_off()
    assert Submission.objects.get().verdict == "unresolved"


def test_tests_that_pass_their_runners_own_time_limit_with_gold_too_end_as_an_error(shop, tmp_path):
    too_slow = "Totals.test_discount = lambda self: self.fail('Timeout of 2000ms exceeded')"
    submission = hand_in(
        busy_task(shop, tmp_path / "load", too_slow), prices_with("    pass\n"), graded=False
    )
    Run.objects.filter(submission=submission).update(max_tries=1)
    work_off()
    submission.refresh_from_db()
    assert submission.verdict == "error"
    assert "too busy" in submission.run.reason
