"""Who sees gold, and what reviewers can do."""

import html
import re

import pytest
from django.test import Client
from django.urls import reverse

from evaluations.models import Role, Submission
from evaluations.models.reviews import HistoryEntry
from evaluations.sample import iterative
from evaluations.services.boards import leaderboards
from evaluations.services.grading import reviewing
from evaluations.services.people import visibility
from evaluations.services.people.roles import set_public
from evaluations.services.people.tools import tool_named
from evaluations.services.tasks.importing import import_records
from tests.support.people import member, signed_in
from tests.support.shop import RIGHT, WRONG, diff, hand_in, work_off

# A word of the gold patch, and the name of the hidden test.
SECRETS = (".2f", "test_discount")


@pytest.fixture
def task(shop_tasks):
    return shop_tasks["agent"]


@pytest.fixture
def evaluator(task):
    return member(task.benchmark, Role.EVALUATOR)


def act(client, submission, action, reason="Because", **fields):
    address = reverse("review", args=[submission.pk])
    response = client.post(address, {"action": action, "reason": reason, **fields}, follow=True)
    submission.refresh_from_db()
    return response


def score(task):
    return leaderboards.board_of(task.benchmark, task.task_type).rows[0].score


def secrets_seen(client, submission):
    """Which of SECRETS show anywhere on the pages of a submission, its task and its gold run."""
    submission.task.refresh_from_db()
    runs = [submission.run, submission.task.validation.gold_run]
    tabs = [
        "tests",
        "diff&beside=gold",
        "logs&q=test",
        "logs&compare=gold",
        "logs&test=x",
        "details",
        "review",
    ]
    addresses = [
        *(f"{submission.task.get_absolute_url()}?tab={tab}" for tab in ("gold", "validation", "submissions")),
        *(f"{run.get_absolute_url()}?tab={tab}" for run in runs for tab in tabs),
        *(reverse("log_file", args=[run.pk]) for run in runs),
        *(reverse("run_status", args=[run.pk]) + "?stay&after=0" for run in runs),
        *(
            reverse(name, args=[run.pk, run.steps.last().pk])
            for run in runs
            for name in ("log_lines", "log_comparison")
        ),
    ]
    text = "".join(client.get(address).getvalue().decode() for address in addresses)
    return {secret for secret in SECRETS if secret in re.sub(r"</?span[^>]*>", "", text)}


def test_gold_opens_to_an_evaluator_after_handing_in_and_asking(task, evaluator, admin_client):
    client, opening = signed_in(evaluator), reverse("open_gold", args=[task.pk])
    others = hand_in(task, WRONG, tool="Tool B")
    assert client.post(opening).status_code == 403

    own = hand_in(task, WRONG, user=evaluator)
    assert "Unresolved" in client.get(own.get_absolute_url()).text
    assert client.get(opening).status_code == 405
    assert secrets_seen(client, others) == set()

    client.post(opening)
    assert secrets_seen(client, others) == set(SECRETS)
    assert secrets_seen(admin_client, others) == set(SECRETS)


def test_viewers_and_strangers_see_verdicts_and_no_gold(task):
    submission = hand_in(task, WRONG)
    set_public(task.benchmark, True)
    for client in (signed_in(member(task.benchmark, Role.VIEWER)), Client()):
        assert "1 of 1 target test" in client.get(submission.get_absolute_url()).text
        assert secrets_seen(client, submission) == set()


def test_a_diff_that_loads_on_demand_opens_only_for_its_reader(task, evaluator, admin_client):
    page = admin_client.get(task.get_absolute_url(), {"tab": "gold"}).text
    address = html.unescape(re.search(r'data-url="([^"]+)"', page)[1])
    assert b".2f" in admin_client.get(address).content
    assert admin_client.get(f"{address}&file=1").context["change"].path == "shop/prices.py"
    assert admin_client.get(f"{address}&file=2").status_code == 404
    assert signed_in(evaluator).get(address).status_code == 404


def test_the_click_warns_of_waiting_tools_and_marks_later_submissions(shop, shop_tasks, task, evaluator):
    (elsewhere,) = shop.load(shop.record(key="shop-2", task_num=2))
    hand_in(elsewhere, RIGHT, tool="Tool B", graded=False)
    first = hand_in(task, WRONG, user=evaluator, graded=False)
    client = signed_in(evaluator)
    assert "Still waiting on this issue: Tool B." in client.get(task.get_absolute_url(), {"tab": "gold"}).text

    client.post(reverse("open_gold", args=[task.pk]), {"next": "https://example.com/"}, follow=True)

    first.refresh_from_db()
    assert not first.saw_gold
    assert not visibility.may_see_gold(evaluator, shop_tasks["edit"])
    assert hand_in(shop_tasks["edit"], RIGHT, user=evaluator, graded=False).saw_gold
    assert not hand_in(elsewhere, RIGHT, user=evaluator, graded=False).saw_gold


def test_an_override_moves_the_board_outlives_a_rerun_and_can_be_removed(task, admin_client):
    submission = hand_in(task, WRONG)
    assert "Give a reason" in act(admin_client, submission, "override", " ", verdict="resolved").text
    assert "Typed with care" in act(admin_client, submission, "override", "Typed with care").text
    assert score(task) == 0

    page = act(admin_client, submission, "override", "The test is too strict", verdict="resolved").text
    assert score(task) == 1
    assert "The machine's verdict" in page and "1 of 1 target test" in page

    admin_client.post(reverse("rerun", args=[submission.pk]))
    work_off()
    assert score(task) == 1

    act(admin_client, submission, "restore")
    assert score(task) == 0
    assert list(submission.history.values_list("action", "username", "verdict_before", "verdict_after")) == [
        ("override", "admin", "unresolved", "resolved"),
        ("rerun", "admin", "resolved", ""),
        ("restore", "admin", "resolved", "unresolved"),
    ]
    assert [run.cached_from for run in submission.runs.all()] == [None, None]


