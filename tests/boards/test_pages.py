import csv
import datetime
import io
import json
import re
import zipfile

import pytest
from plotly.graph_objects import Figure

from evaluations.models import Benchmark, ReportedScore, Submission, Task, Tool
from evaluations.models.releases import Release
from evaluations.scoring.export import as_csv, as_markdown
from evaluations.services.evaluating import pilots
from evaluations.services.queueing import queue
from tests.support.results import add_field, add_results, add_tasks

OVERVIEW = "/b/duel/leaderboards/"
BOARD = OVERVIEW + "agent/"


def views(tool="Weak"):
    tool_id = Tool.objects.get(name=tool).pk
    return [OVERVIEW, *(BOARD + view for view in ("", "charts/", "tasks/", "compare/", f"tools/{tool_id}/"))]


def exported(client, url, **query):
    return client.get(url, query | {"format": "json"}).json()


def test_every_view_exports_what_its_filters_show(duel, admin_client):
    for url in views():
        records = exported(admin_client, url, repo="api")
        assert records
        assert records != exported(admin_client, url)
        table = admin_client.get(url, {"repo": "api", "format": "csv"}).content.decode("utf-8-sig")
        assert len(list(csv.DictReader(io.StringIO(table)))) == len(records)
        assert admin_client.get(url, {"repo": "api", "format": "md"}).text.count("\n") == len(records) + 2


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "\r1"])
def test_a_spreadsheet_takes_no_name_for_a_formula(name):
    [row] = csv.DictReader(io.StringIO(as_csv([{"tool": name, "difference": -0.5}])[1:], newline=""))
    assert row == {"tool": "'" + name, "difference": "-0.5"}


def test_markdown_keeps_names_as_text():
    table = as_markdown([{"tool": "a|b\n<i>[x](y)", "cost": None}])
    assert table.splitlines()[2] == r"| a\|b \<i\>\[x\](y) | " + "\N{EN DASH} |"


@pytest.mark.parametrize(
    "query",
    ["repo=nothing", "repo=%00&tool=%00", "common=1&tool=Weak", "pilot=1", "page=x&sort=x", "pair=x&pair=x"],
)
def test_odd_addresses_still_give_a_page(duel, admin_client, query):
    for url in views():
        for ending in ("", "&format=csv"):
            assert admin_client.get(f"{url}?{query}{ending}").status_code == 200


def test_tools_with_no_task_in_common_give_an_empty_view(db, admin_client):
    tasks = add_tasks("duel", 2)
    add_results(tasks, "Weak", "1-")
    add_results(tasks, "Strong", "-1")
    for url in views():
        assert "No result matches" in admin_client.get(url, {"common": 1}).text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("since=soon", "must be a date"),
        ("since=2025-02-01&until=2025-01-01", "before it starts"),
        ("release=%00", "no release"),
        ("format=xlsx", "The formats are"),
    ],
)
def test_a_faulty_address_is_explained(duel, admin_client, query, message):
    response = admin_client.get(f"{BOARD}?{query}")
    assert response.status_code == 400
    assert message in response.text


def test_the_matrix_marks_tasks_that_all_or_none_solve(duel, admin_client):
    add_tasks("duel", 1)
    marks = {row["task"]: row["solved_by"] for row in exported(admin_client, BOARD + "tasks/")}
    assert (marks["task-0"], marks["task-1"], marks["task-10"], marks["task-12"]) == (
        "all",
        "some",
        "none",
        "",
    )
    page = admin_client.get(BOARD + "tasks/", {"solved_by": "none"}).text
    linked = {int(pk) for pk in re.findall(r'class="square bad" href="\D+(\d+)', page)}
    assert linked == set(duel[10].submissions.values_list("pk", flat=True))


def test_a_tools_page_says_why_it_failed(duel, admin_client):
    outcomes = admin_client.get(views()[-1]).context["outcomes"]
    assert {label: count for _, label, count, *_ in outcomes} == {
        "Resolved": 2,
        "Missed the target tests": 5,
        "Broke other tests": 2,
        "Did not apply": 2,
        "Timed out": 1,
    }
    assert [row["task"] for row in exported(admin_client, views()[-1], outcome="timed_out")] == ["task-9"]


def test_only_maintainers_see_the_results_of_an_unfinished_chain(db, admin_client, client):
    facts = [{"chain": f"p{number // 2}/python", "position": number % 2} for number in range(4)]
    add_results(add_tasks("duel", facts), "Weak", "101-")
    Benchmark.objects.update(public=True)
    assert [row["score"] for row in exported(admin_client, views()[-1])] == [1, 0, 1, None]
    assert [row["score"] for row in exported(client, views()[-1])] == [1, 0, None, None]
    verdicts = [row["verdict"] for row in client.get("/api/benchmarks/duel/submissions").json()["items"]]
    assert verdicts == ["resolved", "unresolved", None]


