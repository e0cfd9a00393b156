"""Repositories as people really have them: private, shallow, or with names from before UTF-8."""

import os

import pytest

from evaluations.models import Task
from evaluations.services.tasks import candidates
from tests.mining.test_mining import API, mine
from tests.support.shop import hand_in, work_off

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(("token", "advice"), [("", "set GOLDRUN_GITHUB_TOKEN"), ("made-up", "access to it")])
def test_a_private_repository_is_not_taken_for_one_without_issues(
    tally, stand_in, monkeypatch, token, advice
):
    monkeypatch.setenv("GOLDRUN_GITHUB_API_URL", stand_in.url)
    monkeypatch.setenv("GOLDRUN_GITHUB_TOKEN", token)
    tally.git("remote", "add", "origin", f"{stand_in.url}/acme/tally.git")
    tally.fix(1, "First (#1)")
    tally.fix(2, "Second (#2)")
    mined = mine(tally)
    (warning,) = mined.warnings
    assert "private" in warning and advice in warning and "commit messages" in warning
    assert len(mined.candidates) == 2
    assert [path for path, _, _ in stand_in.requests] == [f"{API}/pulls/2", API]


def test_a_shallow_clone_is_called_so(tally, tmp_path):
    tally.fix(1, "First")
    tally.git("clone", "-q", "--depth=1", tally.folder.as_uri(), tmp_path / "shallow")
    tally.folder = tmp_path / "shallow"
    mined = mine(tally)
    assert not mined.candidates
    assert "shallow clone" in mined.warnings[0] and "git fetch --unshallow" in mined.warnings[0]


def test_a_fix_to_a_file_with_a_latin_1_name_gives_all_three_tasks(tally, local_sandbox):
    path, code = (
        os.fsdecode(b"tally/caf\xe9.py"),
        "def price(cups):\n    total = cups * 3\n{}    return total\n",
    )
    test = (
        "import glob, runpy, unittest\n\n\nclass Price(unittest.TestCase):\n    def test_price(self):\n"
        "        self.assertEqual(runpy.run_path(glob.glob('tally/caf*.py')[0])['price'](1), 4)\n"
    )
    tally.commit("Add it", {path: code.format("")})
    tally.commit("Charge for the cup", {path: code.format("    total += cups\n"), "tests/test_cups.py": test})
    (found,) = mine(tally).candidates
    found.refresh_from_db()
    candidates.accept([found], None, print)
    work_off()
    assert dict(Task.objects.values_list("task_type", "state")) == dict.fromkeys(found.task_types, "ready")
    edit, autocomplete = (hand_in(task, bytes(found.gold_patch)) for task in Task.objects.all()[1:])
    assert (edit.verdict, edit.flags) == ("resolved", [])
    assert autocomplete.run.metrics["hunks"][0]["exact"]
