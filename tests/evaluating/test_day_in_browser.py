import pytest
from playwright.sync_api import expect

from evaluations.models import Submission
from tests.support.evaluators import answer, evaluator, ready, type_in
from tests.support.shop import FIX, work_off

pytestmark = pytest.mark.browser


def test_three_task_types_from_clone_to_push_to_verdict_to_override(
    open_page, shop_tasks, admin_user, tmp_path
):
    benchmark = ready(shop_tasks)["agent"].benchmark
    page = open_page(evaluator(benchmark), permissions=["clipboard-read", "clipboard-write"])
    maintainer, folder = open_page(admin_user), tmp_path / "shop"

    def clipboard():
        return page.evaluate("navigator.clipboard.readText()")

    def run_line(name, where):
        page.locator(f"[data-line={name}] button").click()
        expect(page.locator(f"[data-line={name}] button")).to_have_text("Copied")
        type_in(where, clipboard())

    def expect_score(task_type, score):
        maintainer.goto(f"/b/shop/leaderboards/{task_type}/")
        expect(maintainer.get_by_role("row").filter(has_text="Cursor 1").first).to_contain_text(score)

    page.goto("/b/shop/evaluate/")
    page.get_by_role("link", name="Add a tool").click()
    page.get_by_label("Name").fill("Cursor 1")
    page.get_by_role("button", name="Add the tool").click()

    for task_type, solves in (("agent", True), ("edit", False), ("autocomplete", True)):
        if task_type != "agent":
            with page.expect_navigation():
                page.get_by_label("Task type").select_option(task_type)
        page.get_by_role("button", name="Next task").click()
        link = page.get_by_role("link", name="Cursor", exact=True).get_attribute("href")
        assert link.startswith("cursor://vscode.git/clone?url=http%3A%2F%2F")
        run_line(*(("clone", tmp_path) if task_type == "agent" else ("move-on", folder)))

        if task_type == "autocomplete":
            expect(page.locator(".gap")).to_contain_text("line 3")
            page.keyboard.press("c")
            expect(page.locator("[data-stop] button")).to_have_text("Copied")
            assert clipboard() == "amount -="
        else:
            page.get_by_role("button", name="Copy the prompt").click()
            expect(page.locator("[data-label='Copy the prompt']")).to_have_text("Copied")
            assert clipboard() == shop_tasks[task_type].version.prompt
        answer(folder, FIX if solves else "    amount -= 1\n")
        if task_type == "edit":
            (folder / "scratch.py").write_text("print(1)\n")
        run_line("push", folder)
        expect(page.locator(".draft")).to_contain_text("amount -=")
        if task_type == "edit":
            expect(page.locator(".draft")).to_contain_text("more than the task's file: scratch.py")
        assert not Submission.objects.filter(task__task_type=task_type).exists()

        page.keyboard.press("h")
        expect(page.get_by_role("heading", name="1 of 1 handed in")).to_be_visible()
        work_off()
        expect(page.locator(".plain-list .badge").first).to_have_text("Resolved" if solves else "Unresolved")
        expect_score(task_type, "1/1" if solves else "0/1")

        maintainer.goto(Submission.objects.get(task__task_type=task_type).get_absolute_url())
        maintainer.locator("nav.tabs").get_by_role("link", name="Review").click()
        maintainer.locator("#verdict").select_option("unresolved" if solves else "resolved")
        maintainer.locator("[name=reason]").fill("Read by eye.")
        maintainer.get_by_role("button", name="Override", exact=True).click()
        expect(maintainer.get_by_text("Overridden").first).to_be_visible()
        expect_score(task_type, "0/1" if solves else "1/1")
