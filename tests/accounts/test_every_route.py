"""Finds every route by itself, and calls it as each kind of visitor."""

import re
from dataclasses import dataclass
from http.cookies import SimpleCookie

import pytest
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, path
from django.utils.regex_helper import normalize
from ninja.operation import PathView

from evaluations.models import Benchmark, Role
from tests.support.people import member, signed_in, with_token
from tests.support.shop import WRONG, hand_in
from webapp.access import Rule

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
