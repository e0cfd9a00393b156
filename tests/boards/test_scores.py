"""From rows in the database to rows of a leaderboard."""

import datetime
import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evaluations.models import Benchmark, ReportedScore, Submission, Task, Tool
from evaluations.scoring.filters import Filters
from evaluations.scoring.layout import Figure, Layout
from evaluations.services.boards.leaderboards import board_of
from evaluations.task_types import TASK_TYPES
from tests.support.results import add_field, add_results, add_tasks
from tests.support.shop import RIGHT, WRONG, hand_in

pytestmark = pytest.mark.django_db


def rows_of(slug="duel", **filters):
    board = board_of(Benchmark.objects.get(slug=slug), "agent", Filters(**filters))
    return {row.tool.name: row for row in board.rows}


def command(*arguments):
    out = io.StringIO()
    call_command(*arguments, stdout=out, stderr=io.StringIO())
    return (
        [json.loads(line) for line in out.getvalue().splitlines()]
        if "--json" in arguments
        else out.getvalue()
    )


def test_the_first_real_submission_counts_and_a_better_second_does_not(shop_tasks, admin_client):
    hand_in(shop_tasks["agent"], WRONG, "Second try")
    hand_in(shop_tasks["agent"], RIGHT, "Second try")
    hand_in(shop_tasks["agent"], RIGHT, "First try")
    rows = rows_of("shop")
    assert {name: (row.score, row.not_counted) for name, row in rows.items()} == {
        "First try": (1, 0),
        "Second try": (0, 1),
    }
    assert "No isolation" in admin_client.get("/b/shop/leaderboards/agent/").text


def test_the_denominator_is_every_ready_task():
    tasks = add_tasks("duel", [{}, {}, {}, {}, {"state": "quarantined"}, {"state": "pending"}])
    add_results(tasks, "A", "10--11")
    add_results(add_tasks("duel", 1, "edit"), "A", "1")
    add_results(add_tasks("other", 1), "A", "1")
    row = rows_of()["A"]
    assert (row.score, row.attempted, row.tasks, row.pending) == (0.25, 2, 4, 0)
    assert row.provisional, "an answer waits for its task to be validated"
    assert (row.cost_usd.value, row.seconds.value) == (None, None)


@pytest.mark.parametrize("sign", ["e", "?"])
def test_a_missing_verdict_makes_a_score_provisional(sign):
    add_results(add_tasks("duel", 2), "A", "1" + sign)
    assert rows_of()["A"].provisional


def test_declared_attempts_are_averaged_and_stopping_early_gains_nothing():
    tasks = add_tasks("duel", 2)
    for signs, cost in [("11", 1.0), ("0-", None), ("1-", 3.0)]:
        add_results(tasks, "A", signs, declared_attempts=3, cost_usd=cost)
    row = rows_of()["A"]
    assert (row.solved, row.attempted, row.attempts) == (1, 2, 4)
    assert (row.cost_usd.value, row.cost_usd.known) == (1.5, 2)


def test_a_graded_result_beats_a_reported_one():
    tasks = add_tasks("duel", [{}, {}, {"state": "listed"}, {"state": "pending"}])
    add_results(tasks, "A", "0---")
    add_results(tasks, "A", "-1--", counted=False, withdrawn=True)
    for task in tasks:
        ReportedScore.objects.create(task=task, tool=Tool.objects.get(), score=0.5)
    row = rows_of()["A"]
    assert (row.solved, row.tasks, row.sources) == (1.5, 4, {"graded": 1, "reported": 3})
    assert rows_of(source=("graded",))["A"].attempted == 1


def test_each_result_says_where_it_came_from():
    tasks = add_tasks("duel", 3)
    add_results(tasks, "A", "1--", source="produced")
    add_results(tasks, "A", "-1-", override="resolved")
    add_results(tasks, "A", "--1", outdated=True, counted=False)
    assert rows_of()["A"].sources == {"produced": 1, "overridden": 1}


