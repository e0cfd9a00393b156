"""Launching from the page and the command line, with no container."""

import pytest

from evaluations.errors import InputError
from evaluations.models import Membership, Role, Run, Submission
from evaluations.models.assistants import Launch
from evaluations.services.assistants import launches
from evaluations.services.grading import run_lifecycle
from evaluations.services.queueing import queue
from workers.assistants.definition import find_definition

FORM = {"assistant": "aider", "model": "some-model", "attempts": 2, "concurrency": 3}


@pytest.fixture
def maintainer(client, shop_tasks, django_user_model):
    user = django_user_model.objects.create(username="maintainer")
    Membership.objects.create(benchmark=shop_tasks["agent"].benchmark, user=user, role=Role.MAINTAINER)
    client.force_login(user)
    return client


def test_the_page_launches_cancels_and_resumes(maintainer):
    page = maintainer.post("/b/shop/assistants/", FORM, follow=True)
    launch, episodes = Launch.objects.get(), Run.objects.filter(kind="assistant")
    assert (launch.tool.name, launch.key_variable) == ("Aider 0.86.2 with some-model", "OPENAI_API_KEY")
    assert "0 of 4" in page.text
    assert episodes.filter(status="queued", queue="episodes").count() == 3

    assert "Resume" in maintainer.post(f"{launch.get_absolute_url()}cancel/", follow=True).text
    assert not episodes.filter(status="queued").exists()
    maintainer.post(f"{launch.get_absolute_url()}resume/")
    assert episodes.filter(status="queued").count() == 3


def test_only_an_administrator_can_send_a_key_to_an_unlisted_address(maintainer, model_server, monkeypatch):
    form = FORM | {"base_url": model_server.url, "key_variable": "OTHER_API_KEY"}
    assert "Select a valid choice" in maintainer.post("/b/shop/assistants/", form).text
    monkeypatch.setenv("GOLDRUN_MODEL_SERVICES", f"{model_server.url}=SCRIPTED_API_KEY")
    maintainer.post("/b/shop/assistants/", form)
    assert Launch.objects.get().key_variable == "SCRIPTED_API_KEY"


def test_an_evaluator_cannot_launch(maintainer):
    Membership.objects.update(role=Role.EVALUATOR)
    assert (maintainer.post("/b/shop/assistants/", FORM).status_code, Launch.objects.count()) == (403, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "a b; c"}, "not a model's name"),
        ({"base_url": "file:///etc"}, "http or https"),
        ({"base_url": "http://me:secret@127.0.0.1"}, "no password"),
        ({"key_variable": "GOLDRUN_SECRET_KEY"}, "never the key"),
        ({"attempts": 0}, "Attempts must be from 1"),
        ({"budget_usd": 5}, "input price and the output price"),
        ({"prices": {"input": float("nan"), "output": 1}}, "must not be negative"),
        ({"assistant": "claude-code", "api": "openai"}, "only the anthropic API"),
        ({"assistant": "swe-agent"}, "commands that install it"),
    ],
)
def test_bad_settings_are_refused(shop_tasks, start_launch, settings, message):
    with pytest.raises(InputError, match=message):
        start_launch([shop_tasks["agent"]], **settings)
    assert not Launch.objects.exists()


def test_an_unlisted_address_gets_no_key_unasked(shop_tasks, start_launch):
    assert start_launch([shop_tasks["agent"]], key_variable="").key_variable == ""


def test_one_tool_never_mixes_two_models(shop_tasks, start_launch):
    start_launch([shop_tasks["agent"]], tool_name="Ours")
    with pytest.raises(InputError, match="another model"):
        start_launch([shop_tasks["agent"]], tool_name="Ours", model="better")


def test_errors_in_a_row_stop_the_launch(shop_tasks, start_launch, django_capture_on_commit_callbacks):
    launch = start_launch([shop_tasks["agent"]], attempts=10, concurrency=1)
    while run := queue.claim_next("tests", "episodes"):
        with django_capture_on_commit_callbacks(execute=True):
            run_lifecycle.fail(run, "No such image.")
    launch.refresh_from_db()
    assert (launch.state, launches.is_busy(launch)) == ("stopped", False)
    assert launch.reason.endswith("No such image.")
    assert list(Submission.objects.values_list("verdict", flat=True)) == ["error"] * 3


def test_the_command_says_that_it_needs_docker(goldrun, shop, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    assert "need Docker" in goldrun("run-agent", "aider", "--model", "m", code=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [("label = 'Mine'", "no command"), ("command = ['a']", "must be text"), ("comand = 'a'", "unknown key")],
)
def test_a_bad_definition_names_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        find_definition(str(tmp_path / "mine.toml"))
