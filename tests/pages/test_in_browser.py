"""The pages as people use them."""

import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from evaluations.models import Role, Run, Submission
from evaluations.services.evaluating import workspaces
from evaluations.services.grading.reviewing import flag
from evaluations.services.queueing import queue
from evaluations.services.storage.assets import save_bytes
from tests.support.people import member
from tests.support.shop import BASE, HIDDEN, RIGHT, WRONG, diff, hand_in
from webapp.presenters.logs import WINDOW_LINES
from workers.claims import Claim

pytestmark = pytest.mark.browser

MARKUP = "<u id=injected>x"
TYPES = ("agent", "edit", "autocomplete")


def as_file(content):
    return {"name": "answer.patch", "mimeType": "text/x-diff", "buffer": content}


@pytest.fixture
def containers(monkeypatch, docker_image):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", docker_image)
    monkeypatch.setenv("GOLDRUN_RESULT_CACHE", "off")


@pytest.mark.docker
def test_uploads_are_graded_in_containers_and_reach_the_leaderboards(containers, worker, shop, open_page):
    tasks = shop.load()
    user = member(tasks[0].benchmark, Role.MAINTAINER)
    user.set_password("a long password")
    user.save()
    page = open_page()
    page.goto("/")
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill("a long password")
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="shop", exact=True).click()

    for task in tasks:
        for tool, verdict in (("Right", "Resolved"), ("Wrong", "Unresolved")):
            page.goto(f"/b/shop/?task_type={task.task_type}")
            page.get_by_role("link", name="Discounts are ignored").click()
            page.get_by_role("link", name="Upload a patch").click()
            page.get_by_label("Tool").fill(tool)
            if tool == "Right":
                page.get_by_label("Drop a patch").set_input_files(as_file(RIGHT))
            else:
                page.get_by_label("Or paste it").fill(WRONG.decode())
            page.get_by_role("button", name="Grade it").click()

            expect(page.get_by_label("Verdict").locator(".badge").first).to_have_text(verdict)
            target = page.get_by_role("row").filter(has_text="test_discount").locator(".badge")
            expect(target).to_have_text(["Passed" if tool == "Right" else "Failed", "Passed", "Failed"])

    assert [run.sandbox for run in Run.objects.filter(kind="grade")] == ["docker"] * 6
    for task_type in TYPES:
        page.goto(reverse("leaderboard", args=["shop", task_type]))
        rows = page.locator("table.board tbody tr")
        expect(rows).to_have_text([re.compile(r"1\s+Right.*1/1", re.S), re.compile(r"2\s+Wrong.*0/1", re.S)])


def test_a_refused_file_stays_and_can_be_corrected_or_recorded(page, shop_tasks):
    broken = RIGHT.replace(b"sum(prices)", b"sum(costs)")
    for tool in ("Corrected", "Recorded"):
        page.goto(reverse("upload", args=[shop_tasks["agent"].pk]))
        page.get_by_label("Tool").fill(tool)
        dropped = page.evaluate_handle(
            "text => { const d = new DataTransfer(); d.items.add(new File([text], 'a.patch')); return d; }",
            broken.decode(),
        )
        page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
        expect(page.get_by_role("alert")).to_contain_text("shop/prices.py")
        expect(page.get_by_label("Or paste it")).to_have_value(broken.decode())
        if tool == "Corrected":
            page.get_by_label("Or paste it").fill(RIGHT.decode())
            expect(page.get_by_label("It applies")).to_contain_text("1 file +1")
        page.get_by_role("button", name="Grade it" if tool == "Corrected" else "Record it").click()
        page.wait_for_url("**/submissions/*/")

    assert [bool(each.solution_tree) for each in Submission.objects.order_by("pk")] == [True, False]


