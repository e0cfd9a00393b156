from datetime import timedelta

import pytest
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Role, Task, Tool
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import pilots, worklists, workspaces
from evaluations.services.people.accounts import create_token
from evaluations.services.people.tools import tool_named
from tests.support.evaluators import evaluator
from tests.support.shop import RIGHT, hand_in


@pytest.fixture
def benchmark(db, shop):
    records = [
        shop.record(kind, key=f"shop-{n}", task_num=n) for n in (1, 2, 3, 4) for kind in ("agent", "edit")
    ]
    benchmark = shop.load(*records)[0].benchmark
    Task.objects.update(state=Task.State.READY)
    return benchmark


@pytest.fixture
def people(benchmark):
    return evaluator(benchmark, "first"), evaluator(benchmark, "second")


def next_key(benchmark, user, task_type="agent", tool="Tool A", **options):
    workspace = worklists.take_next(benchmark, task_type, tool_named(tool), user, **options)
    return workspace and workspace.task.key


def test_no_task_goes_to_two_people_for_one_tool_and_each_resumes_their_own(benchmark, people):
    first, second = people
    assert [next_key(benchmark, user) for user in (first, second, first)] == ["shop-1", "shop-2", "shop-1"]
    assert next_key(benchmark, second, tool="Tool B") == "shop-1"
    with pytest.raises(workspaces.Taken, match="first is working on"):
        workspaces.take(benchmark.tasks.first(), tool_named("Tool A"), second)


def test_a_skipped_or_abandoned_task_goes_to_someone_else(benchmark, people, client):
    first, second = people
    next_key(benchmark, first)
    client.force_login(first)
    skipped = client.post(Workspace.objects.get().get_absolute_url() + "skip/", follow=True)
    assert skipped.context["task"].key == "shop-2"
    assert next_key(benchmark, second) == "shop-1"
    Workspace.objects.filter(user=first).update(expires_at=timezone.now() - timedelta(seconds=1))
    assert next_key(benchmark, evaluator(benchmark, "third")) == "shop-2"
    assert next_key(benchmark, first) == "shop-3"


def test_an_issues_agent_task_comes_before_its_edit_task(benchmark, people):
    first, second = people
    assert next_key(benchmark, first, "edit") is None
    hand_in(benchmark.tasks.get(key="shop-3", task_type="agent"), RIGHT, graded=False)
    assert next_key(benchmark, first, "edit") == "shop-3"
    assert next_key(benchmark, second, "edit") is None
    assert next_key(benchmark, second, "edit", early=True) == "shop-1"


def test_a_task_handed_in_another_way_leaves_the_queue(benchmark, people):
    next_key(benchmark, people[0])
    hand_in(benchmark.tasks.first(), RIGHT, graded=False, user=people[0])
    assert not workspaces.held().exists()
    assert next_key(benchmark, people[0]) == "shop-2"


def test_a_pilot_is_the_same_for_every_tool_and_grows_with_its_size(benchmark, people):
    def draw(size, seed, task_type="agent"):
        drawn = pilots.draw_pilot(benchmark, task_type, size, seed).task_ids
        return set(Task.objects.filter(pk__in=drawn).values_list("key", flat=True))

    assert len({frozenset(draw(2, seed)) for seed in range(8)}) > 1
    assert draw(1, 5) < draw(3, 5)
    keys = draw(2, 5)
    assert draw(2, 5, "edit") == keys
    for tool in ("Tool A", "Tool B"):
        assert {next_key(benchmark, user, tool=tool) for user in people} == keys
    third = evaluator(benchmark, "third")
    assert next_key(benchmark, third) is None
    assert next_key(benchmark, third, whole=True) not in {None, *keys}
    with pytest.raises(InputError, match="4 ready tasks"):
        draw(5, 1)


def test_only_a_maintainer_draws_a_pilot_and_the_board_is_scored_on_it(benchmark, people, client):
    for user, status in ((people[0], 403), (evaluator(benchmark, "keeper", Role.MAINTAINER), 302)):
        client.force_login(user)
        assert (
            client.post("/b/shop/evaluate/pilot/", {"type": "agent", "size": 3, "seed": 1}).status_code
            == status
        )
    tool = hand_in(
        Task.objects.get(pk=min(pilots.pilot_task_ids(benchmark, "agent"))), RIGHT, graded=False
    ).tool
    assert "1 of 3 handed in" in client.get("/b/shop/evaluate/", {"tool": tool.pk}).text
    assert "0/3" in client.get("/b/shop/leaderboards/agent/?pilot=1").text


def test_tools_are_added_by_evaluators_and_edited_by_their_creator(benchmark, people, client):
    fields = {"name": "<i>Cursor</i>", "model": "m", "cutoff": "2025-01-31"}
    client.force_login(evaluator(benchmark, "reader", Role.VIEWER))
    assert client.post("/tools/", fields).status_code == 403
    client.force_login(people[0])
    queue = client.post("/tools/?benchmark=shop&type=agent", fields, follow=True).text
    assert "Next task" in queue and "Wait for indexing" in queue and "<i>" not in queue
    assert "exists already" in client.post("/tools/", fields).text
    url = f"/tools/{Tool.objects.get().pk}/"
    client.post(url, fields | {"version": "2"})
    client.force_login(people[1])
    assert client.post(url, fields | {"version": "3"}).status_code == 403
    assert (Tool.objects.get().version, str(Tool.objects.get().cutoff)) == ("2", "2025-01-31")


def test_the_api_takes_lists_and_gives_back_a_workspace(benchmark, people, client):
    first, second = ({"Authorization": f"Bearer {create_token(user)}"} for user in people)
    url = f"/api/tasks/{benchmark.tasks.first().pk}/workspaces"
    made = client.post(url, {"tool": "Tool A"}, headers=first).json()
    assert client.get(made["clone_url"] + "/info/refs?service=git-upload-pack").status_code == 200
    assert "first is working" in client.post(url, {"tool": "Tool A"}, headers=second).json()["detail"]
    assert client.get("/api/benchmarks/shop/workspaces", headers=first).json()["items"] == [made]
    assert client.delete(f"{url}/{made['id']}", headers=second).status_code == 404
    assert client.delete(f"{url}/{made['id']}", headers=first).status_code == 204
    assert client.get(made["clone_url"] + "/info/refs?service=git-upload-pack").status_code == 404


@pytest.mark.parametrize(("skips", "following"), [(True, None), (False, "shop-2")])
def test_only_going_ahead_opens_edit_tasks_whose_agent_task_is_to_do(benchmark, people, skips, following):
    user, tool = people[0], tool_named("Tool A")
    if skips:
        workspaces.close(worklists.take_next(benchmark, "agent", tool, user), Workspace.State.SKIPPED)
    edit = worklists.take_next(benchmark, "edit", tool, user, early=not skips)
    hand_in(edit.task, RIGHT, graded=False, user=user)
    after = worklists.take_after(edit)
    assert (edit.task.key, after and after.task.key) == ("shop-1", following)
