"""The `page` fixture fails a test if any request leaves the site, or the console shows an error."""

import datetime
import zipfile

import pytest
from playwright.sync_api import expect

from evaluations.models import Tool
from evaluations.services.queueing import queue
from tests.support.results import add_results

pytestmark = pytest.mark.browser

BOARD = "/b/duel/leaderboards/agent/"
MARKUP = '<a href="/x">a</a><img src=x>'


def row(page, tool):
    return page.locator("table.board tr", has=page.get_by_role("link", name=tool, exact=True))


def choose(page, menu, *options):
    box = page.locator(".board-filters details", has=page.locator("summary", has_text=menu))
    box.locator("summary").click()
    for option in options:
        box.get_by_label(option).check()
    box.get_by_role("button", name="Apply").click()


def test_filters_live_in_the_address_and_lead_to_a_comparison(page, duel):
    add_results(duel, "Late", "------111111")
    Tool.objects.filter(name="Weak").update(cutoff=datetime.date(2025, 2, 28))
    page.goto(BOARD)
    expect(row(page, "Strong")).to_contain_text("10/12")
    expect(page.locator("#exposure")).to_contain_text("Weak")

    choose(page, "Repository", "api", "web")
    expect(page).to_have_url(page.url.partition("?")[0] + "?repo=api&repo=web")
    expect(row(page, "Strong")).to_contain_text("8/8")
    choose(page, "Coverage", "every shown tool attempted")
    expect(page.locator("#in-view")).to_contain_text("2 of 12 tasks")
    page.goto(BOARD + "?repo=api&repo=web")

    page.get_by_text("Task dates", exact=True).click()
    page.get_by_label("From", exact=True).fill("2025-03-01")
    page.get_by_label("From", exact=True).press("Enter")
    expect(row(page, "Weak")).to_contain_text("0/6")
    expect(page.locator("#exposure")).to_have_count(0)

    page.get_by_label("Compare Strong").check()
    page.get_by_label("Compare Weak").check()
    page.get_by_role("button", name="Compare two tools").click()
    expect(page.locator(".headline")).to_contain_text("Strong leads Weak by 100.0 points on 6 shared tasks")
    expect(page.locator(".stats")).to_contain_text("p = 0.031")
    page.get_by_label("Tool B").select_option("Late")
    expect(page.locator(".headline")).to_contain_text("score the same on 2 shared tasks")

    page.get_by_role("main").get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert '"Strong","Late",0,0' in download.value.path().read_text()


def test_charts_are_drawn_keep_names_as_text_and_lead_to_the_results(page, duel):
    add_results(duel, MARKUP, "1010-0101010")
    page.goto(BOARD + "charts/")
    expect(page.locator("#chart-time .scatterlayer .point")).to_have_count(2)
    expect(page.locator("#chart-scores .errorbar")).to_have_count(3)
    expect(page.locator("#chart-repo .barlayer .point")).to_have_count(9)
    expect(page.locator("#chart-repo .polarlayer .trace")).to_have_count(3)
    expect(page.locator("#chart-scores .ytick").nth(1)).to_contain_text('<a href="/x">')
    expect(page.locator(".figures a, main img")).to_have_count(0)
    marks = ["#chart-scores .point", "#chart-repo .barlayer .point path", "#chart-cost .point"]
    assert len({page.locator(mark).first.evaluate("mark => mark.style.fill") for mark in marks}) == 1

    page.locator("#chart-size summary").click()
    expect(page.locator("#chart-size tbody tr").first).to_contain_text("67%")
    page.locator("#chart-repo .barlayer .point").nth(1).click(force=True)
    expect(page.get_by_role("heading", level=1)).to_have_text("Strong")
    assert page.url.endswith("?repo=cli")
    expect(page.locator("tbody a.square")).to_have_count(4)


def test_a_board_follows_results_as_they_arrive(page, duel):
    queue.enqueue(duel[0].benchmark, "grade", {}, None)
    page.goto(BOARD)
    page.get_by_label("Compare Weak").check()
    add_results(duel, "Newcomer", "1" * 12)
    expect(row(page, "Newcomer")).to_contain_text("12/12")
    expect(page.locator("#chart-scores .errorbar")).to_have_count(3)
    expect(page.get_by_label("Compare Weak")).to_be_checked()


def test_the_static_site_works_from_a_folder(page, duel, chromium, tmp_path):
    page.goto("/b/duel/leaderboards/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the site").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    with chromium.new_context(offline=True) as context:
        offline, failed = context.new_page(), []
        offline.on("requestfailed", lambda request: failed.append(request.url))
        offline.goto((tmp_path / "index.html").as_uri())
        offline.get_by_role("link", name="83.3%").click()
        expect(offline.locator("#chart-time .scatterlayer .point")).to_have_count(2)
    assert failed == []


def test_the_apis_page_needs_no_other_site(page):
    page.goto("/api/docs")
    expect(page.get_by_text("Hand In", exact=True)).to_be_visible()
