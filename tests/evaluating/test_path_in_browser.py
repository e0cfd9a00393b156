"""The turns that an evaluator's day takes off the main path."""

from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from evaluations.models import Submission, Task
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import pilots, workspaces
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import assets
from tests.evaluating.test_zips import zipped
from tests.support.chains import load_sample_chain
from tests.support.evaluators import answer, evaluator, type_in
from tests.support.functions import RIGHT, load_problems, problem
from tests.support.shop import hand_in, work_off

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("transactional_db", "local_sandbox")]

PHONE = {"width": 390, "height": 700}


def open_workspace(open_page, task, **options):
    Task.objects.update(state=Task.State.READY)
    user = evaluator(task.benchmark)
    page = open_page(user, **options)
    page.goto(workspaces.take(task, tool_named("Tool A"), user).get_absolute_url())
    return page


def line(page, name):
    return page.locator(f"[data-line={name}] code").text_content()


def send(page, name, content):
    page.locator("#id_file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})
    page.get_by_role("button", name="Show as a draft").click()


def hand_in_draft(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Hand in and move on").click()


def test_a_solution_from_a_chat_is_handed_in_with_all_that_was_typed(open_page):
    [task] = load_problems(problem())
    page = open_workspace(open_page, task, viewport=PHONE)
    Task.objects.update(state=Task.State.PENDING)
    address, old_lines = page.url, [line(page, name) for name in ("clone", "push")]
    page.get_by_label("Time in minutes").fill("2")
    page.reload()
    page.get_by_label("Notes").fill("Asked twice.")
    page.get_by_label("Transcript").set_input_files(
        {"name": "t", "mimeType": "text/plain", "buffer": b"chat"}
    )

    send(page, "work.zip", b"PK\x03\x04 cut short")
    expect(page.get_by_text("The zip is damaged")).to_be_in_viewport()
    assert page.url == address
    send(page, "solution.py", "def f(x):\r\n    return 'wrong'\r\n".encode("utf-16"))
    expect(page.locator(".draft")).to_contain_text("return 'wrong'")

    page.get_by_label("Or paste the solution").fill(
        f"Sure! Here it is:\n\n```python\n{RIGHT}```\nIt's short."
    )
    page.get_by_role("button", name="Revoke the clone URL").click()
    expect(page.get_by_text("The old clone URL no longer works")).to_be_visible()
    assert not {line(page, name) for name in ("clone", "push")} & set(old_lines)
    page.get_by_role("button", name="Show as a draft").click()
    expect(page.locator(".draft")).to_contain_text("Repaired: Took the program out of its code fence")

    hand_in_draft(page)
    work_off()
    done = Submission.objects.get()
    assert (done.verdict, done.seconds, done.notes, len(done.repairs)) == ("resolved", 120, "Asked twice.", 1)
    assert assets.read_bytes(done.transcript) == b"chat"


def test_a_chain_goes_on_in_one_folder(open_page, tmp_path):
    page = open_workspace(open_page, load_sample_chain()[0])
    page.get_by_text("Send a patch or a zip instead").click()
    send(page, "work.zip", zipped({"src/main.py": "first = 1\n"}).getvalue())
    expect(page.locator(".draft .path")).to_have_text("src/main.py")

    type_in(tmp_path, line(page, "clone") + " work")
    for number in (1, 2, 3):
        if number > 1:
            expect(page.get_by_text("Carry on in the folder of the checkpoint before")).to_be_visible()
            expect(page.locator("[data-line=move-on]")).to_be_hidden()
        (tmp_path / "work" / f"part{number}.py").write_text(f"print('checkpoint {number}')\n")
        if number == 2:
            type_in(tmp_path / "work", line(page, "patch"))
            assert next(tmp_path.glob("*.patch")).read_text().count("diff --git") == 1
        type_in(tmp_path / "work", line(page, "push"))
        expect(page.locator(".draft .path")).to_have_text(f"part{number}.py")
        hand_in_draft(page)
    assert Submission.objects.filter(counted=True).count() == 3


def test_a_folder_that_was_not_moved_on_is_noticed_and_its_workspace_stays_in_sight(
    open_page, shop, tmp_path
):
    tasks = shop.load(*(shop.record(key=f"shop-{n}", task_num=n) for n in (1, 2, 3)))
    page = open_workspace(open_page, tasks[0])
    type_in(tmp_path, line(page, "clone"))
    answer(tmp_path / "shop")
    type_in(tmp_path / "shop", line(page, "push"))
    hand_in_draft(page)

    (tmp_path / "shop" / "second.py").write_text("second = True\n")
    type_in(tmp_path / "shop", line(page, "push"))
    expect(page.locator(".draft")).to_contain_text("repeats what you handed in for shop-1")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Hand in and move on").click()
    assert "your last task" in asked.value.message

    benchmark = tasks[0].benchmark
    next(
        seed for seed in range(50) if pilots.draw_pilot(benchmark, "agent", 1, seed).task_ids == [tasks[0].pk]
    )
    Workspace.objects.update(expires_at=timezone.now() + timedelta(hours=1))
    page.goto("/b/shop/evaluate/")
    page.get_by_role("row", name="shop-2").get_by_role("button", name="Resume").click()
    expect(page.locator(".draft")).to_be_visible()
    assert Workspace.objects.get(state="open").expires_at > timezone.now() + timedelta(days=6)
    assert Submission.objects.count() == 1
    page.once("dialog", lambda dialog: dialog.accept())
    hand_in_draft(page)
    expect(page.get_by_role("heading", name="1 of 1 handed in")).to_be_visible()


def test_a_prompt_that_shows_the_fix_asks_first_and_marks_later_work(open_page, shop_tasks):
    agent = shop_tasks["agent"]
    curious, careful, ahead = (evaluator(agent.benchmark, name) for name in ("curious", "careful", "ahead"))
    page = open_page(curious, viewport=PHONE)
    page.goto(agent.get_absolute_url())
    page.get_by_role("link", name="Autocomplete").click()
    expect(page.get_by_text("This prompt shows the real fix")).to_be_visible()
    assert "amount -=" not in page.content()
    page.get_by_role("button", name="Open the prompt").click()
    expect(page.locator(".gap")).to_contain_text("amount -=")

    workspaces.take(shop_tasks["edit"], tool_named("ahead"), ahead)
    marks = [
        hand_in(agent, b"", user.username, False, user=user).saw_gold for user in (curious, careful, ahead)
    ]
    assert marks == [True, False, True]
    page = open_page(careful)
    page.goto(shop_tasks["autocomplete"].get_absolute_url())
    expect(page.locator(".gap")).to_be_visible()
