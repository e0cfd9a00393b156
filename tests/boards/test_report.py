"""The decision report."""

import datetime
import html
import io
import json
import re

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from evaluations.models import Benchmark, Submission, Tool
from evaluations.services.boards.leaderboards import sheet_of
from evaluations.services.boards.releases import create_release
from tests.support.results import add_results, add_tasks


@pytest.fixture
def report(db, tmp_path):
    def write(*flags):
        out, path = io.StringIO(), tmp_path / "report.html"
        call_command("report", path, "--json", *flags, stdout=out)
        page = path.read_text("utf-8")
        text = html.unescape(re.sub(r"\s+", " ", re.sub("<[^>]+>", " ", page.partition("<body>")[2])))
        return json.loads(out.getvalue()) | {"page": page, "text": text}

    return write


def test_a_proven_lead_is_recommended_with_its_price_strengths_and_failures(duel, report):
    found = report()
    assert (found["leader"], found["decided"]) == ("Strong", True)
    for expected in (
        "Choose Strong: it solved 10 of 12 tasks, against 2 for Weak",
        "$2.40 1 min 48 s",  # Twelve attempts at $2 and 90 s, for ten solved tasks.
        "$3.00 12 min",
        "9 tasks that no other tool solved",
        "Repository web: 4 of 4, against 0",
        "Missed the target tests: 5 Broke other tests: 2 Did not apply: 2 Timed out: 1",
        "Every tool attempted every task.",
    ):
        assert expected in found["text"]
    assert not re.search(r"<script|src=|url\(|href=\"(?!data:)|task-\d", found["page"])


def test_a_lead_that_chance_explains_says_what_would_settle_it(report):
    tasks = add_tasks("close", 10)
    add_results(tasks, "<b>Dear</b>", "1111110000", cost_usd=3)
    add_results(tasks, "Cheap", "111100010-", cost_usd=1)
    found = report()
    assert (found["leader"], found["decided"], "<b>Dear" in found["page"]) == ("<b>Dear</b>", False, False)
    assert re.search(r"No clear winner: .* but Cheap could be as good.*about \d+ more tasks", found["text"])
    assert "Let Cheap take the 1 task that it has not attempted." in found["text"]
    assert "Cheap is the cheaper of the two: $1.80 for a solved task, against $5.00." in found["text"]


@pytest.mark.parametrize(
    ("a", "b", "leader", "said"),
    [
        ("11110000", "00001111", None, "A and B each solved 4 of 8 tasks"),
        ("1111111?", "00000000", "A", "No clear winner yet"),
        ("????????", "????????", None, "16 results await a verdict"),
        ("11111111", "--------", "A", "only A has results"),
    ],
)
def test_nothing_is_decided_on_a_tie_a_pending_result_or_one_tool(report, a, b, leader, said):
    tasks = add_tasks("open", 8)
    add_results(tasks, "A", a)
    add_results(tasks, "B", b)
    found = report()
    assert (found["leader"], found["decided"], said in found["text"]) == (leader, False, True)


def test_it_says_when_the_leader_rests_on_overrides_or_on_tasks_that_a_model_may_have_seen(report):
    dates = [{"date": datetime.date(2024, month, 1)} for month in range(1, 7)]
    tasks = add_tasks("shaky", [*dates, {"state": "quarantined"}])[:6]
    overridden = add_results(tasks, "A", "111100")[:2]
    add_results(tasks, "B", "001110")
    Submission.objects.filter(pk__in=[each.pk for each in overridden]).update(override="resolved")
    Tool.objects.filter(name="A").update(cutoff=datetime.date(2024, 1, 15))
    text = report()["text"]
    assert "2 tasks on which a person overrode a verdict. On the other 4 tasks, B leads, but not" in text
    assert re.search("1 task dated before a model's cut-off[^.]*. On the other 5 tasks, no tool leads", text)
    assert "No score counts 1 task in quarantine." in text
    assert "No cut-off date is given for B." in text


def test_a_release_is_reported_as_it_was_frozen(duel, report, admin_client):
    benchmark = Benchmark.objects.get()
    create_release(benchmark, "v1", [sheet_of(benchmark, "agent")], user=None)
    add_results(duel, "Later", "111111111111")
    assert (report()["leader"], report("--release", "v1")["leader"]) == ("Later", "Strong")

    address = reverse("board_report", args=["duel", "agent"])
    assert (
        f"{address}?release=v1"
        in admin_client.get(reverse("leaderboard", args=["duel", "agent"]), {"release": "v1"}).text
    )
    assert admin_client.get(address, {"release": "v1"}).text == report("--release", "v1")["page"]
    assert "a selection of the benchmark" in admin_client.get(address, {"repo": "api"}).text


def test_no_result_or_no_folder_is_bad_input(db, tmp_path):
    tasks = add_tasks("bare", 2)
    with pytest.raises(CommandError, match="nothing to report"):
        call_command("report", tmp_path / "report.html")
    add_results(tasks, "A", "10")
    with pytest.raises(CommandError, match="Cannot write"):
        call_command("report", tmp_path / "missing" / "report.html")
    assert list(tmp_path.iterdir()) == []
