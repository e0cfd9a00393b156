"""What each kind of person may do to a submission, a run and a tool."""

import pytest
from django.contrib.auth.models import AnonymousUser

from evaluations.models import Benchmark, Role, Run, Submission, Tool
from evaluations.services.people import accounts, permissions
from evaluations.services.people.tools import tool_named
from tests.support.people import member, signed_in
from tests.support.shop import WRONG, hand_in


@pytest.fixture
def people(shop_tasks):
    benchmark = shop_tasks["agent"].benchmark
    roles = {"owner": Role.EVALUATOR, "colleague": Role.EVALUATOR, "maintainer": Role.MAINTAINER}
    return {name: member(benchmark, role, name) for name, role in (roles | {"viewer": Role.VIEWER}).items()}


@pytest.fixture
def submission(shop_tasks, people):
    tool_named("Tool A", people["owner"])
    return hand_in(shop_tasks["agent"], WRONG, graded=False, user=people["owner"])


def who(rule, subject, people):
    return {name for name, user in (people | {"stranger": AnonymousUser()}).items() if rule(user, subject)}


def test_who_may_act_on_a_submission(submission, people):
    assert who(permissions.may_flag, submission, people) == {"owner", "colleague", "maintainer"}
    for rule in (permissions.may_withdraw, permissions.may_correct):
        assert who(rule, submission, people) == {"owner", "maintainer"}
    for rule in (permissions.may_override, permissions.may_agree_to_withdrawal, permissions.may_rerun):
        assert who(rule, submission, people) == {"maintainer"}
    assert who(permissions.may_cancel, submission.run, people) == {"owner", "maintainer"}

    submission.run.status, submission.source = Run.Status.CANCELLED, Submission.Source.PRODUCED
    assert who(permissions.may_rerun, submission, people) == {"owner", "maintainer"}
    assert who(permissions.may_correct, submission, people) == {"maintainer"}


@pytest.mark.parametrize("role", [None, Role.VIEWER])
def test_a_former_evaluator_keeps_no_right_over_their_work_or_tool(submission, people, role):
    browser, url = signed_in(people["owner"]), f"/tools/{submission.tool_id}/"
    assert browser.post(url, {"name": "Renamed"}).status_code == 302
    Benchmark.objects.update(public=True)
    accounts.set_role(submission.task.benchmark, people["owner"], role)
    assert browser.post(url, {"name": "Spoiled"}).status_code == 403
    assert Tool.objects.get().name == "Renamed"
    assert who(permissions.may_edit_tool, submission.tool, people) == {"maintainer"}
    for rule in (permissions.may_withdraw, permissions.may_correct):
        assert who(rule, submission, people) == {"maintainer"}
    assert who(permissions.may_cancel, submission.run, people) == {"maintainer"}


def test_a_tool_that_another_benchmark_uses_takes_a_role_there_too(submission, people, shop):
    [other] = shop.load(shop.record(), slug="other")
    hand_in(other, WRONG, graded=False)
    assert who(permissions.may_edit_tool, submission.tool, people) == set()
    assert who(permissions.may_edit_tool, tool_named("Unused", people["owner"]), people) == {"owner"}
