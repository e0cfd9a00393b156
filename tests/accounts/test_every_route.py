"""Finds every route by itself, and calls it as each kind of visitor."""

import io
import re
import zipfile
from dataclasses import dataclass
from http.cookies import SimpleCookie

import pytest
from django.db import connection, reset_queries, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, path, reverse
from django.utils.regex_helper import normalize
from ninja.operation import PathView

from evaluations.models import Benchmark, ReportedScore, Role, Run, Submission, Task, Validation
from evaluations.sample import iterative
from evaluations.services.grading import reviewing
from evaluations.services.storage import assets
from evaluations.services.tasks.importing import import_records
from tests.support.people import member, signed_in, with_token
from tests.support.shop import WRONG, diff, hand_in
from webapp.access import Rule
from webapp.commandline.results import result_fields

PRIVATE = re.compile("Private name|shop-1|Discounts are ignored|Private tool")
GOLD = re.compile(r"test_discount|\.2f")
WRITE = re.compile(r'(INSERT INTO|UPDATE|DELETE FROM) "evaluations_(?!apitoken)')


@dataclass(frozen=True)
class Route:
    template: str
    parameters: dict
    method: str
    rule: Role | Rule | None
    api: bool = False

    def url(self, known):
        unknown = {"IntConverter": 1, "UUIDConverter": "00000000-0000-0000-0000-000000000000"}
        values = {name: known.get(name, unknown.get(kind, "x")) for name, kind in self.parameters.items()}
        return "/" + self.template % values


def routes(patterns=None, regex="", converters=None, namespace=None):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        whole = regex + entry.pattern.regex.pattern.removeprefix("^")
        kinds = (converters or {}) | entry.pattern.converters
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, whole, kinds, entry.namespace or namespace)
            continue
        template, names = normalize(whole)[0]
        parameters = {name: type(kinds.get(name)).__name__ for name in names}
        for method, rule, api in rules_of(entry, namespace):
            yield Route(template, parameters, method, rule, api)


def rules_of(entry, namespace):
    """Each method that is worth calling, with its declared rule and whether it takes a token."""
    if namespace == "admin":
        return [("GET", Rule.ANYONE if entry.name in ("login", "logout") else Rule.ADMINISTRATOR, False)]
    if entry.name == "api-root":  # Django Ninja's own, which is always a 404.
        return [("GET", Rule.ANYONE, False)]
    cells = [cell.cell_contents for cell in getattr(entry.callback, "__closure__", None) or []]
    if view := next((cell for cell in cells if isinstance(cell, PathView)), None):
        return [
            (
                method,
                getattr(operation.auth_callbacks[0], "rule", None) if operation.auth_callbacks else None,
                True,
            )
            for operation in view.operations
            for method in operation.methods
        ]
    return [(method, getattr(entry.callback, "rule", None), False) for method in ("GET", "POST")]


def test_every_route_declares_its_rule():
    found = list(routes())
    assert [route.template for route in found if route.rule is None] == []
    assert {"api/tasks/%(task_id)s/submissions", "admin/", "b/%(slug)s/members/"} <= {
        r.template for r in found
    }


def test_a_route_with_no_rule_is_noticed():
    assert {route.rule for route in routes([path("forgotten/", lambda request: None)])} == {None}


def expected_refusal(route, user, role):
    """The status that the route's rule calls for, or None if the visitor is let in."""
    if isinstance(route.rule, Role):
        status = 404 if role is None else 403 if role < route.rule else None
    elif route.rule == Rule.ADMINISTRATOR:
        status = None if user and user.is_superuser else 403
    else:
        status = 403 if route.rule == Rule.SIGNED_IN and not user else None
    return status if user or not status else 401


def status_of(response, user):
    """Being sent to sign in counts as a 401, or as a 403 for a user whom the admin site turns away."""
    if response.status_code == 302 and re.match(r"/(sign-in|admin/login)/\?next=", response["Location"]):
        return 403 if user else 401
    return response.status_code


@pytest.fixture
def known(shop_tasks):
    submission = hand_in(shop_tasks["agent"], WRONG, "Private tool")
    assert submission.verdict == "unresolved"
    Benchmark.objects.update(name="Private name")
    return {
        "slug": "shop",
        "environment": "shop",
        "task_type": "agent",
        "task_id": submission.task_id,
        "tool_id": submission.tool_id,
        "submission_id": submission.pk,
        "run_id": submission.run_id,
        "step_id": submission.run.steps.last().pk,
        "app_label": "evaluations",
    }


