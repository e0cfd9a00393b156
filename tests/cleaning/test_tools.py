import json

import pytest
from django.core.management import CommandError, call_command

from evaluations.models import ReportedScore, Role, Submission, Tool
from evaluations.models.accounts import ApiToken
from evaluations.records import Prediction
from evaluations.services.boards.leaderboards import board_of
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import batches
from evaluations.services.people.roles import visible_tools
from evaluations.services.people.tools import tool_named
from evaluations.tool_names import spelling
from tests.support.people import member, signed_in, with_token
from tests.support.results import add_results, add_tasks
from tests.support.shop import RIGHT, WRONG, hand_in


def test_which_names_are_one_tool():
    assert len(set(map(spelling, ["gpt-4", "GPT 4", "gpt4", " Gpt - 4", "gpt_4", "gpt\u20114"]))) == 1
    assert len(set(map(spelling, ["v1-11", "v11-1", "v111", "v1.11", "-", "_"]))) == 6


def test_every_way_in_finds_the_tool_under_another_spelling(shop_tasks, admin_client, admin_user):
    task, tool = shop_tasks["agent"], tool_named("sample-careful")
    admin_client.post(f"/tasks/{task.pk}/upload/", {"tool": "Sample-Careful", "text": RIGHT.decode()})
    names = ["Sample Careful", "New one", "new-one"]
    batches.submit_batch(
        task.benchmark, [Prediction("p", task.key, tool=name, patch=WRONG) for name in names]
    )
    assert "exists already" in admin_client.post("/tools/", {"name": "SampleCareful"}).text
    assert list(Tool.objects.order_by("pk").values_list("name", flat=True)) == ["sample-careful", "New one"]
    api = with_token(admin_user, tool)
    assert api.get("/api/benchmarks/shop/submissions?tool=SAMPLE careful").json()["count"] == 2
    assert api.get(f"/api/tasks/{task.pk}?tool=Sample Careful").status_code == 200


def test_boards_and_comparisons_take_any_spelling(duel, admin_client):
    board = "/api/benchmarks/duel/leaderboards/agent"
    assert [row["tool"] for row in admin_client.get(f"{board}?tool=STRONG").json()["items"]] == ["Strong"]
    assert admin_client.get(f"{board}/compare?a=strong&b=weak").json()["only_a"] == 9


def test_a_tool_in_a_hidden_benchmark_can_be_added_and_then_chosen(duel):
    user = member(add_tasks("other", 1)[0].benchmark, Role.EVALUATOR)
    client = signed_in(user)
    assert not visible_tools(user).exists()
    assert "Added Strong" in client.post("/tools/", {"name": "strong", "model": "Mine"}, follow=True).text
    strong = visible_tools(user).get()
    assert (Tool.objects.count(), strong.model) == (2, "")
    assert client.get(f"/b/other/evaluate/?tool={strong.pk}").status_code == 200
    assert client.get(f"/tools/{strong.pk}/merge/").status_code == 403


def test_stored_duplicates_are_offered_and_the_merge_says_what_stops_counting(db):
    tasks = add_tasks("duel", 4)
    add_results(tasks, "my-tool", "01--")
    later = add_results(tasks, "My Tool", "1-1-")
    first, second = Tool.objects.order_by("pk")
    for tool, score in [(first, 0), (second, 1)]:
        ReportedScore.objects.create(task=tasks[3], tool=tool, score=score)
    maintainer = member(tasks[0].benchmark, Role.MAINTAINER)
    client, address = signed_in(maintainer), f"/tools/{second.pk}/merge/?into={first.pk}"
    with_token(maintainer, second)
    assert address in client.get("/tools/").text
    assert signed_in(member(tasks[0].benchmark, Role.EVALUATOR)).get(address).status_code == 403

    preview = client.get(address)
    assert "1 submission will stop counting" in preview.text and "task-0 (agent) by My Tool" in preview.text
    assert "1 reported score will be removed" in preview.text
    assert len(board_of(tasks[0].benchmark, "agent").rows) == 2
    add_results(tasks, "My Tool", "-1--")
    stale = client.post(address, {"shown": preview.context["merge"].digest}, follow=True)
    assert "nothing was merged" in stale.text and Tool.objects.count() == 2

    done = client.post(address, {"shown": stale.context["merge"].digest}, follow=True)
    assert "No longer counted: 2 submissions and 1 reported score." in done.text
    [row] = board_of(tasks[0].benchmark, "agent").rows
    assert (row.tool.name, row.solved, row.not_counted) == ("my-tool", 2, 2)
    assert Submission.objects.values_list("attempt", "counted").get(pk=later[0].pk) == (2, False)
    assert ApiToken.objects.get().tool == first
    assert "merged the tool My Tool into my-tool. 2 submissions" in client.get("/b/duel/settings/").text


def test_a_merged_name_and_its_answers_lead_to_the_tool_that_stays(shop_tasks, admin_user, capsys):
    task = shop_tasks["agent"]
    answer = hand_in(task, RIGHT, "Curser", graded=False)
    stays = tool_named("Cursor")
    holds = [workspaces.take(shop_tasks["edit"], tool, admin_user) for tool in (answer.tool, stays)]
    with pytest.raises(CommandError, match="Release one first"):
        call_command("tools", "--merge", "Curser", "Cursor", "--yes")
    workspaces.close(holds[1], "released")

    api, address = with_token(admin_user), f"/api/tools/{answer.tool_id}/merge"
    preview = api.post(address, {"into": stays.pk}, content_type="application/json").json()
    assert (preview["merged"], preview["submissions"], Tool.objects.count()) == (False, 1, 2)
    api.post(address, {"into": stays.pk, "confirm": preview["confirm"]}, content_type="application/json")
    assert hand_in(task, RIGHT, "curser", graded=False) == answer
    assert workspaces.held().get().tool == stays
    call_command("tools", "--json")
    assert json.loads(capsys.readouterr().out) == {
        "tool": "Cursor",
        "benchmarks": ["shop"],
        "duplicate_of": None,
    }


def test_only_an_unused_tool_is_deleted(duel, admin_client):
    strong, unused = tool_named("Strong"), tool_named("Typo")
    assert "Merge it into another" in admin_client.post(f"/tools/{strong.pk}/delete/", follow=True).text
    assert "Delete it" in admin_client.get(f"/tools/{unused.pk}/").text
    admin_client.post(f"/tools/{unused.pk}/delete/")
    assert list(Tool.objects.values_list("name", flat=True)) == ["Strong", "Weak"]
    assert "deleted the unused tool Typo" in admin_client.get("/history/").text
