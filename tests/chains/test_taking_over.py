"""A chain follows its tool, so a second evaluator can go on where the first stopped."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from evaluations.models import Role, Submission, Task
from evaluations.services.evaluating import worklists
from evaluations.services.people import visibility
from evaluations.services.people.tools import tool_named
from evaluations.services.storage import assets
from tests.support.chains import load_sample_chain
from tests.support.people import member, signed_in, with_token
from tests.support.shop import diff, hand_in

SECOND_PROMPT = "--top"
SECOND_PATCH = diff("b.py", "b\n")


@pytest.fixture
def chain(db, local_sandbox):
    return load_sample_chain()


@pytest.fixture
def first(chain):
    starter = member(chain[0].benchmark, Role.EVALUATOR, "starter")
    return hand_in(chain[0], diff("a.py", "a\n"), user=starter, graded=False)


@pytest.fixture
def colleague(chain, first):
    return member(chain[0].benchmark, Role.EVALUATOR, "colleague")


def locked(user, chain):
    return [visibility.locked_behind(user, task) is not None for task in chain]


def test_taking_a_tools_next_checkpoint_opens_that_prompt_and_no_later_one(chain, first, colleague):
    browser = signed_in(colleague)
    page = browser.get(chain[1].get_absolute_url()).text
    assert "Take it" in page and SECOND_PROMPT not in page
    assert "Take it" not in browser.get(chain[2].get_absolute_url()).text
    for task, tool in ((chain[2], first.tool), (chain[1], tool_named("Not begun"))):
        assert browser.post(reverse("workspace", args=[task.pk]), {"tool": tool.pk}).status_code == 409
    assert locked(colleague, chain) == [False, True, True]

    taken = browser.post(reverse("workspace", args=[chain[1].pk]), {"tool": first.tool_id}, follow=True)
    assert SECOND_PROMPT in taken.text
    assert locked(colleague, chain) == [False, False, True]
    assert colleague.workspaces.get().start_tree == first.solution_tree


def test_the_queue_offers_a_tools_next_checkpoint_to_anyone(chain, first, colleague):
    Task.objects.update(state=Task.State.READY)
    where = (chain[0].benchmark, "iterative", first.tool, colleague)
    queue = worklists.worklist(*where)
    assert (queue.done, queue.free, queue.after_chain) == (chain[:1], chain[1:2], chain[2:])
    assert worklists.take_next(*where).task == chain[1]


def test_the_upload_page_takes_it_for_that_tool_alone(chain, first, colleague):
    browser, url = signed_in(colleague), reverse("upload", args=[chain[1].pk])
    page = browser.get(url)
    assert page.status_code == 200 and chain[1].title not in page.text
    assert browser.get(reverse("upload", args=[chain[2].pk])).status_code == 302
    fields = {"text": SECOND_PATCH.decode(), "declared_attempts": 1}
    assert "Hand that in first" in browser.post(url, fields | {"tool": "Not begun"}).text
    assert browser.post(url, fields | {"tool": "Tool A"}).status_code == 302
    assert colleague.submissions.get().parent == first
    assert locked(colleague, chain) == [False, False, False]


def test_the_api_opens_a_checkpoint_for_the_tool_that_is_named(chain, first, colleague):
    script, second, third = with_token(colleague), f"/api/tasks/{chain[1].pk}", f"/api/tasks/{chain[2].pk}"
    for route, refusal in (("", 403), ("/start", 400), ("/start.bundle", 400)):
        assert script.get(second + route).status_code == refusal
        assert script.get(second + route, {"tool": "Not begun"}).status_code == refusal
        assert script.get(third + route, {"tool": "Tool A"}).status_code == refusal
        assert script.get(second + route, {"tool": "Tool A"}).status_code == 200
    assert SECOND_PROMPT in with_token(colleague, first.tool).get(second).json()["prompt"]
    assert script.post(second + "/workspaces", {"tool": "Tool A"}).status_code == 200
    fields = {"tool": "Tool A", "patch": SimpleUploadedFile("b.patch", SECOND_PATCH)}
    assert (
        Submission.objects.get(pk=script.post(second + "/submissions", fields).json()["id"]).parent == first
    )


@pytest.mark.parametrize("change", ["withdrawn", "outdated"])
def test_a_checkpoint_that_no_longer_stands_opens_nothing(chain, first, colleague, change):
    Submission.objects.update(**{change: True})
    assert visibility.locked_behind(colleague, chain[1], first.tool) == chain[0]


def test_a_transcript_is_locked_with_its_prompt(chain, first, colleague):
    transcript = assets.save_bytes(SECOND_PROMPT.encode())
    second = hand_in(chain[1], SECOND_PATCH, user=first.user, graded=False, transcript=transcript)
    url = reverse("transcript_file", args=[second.pk])
    assert [signed_in(user).get(url).status_code for user in (first.user, colleague)] == [200, 403]