def faults_of(known, user, role):
    options = {"raise_request_exception": False}
    browser = signed_in(user, **options) if user else Client(**options)
    script = with_token(user, **options) if user else browser
    session = {name: cookie.value for name, cookie in browser.cookies.items()}
    for route in routes():
        browser.cookies = SimpleCookie(session)  # The last route may have signed it out.
        url, refusal = route.url(known), expected_refusal(route, user, role)
        reset_queries()  # Django keeps only so many, and would then show no write.
        with transaction.atomic(), CaptureQueriesContext(connection) as queries:
            response = (script if route.api else browser).generic(route.method, url)
            text = response.getvalue().decode(errors="replace")
            transaction.set_rollback(True)
        status, call = status_of(response, user), f"{route.method} {url}"
        asks_for_more = status == 401 and route.rule not in (Rule.ANYONE, Rule.OWN_SECRET)
        if status != refusal if refusal else status >= 500 or asks_for_more:
            yield f"{call} gave {status}, and its rule is {route.rule!r}"
        if role is None and PRIVATE.search(text):
            yield f"{call} shows a private benchmark"
        if role != Role.MAINTAINER and GOLD.search(text):
            yield f"{call} shows gold or a hidden test"
        reads_only = (role or 0) < Role.EVALUATOR and route.rule != Rule.SIGNED_IN
        if reads_only and any(WRITE.match(query["sql"]) for query in queries):
            yield f"{call} changed data"


def test_each_visitor_gets_what_each_rule_says(known, admin_user, settings):
    settings.REQUESTS_PER_MINUTE = 10**6
    benchmark = Benchmark.objects.get()
    outsider = member(benchmark, None)
    visitors = [(None, None), (outsider, None), *((member(benchmark, role), role) for role in Role)]
    faults = [
        f"{user or 'stranger'}: {fault}"
        for user, role in [*visitors, (admin_user, Role.MAINTAINER)]
        for fault in faults_of(known, user, role)
    ]
    Benchmark.objects.update(public=True)
    for user in (None, outsider):
        faults += [
            f"{user or 'stranger'}, in public: {fault}" for fault in faults_of(known, user, Role.VIEWER)
        ]
    assert not faults, "\n".join(faults)


# The same routes over results in other states, each with words planted where only some may read.

TABS = ["tests", "diff", "logs", "details", "review", "submissions", "gold", "validation"]
SUBJECTS = {"slug", "task_id", "submission_id", "run_id"}


def everything_read(user, submission):
    """The text of each GET that names the submission, its runs, task or benchmark, by its address."""
    task = submission.task
    known = {
        "slug": task.benchmark.slug,
        "task_type": task.task_type,
        "task_id": task.pk,
        "tool_id": submission.tool_id,
        "submission_id": submission.pk,
    }
    runs = [submission.run, *Run.objects.filter(version=submission.version, role="gold")[:1]]
    urls = {
        route.url(known | {"run_id": run.pk, "step_id": getattr(run.steps.last(), "pk", 1)})
        for route in routes()
        for run in runs
        if route.method == "GET" and SUBJECTS & route.parameters.keys()
    }
    pages = [subject.get_absolute_url() for subject in (task, submission, *runs)]
    urls |= {f"{page}?tab={tab}" for page in pages for tab in TABS}
    urls |= {f"{url}?format=json" for url in urls if "/leaderboards/" in url}
    urls.add(reverse("reported", args=[task.benchmark.slug]) + "?show=all")
    client = signed_in(user) if user else Client()
    return {url: client.get(url).getvalue().decode(errors="replace") for url in sorted(urls)}


def holding(pattern, texts):
    return [url for url, text in texts.items() if re.search(pattern, text)]


@pytest.fixture
def readers(shop_tasks, settings):
    """A stranger and an evaluator, on a public benchmark."""
    settings.REQUESTS_PER_MINUTE = 10**6
    Benchmark.objects.update(public=True)
    return [None, member(shop_tasks["agent"].benchmark, Role.EVALUATOR)]


def through_api(user, submission):
    client = with_token(user) if user else Client()
    found = client.get(f"/api/submissions/{submission.pk}").json()
    return found["verdict"], found["reason"]


@pytest.mark.any_database
def test_the_log_behind_a_quarantine_is_for_maintainers(shop, readers, admin_user):
    config = shop.config.replace("install = []", 'install = ["echo planted-$((6 * 7)); false"]')
    [task] = import_records("shop", [shop.record()], config_text=config)
    submission = hand_in(task, WRONG)
    assert submission.task.state == "quarantined"
    assert "planted-42" in through_api(admin_user, submission)[1]
    for user in readers:
        assert holding("planted", everything_read(user, submission)) == []
        assert through_api(user, submission) == (None, "The task is quarantined, so nothing is graded.")