def test_withdrawing_lets_the_next_attempt_count_and_leaves_a_trace(task, evaluator):
    first, second = (hand_in(task, patch, user=evaluator) for patch in (WRONG, RIGHT))
    colleague = signed_in(member(task.benchmark, Role.EVALUATOR, "colleague"))
    pages = [colleague.get(each.get_absolute_url()).text for each in (first, second)]
    assert ["Only a tool's first attempt counts" in page for page in pages] == [False, True]
    assert act(colleague, first, "withdraw").status_code == 403
    assert act(signed_in(evaluator), first, "override", verdict="resolved").status_code == 403
    assert signed_in(evaluator).post(reverse("rerun", args=[first.pk])).status_code == 403
    assert score(task) == 0

    assert "Wrong folder" in act(signed_in(evaluator), first, "withdraw", "Wrong folder").text
    assert (first.counted, score(task)) == (True, 0)
    act(signed_in(member(task.benchmark, Role.MAINTAINER)), first, "withdraw")
    second.refresh_from_db()
    assert (first.counted, second.counted, score(task)) == (False, True, 1)


def test_an_evaluator_cancels_and_repeats_an_own_run(task, evaluator):
    submission = hand_in(task, RIGHT, user=evaluator, graded=False)
    cancel = reverse("cancel", args=[submission.run_id])
    assert signed_in(member(task.benchmark, Role.EVALUATOR, "colleague")).post(cancel).status_code == 403

    client = signed_in(evaluator)
    assert "Cancelled" in client.post(cancel, follow=True).text
    assert "already ended" in client.post(cancel, follow=True).text
    client.post(reverse("rerun", args=[submission.pk]))
    work_off()
    submission.refresh_from_db()
    assert submission.verdict == "resolved"
    assert [entry.action for entry in submission.history.all()] == ["cancel", "rerun"]


def test_the_history_cannot_be_edited_and_outlives_the_account(task, evaluator):
    reviewing.flag(hand_in(task, RIGHT, graded=False), evaluator, "Too close to gold")
    entry, entries = HistoryEntry.objects.get(), HistoryEntry.objects.all()
    for change in (entry.save, entry.delete, entries.delete, lambda: task.history.update(reason="")):
        with pytest.raises(TypeError, match="cannot be changed"):
            change()
    evaluator.delete()
    assert str(entries.get()) == "evaluator asked for a review"


def test_a_flagged_submission_waits_until_it_is_confirmed(shop_tasks, admin_client):
    task = shop_tasks["edit"]
    submission = hand_in(task, RIGHT + diff("shop/extra.py", "x = 1\n"))
    queue = reverse("review_queue", args=["shop"])
    assert "shop/extra.py" in admin_client.get(queue).text

    act(admin_client, submission, "confirm", "")
    admin_client.post(reverse("rerun", args=[submission.pk]))
    work_off()
    assert "Nothing waits for review" in admin_client.get(queue).text
    assert "confirmed the verdict" in admin_client.get(queue, {"tab": "history"}).text


def test_manual_review_opens_an_unreadable_task_and_marks_its_verdicts(shop, local_sandbox, admin_client):
    config = '[[repos.shop.overrides]]\nwhen = { task = "*" }\ntest = "tail -n 2 shop/prices.py"\n'
    (task,) = shop.load(shop.record(), config=config)
    submission = hand_in(task, RIGHT)
    task.refresh_from_db()
    assert task.state == "quarantined"

    admin_client.post(reverse("manual_review", args=[task.pk]), {"manual": "on", "reason": "Own runner"})
    work_off()
    assert list(reviewing.review_queue(task.benchmark)) == [submission]
    assert "no verdict to confirm" in act(admin_client, submission, "confirm").text

    page = act(admin_client, submission, "override", "The logs agree", verdict="resolved").text
    assert ">Manual review</span>" in page
    assert score(task) == 1
    assert not reviewing.review_queue(task.benchmark).exists()


def test_a_chain_shows_no_verdict_until_its_last_task_is_handed_in(db, local_sandbox):
    tasks = import_records("chain", iterative.tasks())
    evaluator = member(tasks[0].benchmark, Role.EVALUATOR)
    client, tool = signed_in(evaluator), tool_named("Tool A")
    assert f"Hand in {tasks[0].key} first" in client.get(tasks[1].get_absolute_url()).text

    def open_ones():
        everything = Submission.objects.order_by("pk")
        found = list(visibility.without_sealed(everything, Role.EVALUATOR))
        assert found == [each for each in everything if not visibility.is_sealed(evaluator, each)]
        return found

    first = hand_in(tasks[0], diff("a.py", "a\n"), user=evaluator, graded=False)
    Submission.objects.update(verdict="unresolved")
    first.runs.update(status="finished", verdict="unresolved", reason="1 of 3 tests passed.")
    for address in (first.get_absolute_url(), reverse("submissions", args=["chain"])):
        page = client.get(address).text
        assert "1 of 3" not in page and "Unresolved</span>" not in page
    assert open_ones() == []

    for later in tasks[1:]:
        hand_in(later, b"", tool=tool.name, user=evaluator, graded=False)
    assert len(open_ones()) == len(tasks)
    assert "1 of 3" in client.get(first.get_absolute_url()).text
