"""The ORS routes with no worker: who may do what, and what goes over the wire."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from evaluations.models import Membership, Role, Run, Submission, Worker
from evaluations.models.assistants import Call, Session
from evaluations.services.grading import run_lifecycle
from evaluations.services.people import accounts
from evaluations.services.people.tools import tool_named
from evaluations.services.queueing import queue
from webapp.ors import events
from workers.claims import Claim
from workers.jobs import registry


def read_events(chunks):
    """As the stock clients do, leading blanks lost."""
    blocks = [block.split("\n") for block in b"".join(chunks).decode().split("\n\n") if block]
    return [(name[7:], data[5:].lstrip()) for name, data in blocks]


def result_of(chunks):
    return json.loads("".join(data for name, data in read_events(chunks) if name in ("chunk", "end")))


@given(st.text(' \n\r\t\\"é\u2028\0a', min_size=1, max_size=9), st.integers(0, 9000))
def test_any_text_survives_being_cut_into_events(unit, times):
    result = events.success(unit * times, {})
    assert result_of(events.result_events(result)) == result


@pytest.fixture
def send(client, shop_tasks, django_user_model):
    user = django_user_model.objects.create(username="trainer")
    Membership.objects.create(benchmark=shop_tasks["agent"].benchmark, user=user, role=Role.EVALUATOR)
    own_key = accounts.create_token(user, tool=tool_named("Trainee"))

    def send(path, body=None, session="one", key=own_key, **headers):
        headers |= {"X-API-Key": key, "X-Session-ID": session}
        if body is None:
            return client.get(path, headers=headers)
        return client.post(path, body, "application/json", headers=headers)

    send.user = user
    send.create = lambda **options: send(
        "/create", {"env_name": "shop", "split": "test", "index": 0}, **options
    )
    return send


def test_listing_starts_nothing_and_shows_no_test(send, shop_tasks):
    assert read_events(send("/create_session", {}))[1] == ("end", "")
    listed = send("/task_range", {"split": "test", "start": -1}, **{"X-Deployment": "team/SHOP"}).json()
    assert listed == {
        "env_name": "shop",
        "tasks": [{"id": shop_tasks["edit"].pk, "key": "shop-1", "task_type": "edit"}],
    }
    assert send("/shop/num_tasks", {"split": "test"}).json() == {"num_tasks": 2}
    assert not Run.objects.exists()


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/tasks", {"split": "test"}, 404),
        ("/nowhere/tasks", {"split": "test"}, 404),
        ("/shop/tasks", {"split": "train"}, 400),
        ("/shop/task", {"split": "test", "index": 2}, 400),
        ("/shop/task", {"split": "test", "index": "0"}, 422),
        ("/shop/tasks", "[", 422),
        ("/create", {}, 422),
        ("/create", {"env_name": "shop", "task_spec": {"id": 10**30}}, 422),
        ("/create", {"env_name": "shop", "task_spec": {"id": 999_999}}, 400),
        ("/ping", {}, 404),
        ("/shop/prompt", None, 404),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(send, path, body, status):
    response = send(path, body)
    assert (response.status_code, Session.objects.count()) == (status, 0)
    assert response.json()["detail"]


def test_an_episode_needs_a_token_with_a_tool_and_the_evaluator_role(send):
    assert send.create(key="wrong").status_code == 401
    assert send.create(key=accounts.create_token(send.user)).status_code == 403
    Membership.objects.update(role=Role.VIEWER)
    assert send.create().status_code == 403
    Membership.objects.all().delete()
    assert (send.create().status_code, send("/list_environments").json()) == (404, [])


def test_a_session_belongs_to_its_token(send):
    send.create()
    other = accounts.create_token(send.user, tool=tool_named("Rival"))
    assert [send("/shop/prompt", key=other).status_code, send("/shop/prompt").status_code] == [404, 200]
    assert send.create().status_code == 400


def test_episodes_are_capped_for_each_token(send, monkeypatch):
    monkeypatch.setenv("GOLDRUN_EPISODES_PER_TOKEN", "2")
    assert [send.create(session=name).status_code for name in "abc"] == [200, 200, 429]
    send("/delete", {}, session="a")
    assert send.create(session="c").status_code == 200


def test_it_says_so_when_no_worker_has_docker(send):
    Worker.objects.create(name="only", host="here", pid=1, slots=1, isolates=False)
    assert "need Docker" in send.create().json()["detail"]


def test_a_resumed_stream_replays_the_call(send):
    send.create()
    first = send("/shop/call", {"name": "bash", "input": {"command": "echo \0"}})
    [(_, handle)] = read_events([next(iter(first))])
    Call.objects.update(output=b"once", exit_code=0)
    again = send("/shop/call", {"name": "bash", "input": {"command": "echo"}, "task_id": handle})
    assert (result_of(again)["output"]["blocks"][0]["text"], Call.objects.count()) == ("once", 1)


@pytest.mark.parametrize(
    ("call", "reason"), [({"name": "sudo"}, "not_found"), ({"name": "bash", "input": {}}, "input_validation")]
)
def test_a_bad_call_is_refused_and_the_episode_goes_on(send, call, reason):
    send.create()
    assert result_of(send("/shop/call", call))["reason"] == reason
    assert send("/ping", {}).status_code == 200


def test_a_lost_worker_gives_an_error_and_no_reward(send, django_capture_on_commit_callbacks):
    send.create()
    stream = send("/shop/call", {"name": "submit_answer", "input": {}})
    queue.claim_next("lost", "episodes")
    with django_capture_on_commit_callbacks(execute=True):
        run_lifecycle.sweep(["lost"])
    assert read_events(stream)[-1] == (
        "error",
        "There is no reward. The run failed through no fault of the tool.",
    )
    assert Submission.objects.get().run.reason == "The worker lost stopped answering."
    assert Submission.objects.get().verdict == "error"


@pytest.mark.docker
def test_a_silent_client_expires_and_its_attempt_counts(send, in_docker):
    send.create()
    Session.objects.update(seen_at=timezone.now() - timedelta(hours=1))
    registry.execute(Claim(queue.claim_next("tests", "episodes")))
    assert Submission.objects.filter(counted=True, notes__contains="expired").count() == 1
    assert send("/ping", {}).status_code == 404
