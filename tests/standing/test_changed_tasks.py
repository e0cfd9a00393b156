"""What people see of a score while its tasks change: commands, pages, the API and exports."""

import csv
import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from evaluations.models import Role, Submission
from evaluations.models.releases import Release
from evaluations.models.workspaces import Draft
from evaluations.services.evaluating import worklists
from evaluations.services.grading.validating import request_validation
from evaluations.services.people.tools import tool_named
from evaluations.services.tasks.importing import configure
from tests.support.people import member, signed_in, with_token
from tests.support.shop import BASE, HIDDEN, RIGHT, diff, hand_in, prices_with, work_off, write_predictions

OVERVIEW = "/b/shop/leaderboards/"
BOARD = OVERVIEW + "agent/"
FAILED = "/queue/?show=failed"
TIMEOUT = "timeout_seconds = 77\n"

# It passes the first hidden test, where the prices add up to 100, and not the corrected one.
LUCKY = prices_with("    amount -= percent\n")
CORRECTED = diff(
    "tests/test_prices.py",
    BASE["tests/test_prices.py"] + HIDDEN.replace("[50, 50], 10), 90", "[200], 10), 180"),
)


class Maintainer:
    def __init__(self, benchmark):
        user = member(benchmark, Role.MAINTAINER)
        self.client, self.api = signed_in(user), with_token(user)

    def row(self):
        """The only tool's score, denominator, pending tasks and whether it is provisional."""
        (row,) = self.api.get("/api/benchmarks/shop/leaderboards/agent").json()["items"]
        return row["score"], row["tasks"], row["pending"], row["provisional"]

    def can_freeze(self):
        self.client.post("/b/shop/releases/", {"name": "v1"}, follow=True)
        return Release.objects.all().delete()[0] > 0

    def says_provisional(self):
        """Each place that shows the score, and whether it says so."""
        said = {url: "provisional" in self.client.get(url).text.lower() for url in (OVERVIEW, BOARD)}
        for url in (OVERVIEW, BOARD):
            (record,) = self.client.get(url, {"format": "json"}).json()
            (line,) = csv.DictReader(io.StringIO(self.client.get(url, {"format": "csv"}).text))
            head, _, cells = (
                row.split(" | ") for row in self.client.get(url, {"format": "md"}).text.splitlines()
            )
            said[url + "json"] = record["provisional"]
            said[url + "csv"] = line["provisional"] == "True"
            said[url + "md"] = cells[head.index("provisional")] == "True"
        with zipfile.ZipFile(io.BytesIO(self.client.get(OVERVIEW + "site.zip").getvalue())) as site:
            said["site"] = b"provisional" in site.read("index.html").lower()
        return said | {"api": self.row()[-1]}


@pytest.fixture
def task(db, shop, local_sandbox):
    return shop.load(shop.record())[0]


@pytest.fixture
def maintainer(task):
    return Maintainer(task.benchmark)


def test_commands_wait_for_the_regrades_that_they_cause(goldrun, shop, tmp_path):
    def board():
        (row,) = goldrun("leaderboard", "--task-type", "agent").rows
        return row["score"], row["pending"], row["provisional"]

    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    goldrun("grade", write_predictions(tmp_path / "predictions.jsonl", ("shop-1", "A", RIGHT)))
    goldrun("validate", "--again", "--task-type", "agent")
    assert board() == (1, 0, False)

    config.write_text(shop.config + TIMEOUT)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    assert board() == (None, 1, True)  # An import only queues the work.
    goldrun("validate", "--task-type", "agent")
    assert board() == (1, 0, False)


def test_every_place_says_provisional_while_a_task_is_validated_again(task, maintainer):
    hand_in(task, RIGHT)
    request_validation(task, again=True)
    said = maintainer.says_provisional()
    assert said == dict.fromkeys(said, True)
    assert maintainer.row() == (1, 1, 0, True) and not maintainer.can_freeze()

    work_off()
    assert maintainer.says_provisional() == dict.fromkeys(said, False)
    assert maintainer.row() == (1, 1, 0, False) and maintainer.can_freeze()


def test_a_new_timeout_makes_a_result_pending_and_not_a_zero(task, maintainer, shop, capsys):
    hand_in(task, RIGHT)
    configure(task.benchmark, shop.config + TIMEOUT)
    said = maintainer.says_provisional()
    assert said == dict.fromkeys(said, True)
    assert maintainer.row() == (None, 1, 1, True)
    call_command("leaderboard")
    assert "Pending (provisional)" in capsys.readouterr().out

    work_off()
    assert maintainer.row() == (1, 1, 0, False)


def test_saving_a_recipe_keeps_the_tasks_that_nobody_tried_in_the_denominator(db, shop, local_sandbox):
    tasks = shop.load(*(shop.record(key=f"shop-{number}") for number in range(4)))
    maintainer = Maintainer(tasks[0].benchmark)
    for task in tasks:
        request_validation(task)
    for task in tasks[:2]:
        hand_in(task, RIGHT)
    assert maintainer.row() == (0.5, 4, 0, False)

    shown = maintainer.client.get("/b/shop/recipes/").context["form"]
    fields = {field.name: field.value() for field in shown if field.value() is not None}
    maintainer.client.post("/b/shop/recipes/", fields | {"config": shop.config + TIMEOUT, "save": ""})
    assert maintainer.row() == (None, 4, 2, True) and not maintainer.can_freeze()

    work_off()
    assert maintainer.row() == (0.5, 4, 0, False) and maintainer.can_freeze()


def test_cancelling_a_needed_regrade_does_not_bring_the_old_verdict_back(task, maintainer, shop):
    submission = hand_in(task, LUCKY)
    assert maintainer.row() == (1, 1, 0, False)
    shop.load(shop.record(test_patch=CORRECTED))
    maintainer.client.post("/queue/", {"run": submission.runs.latest("pk").pk})
    assert maintainer.row() == (None, 1, 1, True) and not maintainer.can_freeze()
    maintainer.client.post("/queue/", {"all": ""})
    assert maintainer.row() == (None, 1, 1, True) and not maintainer.can_freeze()
    listed = maintainer.client.get(FAILED).text
    assert submission.runs.latest("pk").get_absolute_url() in listed

    maintainer.client.post(FAILED, {"all": ""})
    work_off()
    assert maintainer.row() == (0, 1, 0, False) and maintainer.can_freeze()
    assert "Nothing to retry" in maintainer.client.get(FAILED).text


def test_the_same_patch_after_a_withdrawal_is_a_new_attempt(task):
    request_validation(task)
    work_off()
    user, tool = member(task.benchmark, Role.EVALUATOR), tool_named("Tool A")
    client = signed_in(user)

    def hand_in_from_a_workspace(cost_usd):
        place = [task.pk, worklists.take_next(task.benchmark, "agent", tool, user).pk]
        client.post(reverse("upload_draft", args=place), {"file": SimpleUploadedFile("fix.patch", RIGHT)})
        fields = {"draft": Draft.objects.latest("pk").pk, "cost_usd": cost_usd}
        assert "Handed in" in client.post(reverse("confirm_draft", args=place), fields, follow=True).text

    hand_in_from_a_workspace("25")
    review = reverse("review", args=[Submission.objects.get().pk])
    client.post(review, {"action": "withdraw", "reason": "The cost is wrong."})
    hand_in_from_a_workspace("0.25")
    work_off()
    stored = Submission.objects.order_by("pk").values_list("attempt", "cost_usd", "counted", "verdict")
    assert list(stored) == [(1, 25, False, ""), (2, 0.25, True, "resolved")]
    assert worklists.take_next(task.benchmark, "agent", tool, user) is None
