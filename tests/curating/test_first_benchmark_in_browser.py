import pytest
from playwright.sync_api import expect

from evaluations.models import Task
from tests.support.shop import work_off

pytestmark = pytest.mark.browser

MENDED = "Shops that take coins need a way to round an amount to the nearest five cents, and there is none."
CODE = "\n\ndef cash_rounded(cents):\n    return (cents + 2) // 5 * 5\n"
TEST = """import unittest

from tally.money import cash_rounded


class Cash(unittest.TestCase):
    def test_rounds(self):
        self.assertEqual(cash_rounded(101), 100)
"""


def test_from_a_url_through_curation_to_a_graded_task(page, tally, stand_in, local_sandbox, serious_faults):
    money = (tally.folder / "tally/money.py").read_text()
    fix = tally.commit("update (#3)", {"tally/money.py": money + CODE, "tests/test_cash.py": TEST})
    tally.fix(2, "Splitting an amount into instalments loses the cents that are left over (#2)")
    tally.git("update-server-info")
    for path in (tally.folder / ".git").rglob("*"):
        if path.is_file():
            stand_in.on(f"/tally.git/{path.relative_to(tally.folder / '.git')}", path.read_bytes())
    guide, findings, press = page.locator("#first-steps"), page.locator("#findings"), page.keyboard.press

    page.goto("/new/")
    page.get_by_label("Name").fill("Ours")
    page.get_by_role("button", name="Create and mine a repository").click()
    expect(guide.locator("[aria-current]")).to_have_text("1. Add tasks")
    page.get_by_label("Repository", exact=True).fill(f"{stand_in.url}/tally.git")
    page.get_by_label("benchmark.toml").fill(tally.config)
    page.get_by_role("button", name="Find candidates").click()
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    work_off()
    guide.get_by_role("link", name="Curate the candidates").click()

    page.wait_for_load_state()
    with page.expect_navigation():
        press("n")
    page.wait_for_load_state()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Splitting an amount")
    press("r")
    page.keyboard.type("Too like another task.")
    with page.expect_navigation():
        press("Enter")
    expect(findings).to_contain_text("Thin prompt")
    assert serious_faults(page) == []

    press("e")
    page.get_by_label("Prompt").fill(MENDED)
    expect(findings).not_to_contain_text("Thin prompt")
    expect(findings).to_contain_text("Unstated name")
    expect(page.locator("[data-marks=tests] mark").first).to_contain_text("cash_rounded")
    expect(page.locator("[data-marks=gold] mark").first).to_contain_text("cash_rounded")
    press("Escape")
    with page.expect_navigation():
        press("i")
    expect(findings).to_contain_text("No open finding")
    with page.expect_navigation():
        press("Control+Enter")

    press("t")
    expect(page.locator("#probe")).to_contain_text("are being tried")
    work_off()
    expect(findings.locator(".patch-added").first).to_contain_text("return")
    press("d")
    page.keyboard.type("Nobody would write that.")
    press("Enter")
    expect(findings).to_contain_text("Open it again")
    with page.expect_navigation():
        press("k")
    task = Task.objects.get(task_type="agent")
    assert (task.key, task.state) == ("tally-3", "ready")
    assert task.version.prompt.startswith(MENDED) and "cash_rounded(cents)" in task.version.prompt

    guide.get_by_role("link", name="Evaluate a tool").click()
    page.get_by_role("link", name="Add a tool").click()
    page.get_by_label("Name").fill("Tool A")
    page.get_by_role("button", name="Add the tool").click()
    page.get_by_role("button", name="Next task").click()
    patch = tally.git("diff", f"{fix}^", fix, "--", "tally")
    page.get_by_text("Send a patch or a zip instead").click()
    page.locator("#work [type=file]").set_input_files(
        {"name": "a.patch", "mimeType": "text/plain", "buffer": patch}
    )
    page.get_by_role("button", name="Show as a draft").click()
    expect(page.locator(".draft")).to_contain_text("def cash_rounded")
    press("h")
    expect(page.get_by_role("heading", name="1 of 1 handed in")).to_be_visible()
    work_off()
    page.get_by_role("link", name="See the leaderboard").click()
    expect(page.get_by_role("row").filter(has_text="Tool A").first).to_contain_text("1/1")
