"""Queries and memory follow what is shown or imported, and not the size of the benchmark."""

import json
import tracemalloc

import pytest
from django.db import connection
from django.db.models.signals import post_init
from django.test.utils import CaptureQueriesContext

from evaluations.models import ReportedScore, Role, Submission, Task
from evaluations.services.tasks import exporting
from evaluations.services.tasks.importing import import_records
from tests.support.large_benchmark import SMALL, TESTS, TOOLS, fill, report_scores
from tests.support.people import member, signed_in
from webapp.views import datasets, health

pytestmark = pytest.mark.django_db


def queries_of(action, *arguments):
    with CaptureQueriesContext(connection) as queries:
        action(*arguments)
    return len(queries)


def peak_bytes_of(action, *arguments):
    tracemalloc.start()
    try:
        action(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def rows_loaded_by(action, *arguments):
    loaded = []

    def note(sender, **signal):
        loaded.append(sender)

    post_init.connect(note)
    try:
        action(*arguments)
    finally:
        post_init.disconnect(note)
    return len(loaded)


def test_importing_a_task_reads_no_other_task():
    def import_again(benchmark):
        with CaptureQueriesContext(connection) as queries, connection.cursor() as cursor:
            import_records(benchmark.slug, [SMALL.record])
            selects = [query["sql"] for query in queries if query["sql"].startswith("SELECT")]
            return sum(len(cursor.execute(sql).fetchall()) for sql in selects)

    assert import_again(fill(2)) == import_again(fill(12))


def test_the_report_is_written_a_task_at_a_time(tmp_path):
    benchmark = fill(4, outcomes=True)
    assert queries_of(exporting.export, benchmark, "report", tmp_path) <= 2 + 3 * 4
    text = (tmp_path / "Tool 0" / "report.json").read_text()
    report = json.loads(text)
    assert text == json.dumps(report, indent=2) + "\n" and len(report) == 4
    assert len(report["small-4"]["tests_status"]["PASS_TO_PASS"]["success"]) == TESTS - 3
    pieces = exporting.FORMATS["report"].write(benchmark.tasks.all())
    assert queries_of(next, pieces) <= 1 + 3


def test_the_health_page_holds_the_findings_of_one_page(admin_client, monkeypatch):
    monkeypatch.setattr(health, "PAGE_SIZE", 2)
    few, many = (f"/b/{fill(tasks).slug}/health/" for tasks in (25, 100))
    page = admin_client.get(many, {"page": 50})
    assert [row.task.key for row in page.context["page"]] == ["small-99", "small-100"]
    assert (page.context["total"], page.context["median_tests"]) == (100, TESTS)
    assert peak_bytes_of(admin_client.get, many) < 1.5 * peak_bytes_of(admin_client.get, few)


@pytest.mark.parametrize("show", ["", "all"])
def test_the_reported_scores_page_loads_one_page(admin_client, monkeypatch, show):
    monkeypatch.setattr(datasets, "ROWS_A_PAGE", TOOLS)
    few, many = (f"/b/{report_scores(fill(tasks)).slug}/reported/?show={show}" for tasks in (4, 8))
    assert rows_loaded_by(admin_client.get, many) == rows_loaded_by(admin_client.get, few)


def test_reported_scores_are_compared_with_the_share_of_attempts_that_resolved(admin_client):
    benchmark = report_scores(fill(1))
    ReportedScore.objects.update(score=1)
    first, second, third, *_ = Submission.objects.order_by("pk")
    Submission.objects.filter(pk=second.pk).update(tool=first.tool, verdict="unresolved")
    Submission.objects.filter(pk=third.pk).update(verdict="error")
    shown = admin_client.get(f"/b/{benchmark.slug}/reported/").context
    assert (shown["total"], shown["graded"], shown["differing"]) == (TOOLS, TOOLS - 2, 1)
    assert [row.graded for row in shown["page"]] == [0.5]
    ReportedScore.objects.filter(tool=first.tool).update(score=0.504)
    assert admin_client.get(f"/b/{benchmark.slug}/reported/").context["differing"] == 0


@pytest.mark.parametrize(("status", "url"), [("queued", "/queue/"), ("cancelled", "/queue/?show=failed")])
def test_the_queue_page_takes_as_many_queries_for_a_chain_of_any_length(status, url):
    benchmark = fill(5)
    client, runs = signed_in(member(benchmark, Role.MAINTAINER)), benchmark.runs.filter(kind="grade")
    Task.objects.update(chain="one chain")
    runs.filter(pk=runs.first().pk).update(status=status, verdict="")
    one = queries_of(client.get, url)
    runs.update(status=status, verdict="")
    assert queries_of(client.get, url) == one <= 20
    assert len(client.get(url).context["rows"]) == 50
