"""The leaderboard of the tasks whose audit has no open finding."""

from django.core.management import call_command

from evaluations.models import Benchmark
from evaluations.models.audits import StoredFinding
from evaluations.scoring.filters import Filters
from evaluations.services.boards import leaderboards, releases
from evaluations.services.tasks import auditing

BOARD = "/b/duel/leaderboards/agent/"


def mark(tasks):
    found = [StoredFinding.objects.create(task=task, identity="a", kind="thin_prompt") for task in tasks]
    Benchmark.touch(tasks[0].benchmark_id)
    return found


def test_the_board_says_when_the_fair_tasks_have_another_leader(duel, admin_client, capsys):
    assert 'name="fair"' not in admin_client.get(BOARD).text
    mark(duel[1:9])
    page = admin_client.get(BOARD).text
    assert ('name="fair"' in page, "Strong, Weak share the lead" in page) == (True, True)

    (last,) = mark(duel[9:10])
    note = "On the 3 tasks with no open finding, Weak leads. On all 12, Strong leads."
    for url in (BOARD, f"{BOARD}?fair=1", "/b/duel/leaderboards/"):
        assert note in admin_client.get(url).text
    rows = admin_client.get(BOARD, {"fair": 1, "format": "json"}).json()
    assert [(row["tool"], row["solved"], row["tasks"]) for row in rows] == [("Weak", 2, 3), ("Strong", 1, 3)]
    call_command("leaderboard", "--fair", "--json")
    printed = capsys.readouterr()
    assert (note in printed.err, '"tasks": 3' in printed.out) == (True, True)

    for finding in StoredFinding.objects.exclude(pk=last.pk):
        auditing.dismiss(finding, None, "It says enough.")
    assert "The leader differs" not in admin_client.get(BOARD).text


def test_a_release_keeps_the_findings_of_its_day(duel):
    benchmark, (finding,) = duel[0].benchmark, mark(duel[:1])
    release = releases.create_release(benchmark, "v1", [leaderboards.sheet_of(benchmark, "agent")], user=None)
    auditing.dismiss(finding, None, "It says enough.")
    boards = [leaderboards.board_of(benchmark, "agent", Filters(fair=True), each) for each in (release, None)]
    assert [len(board.sheet.tasks) for board in boards] == [11, 12]
