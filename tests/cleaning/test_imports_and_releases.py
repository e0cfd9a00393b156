import io
import json
import zipfile
from dataclasses import fields

import pytest
from django.core.management import CommandError, call_command

from evaluations.models import Benchmark, ReportedScore, Role, Run, Submission, Task, Tool
from evaluations.models.changes import ScoreImport
from evaluations.models.releases import Release
from evaluations.records import Prediction
from evaluations.sample import iterative
from evaluations.scoring.filters import Filters
from evaluations.services.boards.leaderboards import board_of
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import batches, forecasts
from evaluations.services.people.tools import tool_named
from evaluations.services.tasks.importing import import_records
from tests.formats.test_import_pages import send
from tests.support.people import member, signed_in, with_token
from tests.support.results import add_tasks
from tests.support.shop import RIGHT, WRONG, diff, hand_in, write_predictions
from webapp.presenters.boards.address import Address

pytestmark = pytest.mark.django_db


def sheet(*rows):
    return {"agent.csv": "\n".join(["Task,Tool,Score", *rows]).encode()}


def scores():
    return {row.tool.name: (row.solved, row.tasks) for row in board_of(Benchmark.objects.get(), "agent").rows}


def test_a_typo_in_a_score_sheet_is_marked_and_can_be_undone(admin_client):
    first, _ = add_tasks("web", [{"key": "wagtail-101"}, {"key": "wagtail-102"}])
    ReportedScore.objects.create(task=first, tool=tool_named("Cursor"), score=0.5)  # From an earlier release.
    rows = sheet("wagtail - 101,cursor,1", "wagtial - 102,Cursor,1", "wagtail - 102,Curser,1")
    preview = send(admin_client, "/b/web/import/", rows)
    for words in (
        "the closest is wagtail-102",
        "Unknown task",
        "Stored as Cursor. Replaces 50%",
        "1 new tool",
    ):
        assert words in preview.text
    send(admin_client, preview.url, confirm="")
    assert scores() == {"Cursor": (2, 3), "Curser": (1, 3)}
    again = send(admin_client, "/b/web/import/", rows)
    assert again.text.count("Already there") == 3
    send(admin_client, again.url, confirm="")

    address = f"/b/web/reported/imports/{ScoreImport.objects.get().pk}/undo/"
    assert address in admin_client.get("/b/web/reported/").text
    assert "Removed 2 reported scores, and 1 task" in admin_client.post(address, follow=True).text
    assert scores() == {"Cursor": (0.5, 2)} and Tool.objects.count() == 1
    assert "undone already" in admin_client.post(address, follow=True).text
    assert "undid the import of agent.csv" in admin_client.get("/b/web/settings/").text
    admin_client.post(f"/b/web/reported/{ReportedScore.objects.get().pk}/remove/")
    assert scores() == {} and Task.objects.count() == 2


def test_imports_are_undone_in_any_order(tmp_path, admin_user, capsys):
    add_tasks("web", [{"key": "a-1"}])
    for rows in (["a - 1,T,0", "b - 1,T,1"], ["a - 1,T,1"], ["a - 1,T,0.5"]):
        (tmp_path / "agent.csv").write_bytes(sheet(*rows)["agent.csv"])
        call_command("import", tmp_path / "agent.csv")
    assert "1 unknown task will be added" in capsys.readouterr().err
    third, second, first = ScoreImport.objects.values_list("pk", flat=True)
    call_command("undo_import", first)
    assert scores() == {"T": (0.5, 1)}
    with_token(admin_user).delete(f"/api/benchmarks/web/score-imports/{third}")
    assert scores() == {"T": (1, 1)}
    call_command("undo_import", second)
    assert scores() == {}


def test_two_scores_under_two_spellings_are_a_conflict(admin_client, tmp_path):
    import_records("web", [])
    rows = sheet("a - 1,Github Copilot,1", "A - 1,github-copilot,0")
    assert "where it is spelt Github Copilot" in send(admin_client, "/b/web/import/", rows).text
    (tmp_path / "agent.csv").write_bytes(rows["agent.csv"])
    with pytest.raises(CommandError, match="already has another score"):
        call_command("import", tmp_path / "agent.csv")
    assert not Task.objects.exists() and not Tool.objects.exists()
    agreeing = send(admin_client, "/b/web/import/", sheet("a - 1,Github Copilot,1", "a - 1,github-copilot,1"))
    assert "Stored 1 reported score." in send(admin_client, agreeing.url, confirm="").text


def test_a_preview_of_predictions_and_its_message_say_what_is_really_stored(
    shop_tasks, admin_client, tmp_path
):
    task = shop_tasks["agent"]
    for tool in ("Same", "Second try"):
        hand_in(task, RIGHT, tool, graded=False)
    workspaces.take(task, tool_named("Held"), member(task.benchmark, Role.EVALUATOR))
    Run.objects.update(queue="later")
    rows = [
        ("shop-1", "same", RIGHT),
        ("shop-1", "Second try", WRONG),
        *(("shop-1", t, RIGHT) for t in ("New", "Held")),
    ]
    files = {"p.jsonl": write_predictions(tmp_path / "p.jsonl", *rows).read_bytes()}
    preview = send(admin_client, "/b/shop/import/", files)
    notes = [row["note"].partition(".")[0] for row in preview.context["run"].metrics["rows"]]
    assert notes == ["Already there", "Will not count", "New tool", "Held by an evaluator"]
    assert "Already there, and not added again: 1 prediction." in preview.text
    done = send(admin_client, preview.url, confirm="")
    assert "Handed in 3 submissions. 1 of them will not count. 1 was already there." in done.text
    again = send(admin_client, "/b/shop/import/", files)
    assert "Handed in 0 submissions. 4 were already there." in send(admin_client, again.url, confirm="").text


