"""Nothing typed is lost, no reload repeats an act, and pages suit a phone and a person."""

import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from evaluations.models import Benchmark, Task
from evaluations.models.accounts import ApiToken
from evaluations.services.tasks import mining
from tests.support.evaluators import answer, type_in
from tests.support.results import add_results, add_tasks
from tests.support.shop import RIGHT, diff, git, hand_in, work_off

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("transactional_db")]

PHONE = {"width": 360, "height": 700}
LONG_NAME = "some-organisation/an-assistant-with-a-very-long-name_2025_preview_with_extended_thinking_on"


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_a_reload_repeats_nothing_and_a_refusal_forgets_nothing(page, shop_tasks):
    submission = hand_in(shop_tasks["agent"], RIGHT, graded=False)
    Task.objects.update(state=Task.State.READY)
    benchmark = Benchmark.objects.get()
    page.on("dialog", lambda dialog: dialog.accept())
    for address, field, button, made in [
        ("/account/", "#id_name", "Create a token", ApiToken.objects),
        ("/b/shop/members/", "#id_note", "Create a link", benchmark.invitations),
    ]:
        page.goto(address)
        page.locator(field).fill("laptop")
        press(page, button)
        secret = page.locator(".command code").first.text_content()
        assert not any(secret in str(each.get_decoded()) for each in Session.objects.all())
        page.reload()
        assert made.count() == 1 and secret not in page.content()

    page.goto(f"{submission.get_absolute_url()}review/")
    assert page.url.endswith(submission.get_absolute_url())
    page.goto(f"{submission.get_absolute_url()}?tab=review")
    page.locator("#verdict").select_option("timed_out")
    page.locator("#reason").fill("  ")
    press(page, "Give the verdict")
    expect(page.locator(".notice.error")).to_be_visible()
    expect(page.locator("#verdict")).to_have_value("timed_out")
    page.locator("#reason").fill("Too slow.")
    press(page, "Cancel")
    page.goto(f"{submission.get_absolute_url()}?tab=review")
    expect(page.locator("#reason")).to_have_value("Too slow.")

    for address, field, text, button in [
        ("/b/shop/leaderboards/", "#release-name", "spring / 1?", "Freeze this view"),
        ("/b/shop/evaluate/", "#id_size", "40", "Draw a pilot"),
    ]:
        page.goto(address)
        page.locator(field).fill(text)
        press(page, button)
        expect(page.locator(".notice.error")).to_be_visible()
        expect(page.locator(field)).to_have_value(text)

    mining.set_up(benchmark, "ours", "https://example.invalid/ours.git", user=None, limit=7, every_hours=24)
    page.goto("/b/shop/mine/")
    press(page, "Find candidates")
    assert list(benchmark.mined_repositories.values_list("limit", "every_hours")) == [(7, 24)]


def test_the_upload_pages_line_takes_committed_work_and_a_link_opens_a_far_line(
    open_page, admin_user, shop, shop_tasks, tmp_path
):
    page = open_page(admin_user, viewport=PHONE)
    git(tmp_path, "clone", "-q", str(shop.folder), "own")
    answer(tmp_path / "own")
    (tmp_path / "own/long.txt").write_text("".join(f"line {n}\n" for n in range(1, 3301)))
    git(tmp_path / "own", "add", "-A")
    git(tmp_path / "own", "commit", "-qm", "Work")
    page.goto(f"/tasks/{shop_tasks['agent'].pk}/upload/")
    page.get_by_text("Make the patch with git").click()
    type_in(tmp_path / "own", page.locator("[data-line=patch] code").text_content())
    page.locator("#id_tool").fill("Tool A")
    page.locator("#id_file").set_input_files(next(tmp_path.glob("*.patch")))
    press(page, "Grade it")

    page.goto(page.url.partition("?")[0] + "?tab=diff")
    far = page.locator(".diff-file", has_text="long.txt").first.get_attribute("id") + "-3200"
    address = f"{page.url}#{far}"
    page.goto("/")
    page.goto(address)
    expect(page.locator(f"#{far}:target")).to_be_in_viewport()


def test_a_phone_shows_every_menu_label_and_action(open_page, admin_user):
    names = ["freeCodeCamp", "torchtune", "wagtail", "junit5", "a-repository-with-a-long-name"]
    tasks = add_tasks("duel", [{"repo": name} for name in names])
    for task_type in ("edit", "autocomplete"):
        add_results(add_tasks("duel", 1, task_type), "Short", "1")
    add_results(tasks, LONG_NAME, "1n0t1")
    add_results(tasks, "Short", "00b11")
    page = open_page(admin_user, viewport=PHONE)

    def off_screen(selector):
        boxes = [each.bounding_box() for each in page.locator(selector).all()]
        assert boxes
        return [box for box in boxes if box["x"] < 0 or box["x"] + box["width"] > PHONE["width"]]

    page.goto("/tools/")
    assert off_screen("td a") == []
    page.goto("/b/duel/leaderboards/agent/compare/")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.goto("/b/duel/leaderboards/agent/charts/")
    expect(page.locator("#chart-repo .xaxislayer-above .xtick text")).to_have_count(len(names))
    expect(page.locator("#chart-repo .angularaxistick text")).to_have_count(len(names))
    for menu in page.locator("details.menu > summary").all():
        menu.click()
        assert off_screen("details.menu[open] .menu-items") == [], menu.text_content()
        page.keyboard.press("Escape")
    assert off_screen("#chart-repo :is(.xtick, .angularaxistick) text") == []


def test_no_page_names_a_flag_or_an_internal_name(page, shop_tasks, tmp_path):
    submission = hand_in(shop_tasks["agent"], diff("absent.py", "b\n", "a\n"), graded=False)
    (tmp_path / "scores.csv").write_text("Task,Tool,Score\nshop - 1,Tool A,1\n")
    seen = []
    page.goto("/b/shop/import/")
    page.locator("[type=file]").set_input_files(tmp_path / "scores.csv")
    with page.expect_navigation():
        page.locator("button.primary").click()
    work_off()
    expect(page.get_by_text("does not say its task type")).to_be_visible()
    seen.append(page.locator("main").inner_text())
    page.goto(f"{submission.get_absolute_url()}?tab=review")
    page.locator("#reason").fill("No choice.")
    press(page, "Override")
    seen.append(page.locator("main").inner_text())
    assert "out of memory" in seen[-1]
    assert not re.search(r"--[a-z]|not_applied|timed_out", "".join(seen))
