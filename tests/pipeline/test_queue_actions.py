import re

import pytest

from evaluations.models import Run, Submission
from evaluations.services.grading import reviewing
from evaluations.services.queueing import queue
from tests.support.shop import RIGHT, WRONG, hand_in


def said(response):
    return list(map(str, response.context["messages"]))


def hidden_fields(page):
    return dict(re.findall(r'<input type="hidden" name="(\w+)" value="([^"]*)"', page.text))


def open_runs():
    return Run.objects.filter(status__in=Run.OPEN)


@pytest.fixture
def ready(shop_tasks):
    """A validated task."""
    hand_in(shop_tasks["agent"], RIGHT, "First")
    return shop_tasks["agent"]


def test_cancel_all_leaves_alone_what_came_after_its_question(admin_client, ready):
    for tool in "AB":
        hand_in(ready, WRONG, tool, graded=False)
    page = admin_client.get("/queue/").text
    assert "Cancel all 2 runs?" in page
    later = hand_in(ready, WRONG, "C", graded=False)
    named = re.search(r'name="all" value="(\d+)"', page)[1]
    assert said(admin_client.post("/queue/", {"all": named}, follow=True)) == ["Cancelled 2 runs."]
    assert list(open_runs()) == [later.run]


def test_filters_narrow_the_list_and_what_all_means(admin_client, ready, admin_user):
    a, b, c = (hand_in(ready, WRONG, tool, graded=False) for tool in "ABC")
    reviewing.withdraw(c, admin_user, "The wrong file.")

    def listed(query):
        return [run for run, _ in admin_client.get(f"/queue/?{query}").context["rows"]]

    assert listed("benchmark=shop&kind=grade") == [a.run, b.run]
    assert listed("benchmark=other") == listed("kind=mine") == listed("tool=x") == listed("show=failed") == []
    admin_client.post(f"/queue/?tool={a.tool_id}", {"all": ""})
    assert listed("") == [b.run]


@pytest.mark.parametrize("from_queue", [True, False])
def test_cancelling_a_gold_run_first_names_who_waits_for_it(admin_client, shop_tasks, from_queue):
    hand_in(shop_tasks["agent"], RIGHT, "Waiting tool", graded=False)
    gold = Run.objects.filter(role="gold").first()
    address = "/queue/" if from_queue else f"/runs/{gold.pk}/cancel/"
    question = admin_client.post(address, {"run": gold.pk})
    assert "shop-1 (agent) by Waiting tool" in question.text
    assert open_runs().count() == 5

    hand_in(shop_tasks["agent"], RIGHT, "Later tool", graded=False)
    question = admin_client.post(address, hidden_fields(question))
    assert "Later tool" in question.text
    assert admin_client.post(address, hidden_fields(question)).status_code == 302
    assert set(Submission.objects.values_list("verdict", flat=True)) == {"error"}


def test_a_retried_batch_takes_turns_with_new_work(admin_client, ready):
    for tool in "ABCD":
        hand_in(ready, WRONG, tool, graded=False)
    admin_client.post("/queue/", {"all": ""})
    assert said(admin_client.post("/queue/?show=failed", {"all": ""}, follow=True))[-1] == "Retrying 4 runs."
    hand_in(ready, WRONG, "New", graded=False)
    order = [run.submission.tool.name for run in queue.claimable("runs")]
    assert order == ["A", "New", "B", "C", "D"]


@pytest.mark.browser
def test_the_page_follows_the_queue_and_keeps_what_was_chosen(page, shop, local_sandbox):
    from playwright.sync_api import expect

    [task] = shop.load(shop.record())
    hand_in(task, RIGHT, graded=False)
    page.goto("/queue/")
    page.get_by_label("Choose every run on this page").check()
    later = hand_in(task, WRONG, "Later", graded=False)
    expect(page.get_by_label(f"Choose run {later.run_id}")).not_to_be_checked(timeout=20_000)
    expect(page.locator("[name=run]:checked")).to_have_count(5)
    page.get_by_role("button", name="Cancel the chosen").click()
    expect(page.get_by_role("link", name="shop-1 (agent) by Later")).to_be_visible()
    page.get_by_role("button", name="Cancel anyway").click()
    expect(page.get_by_text("Cancelled 5 runs.")).to_be_visible()
