"""Flags that a run raises, as against those that applying the patch gives."""

from dataclasses import replace

import pytest

from evaluations.services.grading import run_lifecycle
from evaluations.task_types.repository.base import RepositoryType
from tests.support.shop import RIGHT, diff, hand_in, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")


def test_a_runs_flags_reach_the_review_queue_and_go_with_the_next_run(shop, monkeypatch):
    (task,) = shop.load(shop.record())
    judge = RepositoryType.judge
    with monkeypatch.context() as patched:
        patched.setattr(RepositoryType, "judge", lambda *given: replace(judge(*given), flags=["Odd."]))
        plain = hand_in(task, RIGHT)
        mixed = hand_in(task, RIGHT + diff("setup.cfg", "[metadata]\n"), tool="Tool B")
    assert (plain.verdict, plain.flags, plain.needs_review) == ("resolved", ["Odd."], True)
    of_patch, of_run = mixed.flags
    assert ("setup.cfg" in of_patch, of_run) == (True, "Odd.")

    for submission in (plain, mixed):
        run_lifecycle.rerun(submission)
        work_off()
        submission.refresh_from_db()
    assert (plain.flags, plain.needs_review) == ([], False)
    assert (mixed.flags, mixed.needs_review) == ([of_patch], True)
