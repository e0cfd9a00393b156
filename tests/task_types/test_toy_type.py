"""One registration gives a new task type pages, uploads, workspaces, assistants and a board."""

import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evaluations.errors import InputError
from evaluations.models import Role, Submission, Task
from evaluations.models.workspaces import Workspace
from evaluations.services.grading import validating
from evaluations.services.people.tools import tool_named
from evaluations.services.tasks import exporting
from evaluations.task_types import TASK_TYPES
from tests.support.assistants import finished
from tests.support.model_server import Turn
from tests.support.people import member, signed_in, with_token
from tests.support.shop import hand_in, work_off
from tests.support.toy_type import SCRIPT, greeting_patch, load_greetings


@pytest.fixture
def tasks(db, local_sandbox, toy_type):
    for task in load_greetings("hello", "goodbye"):
        validating.request_validation(task)
    work_off()
    return list(Task.objects.order_by("pk"))


@pytest.fixture
def maintainer(tasks):
    return member(tasks[0].benchmark, Role.MAINTAINER)


def text_of(client, address):
    response = client.get(address, follow=True)
    assert response.status_code == 200, address
    return response.text


def test_each_type_is_registered_under_its_own_name_and_only_once(toy_type):
    assert [each.name for each in TASK_TYPES.values()] == list(TASK_TYPES)
    with pytest.raises(ValueError, match="already registered"):
        TASK_TYPES.register(toy_type.name, "somewhere:ELSE")
    assert TASK_TYPES[toy_type.name] is toy_type


def test_its_tasks_have_pages(tasks, maintainer):
    client, page = signed_in(maintainer), tasks[0].get_absolute_url()
    assert [task.state for task in tasks] == ["ready", "ready"]
    assert "print goodbye" in text_of(client, "/b/toys/?task_type=greeting")
    assert "Make a script print the right line." in text_of(client, page)
    assert "Copy the prompt" in text_of(client, page)
    assert "<dt>Required tests</dt><dd>1</dd>" in text_of(client, f"{page}?tab=validation")
    client.post(f"{page}open-gold/")
    assert SCRIPT in text_of(client, f"{page}?tab=gold")
    assert "goodbye" in text_of(client, "/b/toys/health/")


def test_uploads_are_graded_and_reach_a_board(tasks, maintainer):
    client, api = signed_in(maintainer), with_token(maintainer)
    hello, goodbye = tasks
    client.post(f"/tasks/{hello.pk}/upload/", {"tool": "Polite", "text": greeting_patch("hello").decode()})
    wrong = SimpleUploadedFile("answer.patch", greeting_patch("hello"))
    sent = api.post(f"/api/tasks/{goodbye.pk}/submissions", {"tool": "Polite", "patch": wrong})
    assert sent.status_code == 200
    work_off()

    right, missed = Submission.objects.order_by("pk")
    assert (right.verdict, missed.verdict) == ("resolved", "unresolved")
    for tab in ("tests", "diff", "log", "details", "review"):
        assert "It greets." in text_of(client, f"{right.get_absolute_url()}?tab={tab}")
    assert "Greeting" in text_of(client, "/b/toys/leaderboards/")
    assert "50.0%" in text_of(client, "/b/toys/leaderboards/greeting/")
    for part in ("charts/", "tasks/", f"tools/{right.tool_id}/"):
        assert "Polite" in text_of(client, f"/b/toys/leaderboards/greeting/{part}")
    [row] = api.get("/api/benchmarks/toys/leaderboards/greeting").json()["items"]
    assert (row["tool"], row["score"]) == ("Polite", 0.5)


def test_an_evaluator_gets_a_workspace(tasks, maintainer):
    client, tool = signed_in(maintainer), tool_named("Polite")
    assert "Greeting" in text_of(client, f"/b/toys/evaluate/?tool={tool.pk}")
    page = client.post("/b/toys/evaluate/next/", {"tool": tool.pk, "type": "greeting"}, follow=True)
    assert "print hello" in page.text
    folder = client.get(f"{Workspace.objects.get().get_absolute_url()}zip/")
    archive = zipfile.ZipFile(io.BytesIO(b"".join(folder)))
    assert [archive.read(name) for name in archive.namelist() if name.endswith(SCRIPT)] == [b"echo nothing\n"]
    start = with_token(maintainer).get(f"/api/tasks/{tasks[0].pk}/start").json()
    assert (start["prompt"], start["file"], start["gaps"]) == (f"Have {SCRIPT} print hello.", "", [])


def test_assistants_are_offered_its_tasks(tasks, maintainer):
    assert '<option value="greeting">Greeting</option>' in text_of(
        signed_in(maintainer), "/b/toys/assistants/"
    )
    api = with_token(maintainer, tool_named("Trainee"))
    listed = api.post("/toys/tasks", {"split": "test"}, "application/json").json()["tasks"]
    assert [(each["key"], each["task_type"]) for each in listed] == [
        ("hello", "greeting"),
        ("goodbye", "greeting"),
    ]
    session = {"X-Session-ID": "one"}
    api.post(
        "/create", {"env_name": "toys", "split": "test", "index": 1}, "application/json", headers=session
    )
    [block] = api.get("/toys/prompt", headers=session).json()
    assert block["text"].startswith(
        f"Have {SCRIPT} print goodbye.\n\nThe task's files are in the working folder."
    )


def test_exports_leave_out_what_their_formats_cannot_hold(tasks, maintainer, shop, tmp_path):
    benchmark = tasks[0].benchmark
    hand_in(tasks[0], greeting_patch("hello"))
    with pytest.raises(InputError, match="For greeting tasks, choose one of"):
        exporting.export(benchmark, "liveswebench-tasks", tmp_path)
    [predictions] = exporting.export(benchmark, "swebench-predictions", tmp_path)
    assert "hello" in predictions.read_text()
    shop.load(slug="toys")
    [rows] = exporting.export(benchmark, "liveswebench-tasks", tmp_path)
    assert len(rows.read_text().splitlines()) == 1
    site = zipfile.ZipFile(io.BytesIO(b"".join(signed_in(maintainer).get("/b/toys/leaderboards/site.zip"))))
    assert any(name.endswith("greeting.html") for name in site.namelist())


@pytest.mark.docker
def test_a_headless_assistant_solves_it(toy_type, in_docker, worker, model_server, start_launch):
    model_server.script = [Turn(f"sed -i s/nothing/hello/ {SCRIPT}")]
    launch = finished(start_launch(load_greetings("hello")))
    assert (launch.state, Submission.objects.get().verdict) == ("finished", "resolved")