@pytest.mark.parametrize(
    ("filters", "tasks", "strong", "weak"),
    [
        ({"repo": ("api",)}, 4, 4, 1),
        ({"repo": ("api", "cli")}, 8, 6, 2),
        ({"language": ("go",)}, 4, 2, 1),
        ({"size": ("31-100",)}, 6, 4, 1),
        ({"tag": ("bug",)}, 3, 3, 1),
        ({"difficulty": ("hard",), "language": ("go",)}, 2, 1, 1),
        ({"since": datetime.date(2025, 10, 15), "until": datetime.date(2025, 11, 15)}, 2, 1, 0),
    ],
)
def test_filters_choose_the_tasks(duel, filters, tasks, strong, weak):
    rows = rows_of(**filters)
    assert (rows["Strong"].tasks, rows["Strong"].solved, rows["Weak"].solved) == (tasks, strong, weak)


def test_common_tasks_are_those_of_the_tools_shown(duel):
    add_results(duel, "Late", "----------11")
    assert rows_of(common=True)["Late"].score == 1
    assert rows_of(common=True)["Strong"].score == 0
    assert rows_of(common=True, tool=("Strong", "Weak"))["Strong"].tasks == 12


def test_a_board_follows_verdicts_tasks_and_tools(duel):
    assert rows_of()["Weak"].solved == 2
    Submission.objects.filter(tool__name="Weak").update(verdict="resolved")
    Task.objects.filter(pk=duel[0].pk).update(state="quarantined")
    Benchmark.touch(duel[0].benchmark_id)
    assert rows_of()["Weak"].solved == 11
    Tool.objects.filter(name="Weak").update(name="Renamed", cutoff=datetime.date(2025, 3, 31))
    assert rows_of()["Renamed"].before_cutoff == 2
    assert rows_of(since=datetime.date(2025, 4, 1))["Renamed"].before_cutoff == 0


def test_a_task_type_adds_columns_from_its_metrics(monkeypatch):
    def figures(tasks, results):
        return [Figure("seen", "Seen", sum(sum(result.attempts[0].metrics.values()) for result in results))]

    monkeypatch.setattr(TASK_TYPES["agent"], "layout", Layout(metrics=("a",), figures=figures), raising=False)
    add_results(add_tasks("duel", 2), "A", "10", metrics={"a": 0.25, "b": 7})
    assert command("leaderboard", "--json")[0]["columns"] == {"seen": 0.5}


@pytest.mark.parametrize("view", ["", "agent/", "agent/charts/", "agent/tasks/", "agent/compare/"])
def test_a_larger_board_takes_no_more_queries(admin_client, view):
    counts = []
    for slug, tools, tasks in [("small", 2, 5), ("large", 6, 20)]:
        add_field(slug, tools, tasks)
        with CaptureQueriesContext(connection) as queries:
            assert admin_client.get(f"/b/{slug}/leaderboards/{view}").status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_commands_print_the_promised_fields(duel):
    first, second = command("leaderboard", "--benchmark", "duel", "--task-type", "agent", "--json")
    assert (
        first.items() >= {"tool": "Strong", "rank": 1, "score": 10 / 12, "attempted": 12, "tasks": 12}.items()
    )
    assert (first["low"], first["high"], second["rank"]) == pytest.approx((0.5520, 0.9530, 2), abs=1e-4)
    [found] = command("compare", "Weak", "Strong", "--task_type", "agent", "--json")
    assert (found["only_a"], found["only_b"], found["p_value"]) == (1, 9, 22 / 1024)
    assert "Strong leads Weak by 66.7 points" in command("compare", "Weak", "Strong")
    assert "10/12" in command("leaderboard")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["leaderboard", "--task_type", "agnet"], "no task type 'agnet'.*: agent"),
        (["leaderboard", "--benchmark", "nope"], "no benchmark 'nope'"),
        (["leaderboard", "--release", "v1"], "no release 'v1'"),
        (["compare", "Strong", "Nobody"], "'Nobody' has no agent result.*Strong, Weak"),
        (["token", "nobody"], "no active user 'nobody'"),
    ],
)
def test_the_commands_name_bad_input(duel, arguments, message):
    with pytest.raises(CommandError, match=message) as raised:
        command(*arguments)
    assert raised.value.returncode == 2
