import io

import pytest
from django.test import Client

from evaluations.models import Role, Submission, Tool
from tests.support.people import member, signed_in, with_token
from tests.support.shop import RIGHT, WRONG, diff, work_off

STALE = diff("shop/prices.py", "one\n", "two\n")


@pytest.fixture
def task(shop_tasks):
    return shop_tasks["agent"]


@pytest.fixture
def evaluator(task):
    return with_token(member(task.benchmark, Role.EVALUATOR))


def upload(client, task, patch, **fields):
    return client.post(
        f"/api/tasks/{task.pk}/submissions", {"patch": io.BytesIO(patch), "tool": "A"} | fields
    )


def test_a_script_goes_from_task_to_verdict_to_log_to_leaderboard(task, evaluator):
    [found] = evaluator.get("/api/benchmarks/shop/tasks", {"task_type": "agent", "task_num": 1}).json()[
        "items"
    ]
    assert "Discounts are ignored" in evaluator.get(f"/api/tasks/{found['id']}").json()["prompt"]
    assert evaluator.post(f"/api/tasks/{task.pk}/gold").status_code == 400
    sent = upload(evaluator, task, RIGHT, cost_usd=0.25).json()
    assert (sent["finished"], sent["verdict"], sent["seconds"]) == (False, None, None)
    work_off()
    assert upload(evaluator, task, RIGHT).json()["id"] == sent["id"]
    assert evaluator.get(f"/api/submissions/{sent['id']}").json()["verdict"] == "resolved"

    run = f"/api/runs/{sent['run']}"
    assert evaluator.get(run).json()["verdict"] == "resolved"
    assert [evaluator.get(f"{run}/{part}").status_code for part in ("log", "tests")] == [403, 403]
    assert evaluator.post(f"/api/tasks/{task.pk}/gold").status_code == 204
    assert b"test_discount" in evaluator.get(f"{run}/log").getvalue()
    assert [test["status"] for test in evaluator.get(f"{run}/tests").json()["items"]] == ["passed", "passed"]

    [row] = evaluator.get("/api/benchmarks/shop/leaderboards/agent").json()["items"]
    assert (row["tool"], row["score"], row["cost_usd"]) == ("A", 1, 0.25)


def test_a_patch_that_does_not_apply_stores_nothing_unless_asked(task, evaluator):
    refused = upload(evaluator, task, STALE)
    assert refused.status_code == 422
    assert "shop/prices.py" in refused.json()["detail"]
    assert not Submission.objects.exists()
    assert not Tool.objects.exists()
    sent = upload(evaluator, task, STALE, record_not_applied=True).json()
    work_off()
    assert Submission.objects.get(pk=sent["id"]).verdict == "not_applied"


@pytest.mark.parametrize("fields", [{"cost_usd": "nan"}, {"seconds": -1}, {"tool": " "}, {"tool": "a\nb"}])
def test_bad_details_are_refused(task, evaluator, fields):
    assert upload(evaluator, task, RIGHT, **fields).status_code in (400, 422)
    assert not Submission.objects.exists()


def test_a_patch_past_the_limit_is_refused_by_name(task, evaluator, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_PATCH_MB", "1")
    for size in (2, 5):
        refused = upload(evaluator, task, b"x" * size * 2**20, record_not_applied=True)
        assert refused.status_code == 413
        assert "1 MB (GOLDRUN_MAX_PATCH_MB)" in refused.json()["detail"]


def test_a_tools_token_hands_in_for_that_tool_alone(task):
    client = with_token(member(task.benchmark, Role.EVALUATOR), Tool.objects.create(name="Own"))
    assert upload(client, task, WRONG, tool="Rival").status_code == 403
    assert upload(client, task, WRONG, tool="").json()["tool"] == "Own"


def test_a_session_reads_and_cannot_write(task, admin_user):
    client = signed_in(admin_user)
    assert client.get(f"/api/tasks/{task.pk}").status_code == 200
    assert upload(client, task, RIGHT).status_code == 401
    assert client.get("/api/benchmarks", headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_lists_are_paged_filtered_and_private(duel, admin_client):
    page = admin_client.get("/api/benchmarks/duel/tasks", {"limit": 5, "offset": 10}).json()
    assert (page["count"], [task["key"] for task in page["items"]]) == (12, ["task-10", "task-11"])
    query = {"tool": "Weak", "verdict": "not_applied"}
    assert admin_client.get("/api/benchmarks/duel/submissions", query).json()["count"] == 2
    assert admin_client.get("/api/benchmarks/duel/tasks", {"key": "\x00"}).status_code == 422
    assert Client().get("/api/benchmarks").json() == {"items": [], "count": 0}


def test_tools_are_compared_under_the_boards_filters(duel, admin_client):
    url = "/api/benchmarks/duel/leaderboards/agent/compare"
    found = admin_client.get(url, {"a": "Strong", "b": "Weak", "repo": ["api", "web"]}).json()
    assert (found["only_a"], found["only_b"], found["winner"]) == (7, 0, "Strong")
    assert admin_client.get(url, {"a": "Strong", "b": "Nobody"}).status_code == 400