def test_sorting_keeps_ranks_and_puts_the_unknown_last(duel, admin_client):
    add_results(duel, "Free?", "1" * 12)
    rows = exported(admin_client, BOARD, sort="cost")
    assert [(row["tool"], row["rank"]) for row in rows] == [("Weak", 3), ("Strong", 2), ("Free?", 1)]


def test_a_board_can_be_scored_on_the_pilot(duel, admin_client):
    pilots.draw_pilot(duel[0].benchmark, "agent", 5, seed=1)
    assert [row["tasks"] for row in exported(admin_client, BOARD, pilot=1)] == [5, 5]


def test_a_page_polls_only_while_runs_are_open(duel, admin_client):
    assert not admin_client.get(BOARD).context["poll_url"]
    queue.enqueue(duel[0].benchmark, "grade", {}, None)
    url = admin_client.get(BOARD).context["poll_url"]
    assert admin_client.get(url, headers={"HX-Request": "true"}).status_code == 204
    add_results(duel, "Newcomer", "1" * 12)
    assert "Newcomer" in admin_client.get(url, headers={"HX-Request": "true"}).text


def test_charts_are_valid_plotly_and_a_tool_keeps_its_colour(db, admin_client):
    add_field("duel", 3, 20)
    charts = admin_client.get(BOARD + "charts/").context["charts"]
    assert [chart.name for chart in charts] == [
        "scores",
        "repo",
        "size",
        "language",
        "difficulty",
        "cost",
        "time",
    ]
    charts += admin_client.get(BOARD + "charts/", {"tool": "Tool 2"}).context["charts"]
    traces = [trace for chart in charts for figure in chart.figures for trace in Figure(figure).data]
    assert len({trace.marker.color or trace.line.color for trace in traces if trace.name == "Tool 2"}) == 1
    assert {trace.type for trace in traces} == {"scatter", "bar", "scatterpolar"}


def test_a_release_never_changes(duel, admin_client):
    Tool.objects.filter(name="Weak").update(cutoff=datetime.date(2025, 6, 1))
    ReportedScore.objects.create(task=duel[0], tool=Tool.objects.create(name="Paper"), score=0.5)
    urls = views()
    before = [exported(admin_client, url, language="python") for url in urls]
    admin_client.post("/b/duel/releases/?language=python", {"name": "v1.0"})

    add_results(add_tasks("duel", [{"language": "python"}] * 3), "Weak", "111")
    Submission.objects.filter(tool__name="Strong").delete()
    Task.objects.filter(pk=duel[1].pk).delete()
    Tool.objects.filter(name="Weak").update(name="Renamed")
    Benchmark.touch(duel[0].benchmark_id)

    caveats = {"caveats": "This release was frozen from a filtered view: Language: python."}
    frozen = [[record | caveats for record in records] for records in before]
    assert [exported(admin_client, url, release="v1.0") for url in urls] == frozen
    assert exported(admin_client, BOARD, language="python") != before[1]
    assert all("It never changes" in admin_client.get(url, {"release": "v1.0"}).text for url in urls)


def test_a_release_needs_a_new_name_and_every_verdict(duel, admin_client):
    def freeze(name):
        return admin_client.post("/b/duel/releases/", {"name": name}, follow=True).text

    assert "Name the release" in freeze("a/b")
    assert "It never changes" in freeze("v1")
    assert "already" in freeze("v1")
    add_results(duel, "Unlucky", "e" + "-" * 11)
    assert "1 result awaits a verdict" in freeze("v2")
    assert [release.name for release in Release.objects.all()] == ["v1"]


def test_the_static_site_holds_nothing_private(db, admin_client, admin_user):
    facts = [
        {"key": f"SECRET-{n}", "repo": f"SECRET-{n}", "title": "SECRET", "tags": ["SECRET"]} for n in range(3)
    ]
    add_results(add_tasks("duel", facts), "Strong", "110", user=admin_user, notes="SECRET", cost_usd=1.0)
    Benchmark.objects.update(description="SECRET", config="SECRET")
    archive = zipfile.ZipFile(io.BytesIO(admin_client.get(OVERVIEW + "site.zip").content))
    pages = {
        name: archive.read(name).decode() for name in archive.namelist() if not name.startswith("static/")
    }
    assert json.loads(pages["agent.json"])[0]["solved"] == 2
    for text in pages.values():
        assert not re.search(r"SECRET|admin|csrf|/b/duel|testserver", text)
        assert set(re.findall(r'(?:href|src)="([^"]*)"', text)) <= set(archive.namelist())
