"""A tool's instruction files, prompt prefix and settings, and launches that repeat."""

import io
import zipfile
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Role, Submission, Tool
from evaluations.models.assistants import Launch
from evaluations.services.assistants import repeating
from evaluations.services.cleaning import tool_merging
from evaluations.services.evaluating import drafts, workspaces
from evaluations.services.people.setups import set_setup
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import assets
from evaluations.setups import Setup
from tests.assistants.test_relay import PATHS, ask
from tests.support.assistants import FIX_COMMAND, FIXED_PRICES, finished
from tests.support.model_server import KEY, Turn
from tests.support.people import member, signed_in
from tests.support.results import add_results, add_tasks
from workers.assistants.relay import ModelService, Relay

CAREFUL = Setup.checked([("AGENTS.md", "Be careful.\r\n")], "Think first.", ["Reasoning effort = high"])


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ([("../AGENTS.md", "")], []),
        ([(".git/config", "")], []),
        ([("rules", ""), ("rules/a.md", "")], []),
        ([], ["high"]),
        ([], ["a=1", "A = 2"]),
    ],
)
def test_a_set_up_that_cannot_be_meant_is_refused(files, settings):
    with pytest.raises(InputError):
        Setup.checked(files, "", settings)


def test_a_workspace_gets_the_set_up_and_its_patch_does_not(shop_tasks, admin_client, admin_user):
    tool, task = tool_named("Careful"), shop_tasks["agent"]
    form = {"name": "Careful", "setup": "1", "path_0": "AGENTS.md", "text_0": "Be careful.\r\n"}
    form |= {"prompt_prefix": "Think first.", "settings": "reasoning_effort=high"}
    address = reverse("edit_tool", args=[tool.pk])
    assert admin_client.post(address, form).status_code == 302
    tool.refresh_from_db()
    assert tool.setup == CAREFUL

    workspace = workspaces.take(task, tool, admin_user)
    page = admin_client.get(workspace.get_absolute_url()).text
    assert "Think first.\n\nDiscounts" in page and "reasoning_effort = high" in page
    handed, returned = io.BytesIO(), io.BytesIO()
    workspaces.handout_of(workspace).write_zip("shop", handed)
    with zipfile.ZipFile(handed) as old, zipfile.ZipFile(returned, "w") as new:
        assert old.read("shop/AGENTS.md") == b"Be careful.\n"
        edits = {"shop/AGENTS.md": "Learnt more.", "shop/shop/prices.py": FIXED_PRICES}
        for name in old.namelist():
            new.writestr(name, edits.get(name) or old.read(name))
    returned.seek(0)
    patch = bytes(drafts.receive_file(workspace, returned).patch)
    assert (b"prices.py" in patch, b"AGENTS" in patch) == (True, False)

    refused = admin_client.post(address, form | {"text_0": "Typed meanwhile"})
    assert "must not mix" in refused.text and "Typed meanwhile" in refused.text
    assert admin_client.post(address, {"name": "Renamed"}).status_code == 302
    assert Tool.objects.get(name="Renamed").setup == CAREFUL


def test_head_to_head_shows_evaluators_how_set_ups_differ_and_such_tools_stay_apart(db, admin_user):
    tasks, careful, plain = add_tasks("duel", 2), tool_named("A"), tool_named("B")
    set_setup(careful, CAREFUL)
    add_results(tasks, "A", "11")
    add_results(tasks, "B", "10")
    pages = [
        signed_in(member(tasks[0].benchmark, role)).get(reverse("compare", args=["duel", "agent"])).text
        for role in (Role.EVALUATOR, Role.VIEWER)
    ]
    assert ["-Be careful." in page for page in pages] == [True, False]
    assert "Their instructions or settings differ" in pages[1]
    with pytest.raises(InputError, match="set-up"):
        tool_merging.merge(careful, plain, admin_user)


def test_the_reasoning_effort_reaches_each_api(model_server):
    relay = Relay(ModelService(model_server.url, "scripted", KEY), reasoning_effort="high")
    for path in PATHS:
        ask(relay, path, reasoning={"effort": "low", "summary": "auto"})
    chat, messages, responses = model_server.requests
    assert (chat["reasoning_effort"], messages["output_config"]) == ("high", {"effort": "high"})
    assert responses["reasoning"] == {"effort": "high", "summary": "auto"}


def test_a_launch_repeats_on_new_tasks_of_its_kind_when_it_is_due(db, start_launch, admin_client):
    (first,) = add_tasks("shop", 1)
    launch = start_launch([first], repeat_days=7, task_type="agent", task_patterns=["task-*"])
    launch.episodes.all().delete()
    Launch.objects.update(state="finished")
    new, _ = add_tasks("shop", [{}, {"key": "other"}])
    add_tasks("shop", 1, "edit")

    def task_ids_after(days):
        Launch.objects.update(created_at=timezone.now() - timedelta(days=days))
        repeating.repeat_due_launches()
        return Launch.objects.get().task_ids

    assert task_ids_after(6) == [first.pk]
    assert task_ids_after(8) == [first.pk, new.pk]
    assert launch.episodes.filter(task=new).count() == 1
    admin_client.post(reverse("cancel_launch", args=["shop", launch.pk]), {"repeats": "1"})
    assert Launch.objects.values_list("state", "repeat_days").get() == ("running", None)


@pytest.mark.docker
@pytest.mark.usefixtures("in_docker", "worker")
def test_one_assistant_runs_under_two_instruction_files_and_the_gate_tells_them_apart(
    transactional_db, shop, model_server, start_launch
):
    (task,) = shop.load(shop.record("agent"))
    model_server.script = [Turn(f"grep -q careful AGENTS.md && {FIX_COMMAND}\necho Noted >> AGENTS.md")]
    for name, setup in {
        "Careful": CAREFUL,
        "Hasty": Setup.checked([("AGENTS.md", "Hurry.")], "", []),
    }.items():
        finished(start_launch([task], tool_name=name, setup=setup, prices={"input": 10, "output": 100}))
    careful, hasty = Submission.objects.order_by("pk")
    assert (careful.verdict, hasty.verdict, careful.cost_usd) == ("resolved", "empty", pytest.approx(0.015))
    assert careful.price_source.startswith("From the prices given")
    assert b"AGENTS" not in assets.read_bytes(careful.patch)
    asked = [
        (each["messages"][0]["content"][:12], each.get("reasoning_effort")) for each in model_server.requests
    ]
    assert asked[0] == ("Think first.", "high") != asked[1]
    with pytest.raises(InputError, match="new tool name"):
        start_launch([task], tool_name="Hasty", setup=CAREFUL)

    call_command(
        "compare", "Hasty", "Careful", "--fail-if-worse", stdout=io.StringIO()
    )  # One task proves nothing.
    more = add_tasks("shop", 5)
    add_results(more, "Careful", "11111")
    add_results(more, "Hasty", "00000")
    with pytest.raises(CommandError) as failure:
        call_command("compare", "Hasty", "Careful", "--fail-if-worse", stdout=io.StringIO())
    assert failure.value.returncode == 3
