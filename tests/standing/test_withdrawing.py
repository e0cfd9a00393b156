"""Withdrawing, correcting and overriding, and what each does to the score and the review queue."""

import pytest
from django.urls import reverse

from evaluations.models import Role, Run, Submission
from evaluations.services.boards.leaderboards import board_of
from evaluations.services.grading import reviewing, validating
from evaluations.services.people.accounts import set_role
from tests.support.people import member, signed_in, with_token
from tests.support.shop import RIGHT, WRONG, diff, hand_in, work_off

FLAGGED = RIGHT + diff("setup.cfg", "[metadata]\n", None)


@pytest.fixture
def task(shop_tasks):
    return shop_tasks["agent"]


@pytest.fixture
def evaluator(task):
    return member(task.benchmark, Role.EVALUATOR)


@pytest.fixture
def maintainer(task):
    return member(task.benchmark, Role.MAINTAINER)


def act(user, submission, action, **fields):
    address = reverse("review", args=[submission.pk])
    response = signed_in(user).post(address, {"action": action, "reason": "Because", **fields}, follow=True)
    submission.refresh_from_db()
    return response


def score(task):
    return board_of(task.benchmark, task.task_type).rows[0].score


def waiting(task):
    return list(reviewing.review_queue(task.benchmark))


def test_after_its_verdict_an_own_submission_counts_until_a_maintainer_agrees(task, evaluator, maintainer):
    first = hand_in(task, RIGHT, user=evaluator)
    act(maintainer, first, "override", verdict="unresolved")
    assert "it keeps counting" in act(evaluator, first, "withdraw").text
    again = hand_in(task, RIGHT, user=evaluator, cost_usd=2)
    assert (again.attempt, again.counted, score(task), waiting(task)) == (2, False, 0, [first])
    assert "asked already" in act(evaluator, first, "withdraw").text
    assert act(evaluator, first, "decline").status_code == 403

    act(maintainer, first, "decline")
    assert (first.counted, first.withdrawal_asked, waiting(task)) == (True, False, [])

    act(evaluator, first, "withdraw")
    act(maintainer, first, "withdraw")
    assert (first.withdrawn, score(task), waiting(task)) == (True, 1, [])
    actions = ["override", "ask_withdrawal", "decline_withdrawal", "ask_withdrawal", "withdraw"]
    assert [entry.action for entry in first.history.all()] == actions


def test_a_regrade_is_no_chance_to_take_a_failure_back(task, evaluator, maintainer):
    failed = hand_in(task, WRONG, user=evaluator)
    reviewing.rerun(failed, maintainer)
    act(evaluator, failed, "withdraw")
    assert (failed.verdict, failed.withdrawn, failed.counted) == ("", False, True)


def test_before_a_verdict_it_goes_at_once_and_the_same_patch_is_a_new_attempt(task, evaluator):
    for cost in (1, 2):
        early = hand_in(task, RIGHT, user=evaluator, cost_usd=cost, graded=False)
        act(evaluator, early, "withdraw")
        assert (early.withdrawn, early.run.status) == (True, Run.Status.CANCELLED)
    last = hand_in(task, RIGHT, user=evaluator, cost_usd=3)
    assert (last.attempt, last.cost_usd, last.counted, score(task)) == (3, 3, True, 1)
    assert hand_in(task, RIGHT, user=evaluator) == last


def test_removing_an_override_brings_back_only_what_was_in_doubt(task, evaluator, maintainer):
    flagged, questioned, plain = (hand_in(task, patch, user=evaluator) for patch in (FLAGGED, WRONG, b""))
    act(evaluator, questioned, "flag")
    for each in (flagged, questioned, plain):
        reviewing.override(each, maintainer, "unresolved", "Looked at it")
    assert waiting(task) == []
    for each in (flagged, questioned, plain):
        reviewing.restore(each, maintainer, "My mistake")
    assert waiting(task) == [flagged, questioned]


def test_an_override_outlives_a_regrade_and_is_looked_at_again_if_the_machine_changes_its_mind(
    task, maintainer
):
    submission = hand_in(task, RIGHT)
    reviewing.override(submission, maintainer, "empty", "Copied")
    validating.request_validation(task, again=True)
    work_off()
    assert waiting(task) == []

    submission.runs.update(verdict="unresolved")
    reviewing.rerun(submission, maintainer)
    work_off()
    assert [(each.verdict, each.run.verdict) for each in waiting(task)] == [("empty", "resolved")]


def test_time_cost_and_notes_are_corrected_in_place_and_in_the_history(task, evaluator, maintainer):
    submission = hand_in(task, b"", user=evaluator, seconds=100, cost_usd=12.5, notes="old", graded=False)
    address, client = reverse("correct_submission", args=[submission.pk]), signed_in(evaluator)
    assert 'value="1.67"' in client.get(address).text
    shown = {"minutes": "1.67", "cost_usd": "12.5", "notes": "old"}
    form = shown | {f"initial-{name}": value for name, value in shown.items()}

    refused = client.post(address, form | {"cost_usd": "-1", "notes": "typed with care"})
    assert (refused.status_code, "typed with care" in refused.text) == (400, True)

    reviewing.correct(submission, maintainer, notes="a colleague's, meanwhile")
    page = client.post(address, form | {"cost_usd": "1.25", "reason": "A slipped point."}, follow=True)
    assert "The cost was $12.5, and is now $1.25. A slipped point." in page.text
    submission.refresh_from_db()
    assert (submission.seconds, submission.cost_usd, submission.notes) == (
        100,
        1.25,
        "a colleague's, meanwhile",
    )
    work_off()
    assert board_of(task.benchmark, "agent").rows[0].cost_usd.value == 1.25

    def patch(user, **fields):
        return with_token(user).patch(f"/api/submissions/{submission.pk}", fields, "application/json")

    assert patch(member(task.benchmark, Role.EVALUATOR, "colleague"), seconds=1).status_code == 403
    answer = patch(evaluator, seconds=None).json()
    assert (answer["seconds"], answer["cost_usd"], Submission.objects.count()) == (None, 1.25, 1)
    set_role(task.benchmark, evaluator, Role.VIEWER)
    assert client.post(address, form).status_code == 403