@pytest.mark.any_database
def test_the_log_behind_an_error_is_for_maintainers(shop_tasks, readers, admin_user):
    submission = hand_in(shop_tasks["agent"], WRONG)
    Run.objects.update(verdict="error", reason="planted log", worker="planted host")
    Validation.objects.update(state="failed", reason="planted log")
    Submission.objects.update(verdict="error")
    assert through_api(admin_user, submission) == ("error", "planted log")
    for user in readers:
        assert holding("planted", everything_read(user, submission)) == []
        assert through_api(user, submission) == ("error", "The run failed through no fault of the tool.")

    Run.objects.update(status="queued", verdict="")  # It is to be tried again.
    Submission.objects.update(verdict="")
    assert holding("planted", everything_read(None, submission)) == []


def test_a_sealed_result_and_a_locked_prompt_show_nowhere(readers, admin_user):
    chain = import_records("shop", iterative.tasks())
    hand_in(chain[0], diff("a.py", "a\n"), graded=False)
    transcript = assets.save_bytes(b"locked words")
    second = hand_in(chain[1], diff("b.py", "b\n"), graded=False, notes="locked words", transcript=transcript)
    Task.objects.update(state="ready")
    Task.objects.filter(pk=chain[1].pk).update(title="locked words")
    Run.objects.update(status="finished")
    second.runs.update(verdict="out_of_memory", reason="sealed words")
    Submission.objects.filter(pk=second.pk).update(verdict="out_of_memory")
    ReportedScore.objects.create(task=chain[1], tool=second.tool, score=1)
    sealed = r'sealed words|Out of memory</span>|"verdict": "out_of_memory"|"result": "Out of memory'
    locked = "locked words|--top"
    assert holding(sealed, seen := everything_read(admin_user, second)) and holding(locked, seen)
    stranger, evaluator = readers
    assert holding(sealed, everything_read(stranger, second)) == []
    assert holding(f"{sealed}|{locked}", everything_read(evaluator, second)) == []

    def found_by_searching(user):
        client = signed_in(user)
        by_verdict = client.get("/api/benchmarks/shop/submissions", {"verdict": "out_of_memory"}).json()
        return by_verdict["count"], len(client.get("/b/shop/", {"q": "locked wo"}).context["rows"])

    assert [found_by_searching(user) for user in (admin_user, evaluator)] == [(1, 1), (0, 0)]


def test_an_edit_tasks_title_shows_only_above_its_prompt(shop_tasks, readers):
    submission = hand_in(shop_tasks["edit"], WRONG)
    task = submission.task
    for user in readers:
        beside_prompt = (f"/api/tasks/{task.pk}", f"/api/tasks/{task.pk}/start", task.get_absolute_url())
        shown = holding("Apply the discount", everything_read(user, submission))
        assert shown and all(url.partition("?")[0] in beside_prompt for url in shown), shown
    listed = Client().get("/api/benchmarks/shop/tasks").json()["items"]
    assert {row["title"] for row in listed} == {"Discounts are ignored"}
    assert Client().get("/b/shop/", {"q": "Apply the"}).context["rows"] == []


def test_a_reason_is_that_of_the_verdict_beside_it(shop_tasks, readers, admin_user):
    submission = hand_in(shop_tasks["agent"], WRONG, notes="planted note")
    machine = submission.run.reason

    def everywhere():
        submission.refresh_from_db()
        printed = result_fields(submission, submission.run)
        answers = {through_api(user, submission) for user in (*readers, admin_user)}
        assert answers == {(printed["verdict"], printed["reason"])}
        assert printed["reason"] in Client().get(reverse("submissions", args=["shop"])).text
        return answers.pop()

    assert everywhere() == ("unresolved", machine)
    reviewing.override(submission, admin_user, "resolved", "The test is too strict.")
    assert everywhere() == ("resolved", "Decided by a reviewer. The test is too strict.")
    assert holding(f"planted|{GOLD.pattern}", everything_read(None, submission)) == []

    site = signed_in(admin_user).get(reverse("board_site", args=["shop"])).getvalue()
    with zipfile.ZipFile(io.BytesIO(site)) as archive:
        files = {name: archive.read(name).decode() for name in archive.namelist() if "/" not in name}
    assert holding("Tool A", files)
    assert holding(f"planted|too strict|shop-1|Discounts|{GOLD.pattern}", files) == []

    Submission.objects.update(override="", verdict="")  # As when the task has changed since its run.
    assert everywhere() == (None, "It has yet to be graded on the task as that is now.")
    assert machine not in Client().get(submission.get_absolute_url()).text