def test_the_forecast_of_a_batch_agrees_with_counting_along_a_chain():
    chain = import_records("chain", iterative.tasks())

    def forecast_and_fact(*answers):
        predictions = [
            Prediction("p", chain[at].key, tool="T", patch=diff(name, "x\n")) for at, name in answers
        ]
        entries = batches.plan_batch(chain[0].benchmark, predictions)
        fates, newest = forecasts.fates_of(entries), forecasts.newest_submission_id()
        stored = batches.submit_planned(entries)
        real = [
            "already_there" if s.pk <= newest else "counts" if s.counted else "not_counted" for s in stored
        ]
        assert fates == real
        return real

    assert forecast_and_fact((0, "a"), (0, "b")) == ["counts", "counts"]
    assert forecast_and_fact((0, "c"), (1, "d")) == ["not_counted", "not_counted"]
    assert forecast_and_fact((0, "a"), (1, "d")) == ["already_there", "counts"]
    assert forecast_and_fact((0, "a"), (1, "d")) == ["already_there", "already_there"]


def test_the_upload_page_and_the_api_respect_a_hold_and_warn_of_a_second_attempt(shop_tasks):
    task = shop_tasks["agent"]
    holder, other = (member(task.benchmark, Role.EVALUATOR, name) for name in ("holder", "other"))
    workspaces.take(task, tool_named("My tool"), holder)
    address, answer = f"/tasks/{task.pk}/upload/", {"tool": "my-tool", "text": WRONG.decode()}
    client = signed_in(other)
    assert "holder is working on" in client.post(address, {"tool": "my-tool", "action": "tool"}).text
    refused = client.post(address, answer | {"action": "record"})
    assert "holder is working on" in refused.text and "percent * 2" in refused.text
    by_api = with_token(other).post(
        f"/api/tasks/{task.pk}/submissions", {"tool": "my-tool", "patch": io.BytesIO(WRONG)}
    )
    assert "holder is working on" in by_api.json()["detail"]
    assert not Submission.objects.exists()

    assert "will not count" not in signed_in(holder).get(f"{address}?tool=my-tool").text
    signed_in(holder).post(address, answer | {"text": RIGHT.decode()})
    assert "will not count: My tool already has 1 answer" in client.get(f"{address}?tool=my-tool").text
    assert "does not count" in client.post(address, answer, follow=True).text


@pytest.mark.browser
def test_the_upload_page_warns_as_the_tool_is_typed(page, shop):
    from playwright.sync_api import expect

    [task] = shop.load(shop.record())
    hand_in(task, RIGHT, "My tool", graded=False)
    page.goto(f"/tasks/{task.pk}/upload/")
    page.get_by_label("Tool", exact=True).fill("my-tool")
    expect(page.get_by_text("it will not count")).to_be_visible()
    page.get_by_label("Tool", exact=True).fill("Another")
    expect(page.get_by_text("it will not count")).to_have_count(0)


def test_a_release_says_everywhere_that_it_is_filtered_annotated_or_withdrawn(
    duel, admin_client, admin_user, capsys
):
    graded = Submission.objects.filter(task=duel[0]).first()
    graded.run = Run.objects.create(
        benchmark=duel[0].benchmark, submission=graded, sandbox="local", status="finished"
    )
    graded.save()
    admin_client.post("/b/duel/releases/?repo=api&since=2025-01-01", {"name": "q1"})
    board = "/b/duel/leaderboards/agent/?release=q1"

    def shown():
        pages = [admin_client.get(f"{board}&format={name}").text for name in ("", "csv", "json", "md")]
        pages.append(admin_client.get("/api/benchmarks/duel/leaderboards/agent?release=q1").text)
        call_command("leaderboard", "--release", "q1")
        with zipfile.ZipFile(
            io.BytesIO(admin_client.get("/b/duel/leaderboards/site.zip?release=q1").content)
        ) as site:
            files = [site.read(name).decode() for name in ("index.html", "agent.html", "agent.csv")]
        return [*pages, capsys.readouterr().err], files

    pages, files = shown()
    assert all("filtered view: Repository: api. Tasks from 2025-01-01." in text for text in pages)
    assert all("frozen from a filtered view." in text and "Repository: api" not in text for text in files)
    assert all("No isolation" in text for text in files[:2])

    address = f"/b/duel/releases/{Release.objects.get().pk}/"
    assert address in admin_client.get("/b/duel/leaderboards/").text
    admin_client.post(address, {"note": "Weak ran offline", "withdrawal": "The gold was wrong"})
    for text in (text for group in shown() for text in group):
        assert "withdrawn: The gold was wrong" in text and "Weak ran offline" in text
    call_command("release", "q1", "--reinstate")
    body = json.dumps({"note": ""})
    left = with_token(admin_user).patch(
        "/api/benchmarks/duel/releases/q1", body, content_type="application/json"
    )
    assert (left.json()["note"], left.json()["withdrawal"]) == ("", "")
    assert "withdrew the release q1: The gold was wrong" in admin_client.get("/history/").text


@pytest.mark.parametrize("name", [field.name for field in fields(Filters) if field.name != "task_ids"])
def test_no_filter_is_left_out_of_what_a_release_says(name):
    assert Address(Benchmark(), Filters(**{name: ("x",)})).selection
