"""Keeping, mending and retiring on the curation page, and the tasks that results put in doubt."""

import pytest

from evaluations.models import Role, Run, Submission, Task
from evaluations.services.boards import leaderboards
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks import auditing, curating
from evaluations.services.tasks.shared_failures import shared_failures
from tests.support.people import member, signed_in
from tests.support.shop import BASE, HIDDEN, RIGHT, WRONG, diff, hand_in, prices_with, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")

CLEAR = "The total of a basket ignores its discount.\n\nWith ten percent off, 100 should come to 90."


class Curator:
    """A maintainer who has the task's page open."""

    def __init__(self, task, client):
        self.client, self.url = client, f"/tasks/{task.pk}/curate/"
        self.read(client.get(self.url))

    def read(self, response):
        seen, self.text = response.context["seen"], response.text
        self.fields = {"seen": seen.digest, "answers": seen.answers}

    def post(self, action, **fields):
        response = self.client.post(self.url, self.fields | fields | {"action": action}, follow=True)
        self.text = response.text
        if "seen" in response.context:
            self.read(response)
        return response.status_code


@pytest.fixture
def task(shop):
    (task,) = shop.load(shop.record(prompt="update"))
    request_validation(task)
    work_off()
    return Task.objects.get()


def test_mending_says_first_what_it_outdates_and_runs_no_test(task, shop, admin_client):
    unwarned = Curator(task, admin_client)
    hand_in(task, RIGHT)
    assert unwarned.post("mend", prompt=CLEAR) == 409
    assert "makes the 1 earlier submission outdated" in unwarned.text
    assert unwarned.post("mend", prompt="update\r\n") == 200
    assert (task.versions.count(), Submission.objects.get().outdated) == (1, False)

    runs = Run.objects.count()
    assert unwarned.post("mend", prompt=CLEAR.replace("\n", "\r\n")) == 200
    task.refresh_from_db()
    assert (task.state, task.version.prompt, task.title) == ("ready", CLEAR, CLEAR.partition("\n")[0])
    assert (Run.objects.count(), Submission.objects.get().outdated) == (runs, True)
    assert str(task.history.get()) == "admin changed the prompt"
    assert curating.waiting(task.benchmark) == []
    assert leaderboards.sheet_of(task.benchmark, "agent").validating == 0
    assert [hand_in(task, patch, tool).verdict for patch, tool in ((RIGHT, "A"), (WRONG, "B"))] == [
        "resolved",
        "unresolved",
    ]

    assert shop.load(shop.record(prompt="update"))[0].version == task.version
    assert shop.load(shop.record(prompt="A prompt from a newer file"))[0].version.number == 3


def test_the_second_of_two_maintainers_loses_nothing_and_overwrites_nothing(task, admin_client):
    first, second = (
        Curator(task, admin_client),
        Curator(task, signed_in(member(task.benchmark, Role.MAINTAINER))),
    )
    first.post("mend", prompt=CLEAR)
    assert second.post("keep", prompt="My own <words>") == 409
    assert all(words in second.text for words in ("admin changed the prompt", "My own &lt;words", CLEAR))
    assert Task.objects.get().version.prompt == CLEAR

    first.post("retire", reason="Too easy.")
    assert second.post("keep", prompt=CLEAR) == 409
    assert second.post("restore") == 200
    assert second.post("mend", prompt=" ") == 400
    assert Task.objects.get().state == "ready"


def test_findings_follow_the_typed_prompt_and_can_be_dismissed(task, admin_client):
    url, (finding,) = f"/tasks/{task.pk}/curate/findings/", auditing.open_findings(task)
    assert "No open finding" in admin_client.post(url, {"prompt": CLEAR}).text
    assert "Thin prompt" in admin_client.post(url, {"prompt": "update"}).text
    assert curating.waiting(task.benchmark) == [task]

    assert "Give a reason" in admin_client.post(url, {"finding": finding.identity}).text
    assert (
        "It is enough" in admin_client.post(url, {"finding": finding.identity, "reason": "It is enough"}).text
    )
    assert curating.waiting(task.benchmark) == []
    admin_client.post(url, {"finding": finding.identity, "reopen": ""})
    Curator(task, admin_client).post("keep", prompt="update")
    assert [(item.kept, item.kinds) for item in curating.items_of(task.benchmark)] == [
        (True, ["Thin prompt"])
    ]


def test_an_edit_task_keeps_the_sentence_that_names_its_file(shop_tasks, admin_client):
    Curator(shop_tasks["edit"], admin_client).post("mend", prompt=CLEAR)
    prompt = Task.objects.get(task_type="edit").version.prompt
    assert prompt == f"{CLEAR}\n\nChange only the file `shop/prices.py`, and leave the tests alone."
    assert Curator(shop_tasks["autocomplete"], admin_client).post("mend", prompt=CLEAR) == 400


def test_a_task_is_listed_when_different_tools_fail_only_the_same_test(shop, admin_client):
    picky = "\n    def test_picky(self):\n        self.assertEqual(total([200], 10), 180)\n"
    tests = diff("tests/test_prices.py", BASE["tests/test_prices.py"] + HIDDEN + picky)
    (task,) = shop.load(shop.record(prompt=CLEAR, test_patch=tests))
    near = prices_with("    amount -= percent\n")
    hand_in(task, near, "A")
    hand_in(task, prices_with("    amount -= 1\n"), "B")
    hand_in(task, b"", "C")
    assert shared_failures(Task.objects.all()) == {}

    hand_in(task, near, "D")
    shared = shared_failures(Task.objects.all())[task.pk]
    assert (shared.tools, shared.targets_passed) == (["A", "D"], 1)
    assert [test.split()[0] for test in shared.tests] == ["test_picky"]
    assert "2 tools fail only" in admin_client.get("/b/shop/curate/?tab=results").text
    curator = Curator(task, admin_client)
    assert "190 != 180" in curator.text
    curator.post("keep", prompt=CLEAR)
    assert curating.waiting(task.benchmark) == []

    hand_in(task, RIGHT, "E")
    assert shared_failures(Task.objects.all()) == {}
