"""A retired task is in no queue and no score, keeps its results, and comes back as it would have been."""

import pytest
from django.core.management import CommandError, call_command

from evaluations.errors import InputError
from evaluations.formats.checkpoint_problems import script_record
from evaluations.models import Benchmark, Role, Run, Submission, Task
from evaluations.services.assistants import launches
from evaluations.services.boards import leaderboards, releases
from evaluations.services.boards.result_tables import unsettled_tasks
from evaluations.services.evaluating import pilots, worklists, workspaces
from evaluations.services.grading import reviewing, validating
from evaluations.services.queueing import status
from evaluations.services.tasks import exporting, health, lost_work, retiring
from evaluations.services.tasks.importing import configure, import_records
from evaluations.task_types.iterative.languages import LANGUAGES
from tests.support.people import member, signed_in, with_token
from tests.support.shop import RIGHT, diff, hand_in, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")


def scores(benchmark, release=None):
    board = leaderboards.board_of(benchmark, "agent", release=release)
    return [(row.solved, row.tasks, row.provisional) for row in board.rows]


def test_scores_leave_a_retired_task_out_and_releases_do_not(duel):
    benchmark = duel[0].benchmark
    release = releases.create_release(benchmark, "v1", [leaderboards.sheet_of(benchmark, "agent")], user=None)
    before = scores(benchmark)
    for _ in range(2):
        retiring.retire(duel[1], None, "Its test is unfair.")
    assert scores(benchmark) == [(9, 11, False), (2, 11, False)]
    assert leaderboards.unscored_note(benchmark, "agent") == "Not scored: 1 task retired."
    assert scores(benchmark, release) == before == [(10, 12, False), (2, 12, False)]
    assert list(duel[1].history.values_list("action", "reason")) == [("retire", "Its test is unfair.")]
    assert sorted(duel[1].submissions.values_list("verdict", "counted")) == [
        ("resolved", False),
        ("unresolved", False),
    ]


def test_a_retired_task_is_in_no_queue(shop, tmp_path):
    (task,) = shop.load(shop.record())
    benchmark, user = task.benchmark, member(task.benchmark, Role.MAINTAINER)
    submission = hand_in(task, RIGHT)
    reviewing.flag(submission, user, "Look.")
    pilots.draw_pilot(benchmark, "agent", 1, seed=1)
    validating.request_validation(task, again=True)

    (task,) = retiring.retire(task, user, "Unfair.")
    lost_work.sweep()
    assert not Run.objects.filter(status__in=Run.OPEN)
    assert not status.failed(Run.objects.all())
    assert worklists.worklist(benchmark, "agent", submission.tool, user).total == 0
    assert not launches.open_tasks(benchmark)
    assert not reviewing.review_queue(benchmark)
    assert not unsettled_tasks(benchmark)
    assert health.validate_unready(benchmark) == status.progress_of(benchmark).tasks == 0
    with pytest.raises(InputError, match="is retired"):
        workspaces.take(task, submission.tool, user)
    with pytest.raises(InputError, match="0 ready tasks"):
        pilots.draw_pilot(benchmark, "agent", 1, seed=1)
    with pytest.raises(InputError, match="has no tasks"):
        exporting.export(benchmark, "swebench-tasks", tmp_path)

    retiring.restore(task, user)
    assert scores(benchmark) == [(1, 1, False)]
    assert list(reviewing.review_queue(benchmark)) == [submission]


def test_a_change_to_a_retired_task_runs_nothing_until_it_is_restored(shop):
    (task,) = shop.load(shop.record())
    benchmark, submission = task.benchmark, hand_in(task, RIGHT)
    retiring.retire(task, None, "Unfair.")
    shop.load(shop.record())
    configure(benchmark, Benchmark.objects.get().config + "timeout_seconds = 77\n")
    lost_work.sweep()
    submission.refresh_from_db()
    assert (Task.objects.get().state, submission.verdict) == ("retired", "resolved")
    assert not Run.objects.filter(status__in=Run.OPEN)

    retiring.restore(task, None)
    assert scores(benchmark) == [(0, 1, True)]
    work_off()
    assert scores(benchmark) == [(1, 1, False)]


def test_an_answer_to_a_retired_task_is_graded_and_counts_once_it_is_restored(shop):
    (task,) = shop.load(shop.record())
    retiring.retire(task, None, "Unfair.")
    submission = hand_in(task, RIGHT)
    assert (submission.verdict, submission.counted) == ("resolved", False)
    assert (Task.objects.get().state, scores(task.benchmark)) == ("retired", [])
    retiring.restore(task, None)
    assert scores(task.benchmark) == [(1, 1, False)]


def test_a_chain_goes_and_comes_back_whole():
    records = [script_record("test", "note", LANGUAGES["python"], n, "Write.", "true") for n in (1, 2)]
    chain = import_records("notes", records)
    hand_in(chain[0], diff("note", "one\n"), graded=False)
    hand_in(chain[1], diff("note", "two\n", "one\n"), graded=False)
    assert retiring.retire(chain[1], None, "Unfair.") == chain
    assert not Submission.objects.filter(counted=True)
    assert [task.state for task in retiring.restore(chain[0], None)] == ["pending"] * 2
    assert Submission.objects.filter(counted=True).count() == 2


def test_the_page_and_the_api_retire_and_keep_the_reason_from_evaluators(shop):
    (task,) = shop.load(shop.record())
    maintainer, evaluator = (member(task.benchmark, role) for role in (Role.MAINTAINER, Role.EVALUATOR))
    page, api, url = signed_in(maintainer), with_token(maintainer), task.get_absolute_url()
    assert "Give a reason" in page.post(f"{url}retire/", {"reason": " "}, follow=True).text
    assert "<b>" not in page.post(f"{url}retire/", {"reason": "It needs <b>secret_name"}, follow=True).text
    assert "secret_name" in page.get(url).text
    seen = signed_in(evaluator).get(url, {"tab": "validation"}).text
    assert ("retired the task" in seen, "secret_name" in seen) == (True, False)

    assert [
        row["state"] for row in api.post(f"/api/tasks/{task.pk}/restore", {}, "application/json").json()
    ] == ["pending"]
    assert api.post(f"/api/tasks/{task.pk}/retire", {}, "application/json").status_code == 400
    api.post(f"/api/tasks/{task.pk}/retire", {"reason": "Again."}, "application/json")
    assert api.get("/api/benchmarks/shop/tasks?state=retired").json()["count"] == 1


def test_the_command_retires_every_type_of_a_key_unless_told_one(shop_tasks, capsys):

    def retired(*arguments):
        call_command("retire", *arguments, "--json")
        return list(Task.objects.filter(state="retired").values_list("task_type", flat=True))

    assert retired("shop-1", "--reason", "Unfair.") == ["agent", "edit", "autocomplete"]
    assert '"task": "shop-1", "task_type": "edit", "retired": true' in capsys.readouterr().out
    assert retired("shop-1", "--undo", "--task-type", "edit") == ["agent", "autocomplete"]
    with pytest.raises(CommandError, match="The closest is shop-1"):
        retired("shop-11", "--undo")
    with pytest.raises(CommandError, match="Give a reason"):
        retired("shop-1")