def test_steps_and_lines_arrive_while_a_run_goes_on(page, shop_tasks):
    run = queue.enqueue(shop_tasks["agent"].benchmark, "upload")
    page.set_viewport_size({"width": 1280, "height": 1100})
    page.goto(f"{run.get_absolute_url()}?tab=logs")
    claim = Claim(queue.claim(run.pk, "tests"))
    with claim.open("Read") as log:
        log.write(b"".join(b"row %d\n" % number for number in range(100)) + b"half")
        log.flush()
        expect(page.get_by_text("half", exact=True)).to_be_in_viewport()
        page.get_by_text("row 99").evaluate("line => (line.dataset.kept = 'yes')")
        log.write(b" and whole\n" + b"more\n" * (WINDOW_LINES + 50) + b"the end\n")
        log.exit_code = 3
    claim.finish(reason="All done.")

    expect(page.get_by_label("Verdict")).to_contain_text("All done.")
    expect(page.locator("summary").filter(has_text="Read")).to_contain_text("Exit code 3")
    expect(page.get_by_text("the end", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("half")).to_have_text("half and whole")
    expect(page.get_by_text("row 99")).to_have_attribute("data-kept", "yes")


def test_a_large_diff_and_a_large_log_load_on_demand(page, shop_tasks):
    patch = b"".join(diff(f"shop/part{number:04}.py", f"value = {number}\n") for number in range(1000))
    submission = hand_in(shop_tasks["agent"], patch, graded=False)
    Run.objects.filter(pk=submission.run_id).update(status="queued")
    claim = Claim(queue.claim(submission.run_id, "tests"))
    with claim.open("Test") as log:
        log.write(b"".join(b"case %06d %s\n" % (number, b"." * 87) for number in range(200_000)))
    claim.finish(verdict="unresolved")

    page.set_viewport_size({"width": 1280, "height": 1100})
    response = page.goto(f"{submission.get_absolute_url()}?tab=diff")
    assert len(response.body()) < 600_000
    assert page.locator("#submitted .diff-rows").count() < 10
    page.get_by_placeholder("Filter files").fill("part0987")
    page.get_by_text("shop/part0987.py").click()
    file = page.locator("#submitted-987")
    expect(file).to_contain_text("value = 987")
    file.get_by_label("Viewed").check()
    page.get_by_role("link", name="Split").click()
    expect(page.locator("#submitted .diff-head")).to_contain_text("1 viewed")
    page.goto(f"{submission.get_absolute_url()}?tab=diff#submitted-500-1")
    expect(page.locator("#submitted-500 .split")).to_be_in_viewport()

    page.get_by_role("link", name="Logs").click()
    expect(page.get_by_text("case 199999")).to_be_in_viewport()
    assert page.locator(".line").count() <= WINDOW_LINES
    page.get_by_role("button", name="Show earlier lines").click()
    expect(page.get_by_text("case 199500")).to_be_attached()
    page.get_by_label("Search the logs").fill("CASE 123456")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="123457").click()
    expect(page.locator(".chosen")).to_contain_text("case 123456")
    expect(page.locator(".chosen")).to_be_in_viewport()


def test_markup_shows_as_text_and_axe_finds_nothing_serious(
    page, admin_user, shop, local_sandbox, serious_faults
):
    hidden = BASE["tests/test_prices.py"] + HIDDEN + "\n\n"
    hidden += f"Totals.__qualname__ = '<u>'\nprint({MARKUP!r})\n"
    prompt = f"Title {MARKUP}\n\nBody {MARKUP}\n\n```\n{MARKUP}\n```"
    (task,) = shop.load(shop.record(prompt=prompt, test_patch=diff("tests/test_prices.py", hidden)))
    details = {"notes": MARKUP, "transcript": save_bytes(MARKUP.encode())}
    submission = hand_in(
        task, WRONG + diff(f"{MARKUP}.py", f"# {MARKUP}\n"), tool=f"Tool {MARKUP}", **details
    )
    flag(submission, admin_user, f"Reason {MARKUP}")

    at, step = submission.get_absolute_url(), submission.run.steps.last()
    expected = {
        "/b/shop/": f"Title {MARKUP}",
        "/b/shop/submissions/": f"Tool {MARKUP}",
        "/b/shop/review/": f"Reason {MARKUP}",
        reverse("leaderboard", args=["shop", "agent"]): f"Tool {MARKUP}",
        task.get_absolute_url(): f"Body {MARKUP}",
        reverse("upload", args=[task.pk]): f"Title {MARKUP}",
        at: "test_prices.<u>.test_discount",
        f"{at}?tab=diff&beside=gold": f"{MARKUP}.py",
        f"{at}?tab=diff&layout=split": f"# {MARKUP}",
        f"{at}?tab=logs&step={step.pk}": MARKUP,
        f"{at}?tab=logs&q=<u": MARKUP,
        f"{at}?tab=logs&compare=gold": "<u>.test_discount",
        f"{at}?tab=details": "SHA-256",
        f"{at}?tab=review": f"Reason {MARKUP}",
        f"/b/shop/evaluate/?tool={submission.tool_id}": f"Tool {MARKUP}",
        workspaces.take(task, submission.tool, admin_user).get_absolute_url(): f"Body {MARKUP}",
        "/": "Benchmarks",
    }
    faults = []
    for address, text in expected.items():
        page.set_viewport_size({"width": 1280, "height": 900})
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text(text)
        assert page.locator("u").count() == 0, address
        faults += serious_faults(page)
        page.set_viewport_size({"width": 360, "height": 700})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert faults == []

    page.evaluate("document.querySelector('main').append(document.createElement('input'))")
    assert len(serious_faults(page)) == 1, "axe has to notice a field with no label"
