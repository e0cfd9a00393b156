"""A patch that passes the hidden tests then runs the repository's other tests."""

import sys
from dataclasses import replace

import pytest
from django.urls import reverse

from evaluations.digests import digest_of
from evaluations.models import Submission, Task, Version
from evaluations.recipes.recipe import Recipe
from evaluations.services.tasks import importing
from evaluations.task_types.repository.regressions import checking, coverage
from evaluations.trees.files import File
from evaluations.verdicts import Judgement, Outcome, Verdict
from tests.support.shop import BASE, RIGHT, WRONG, diff, hand_in, work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")

LABELS = "tests/test_labels.py"
EURO = "test_euro (tests.test_labels.Case.test_euro)"


def case(*lines, name="test_it"):
    body = "".join(f"        {line}\n" for line in lines)
    return f"import unittest\n\n\nclass Case(unittest.TestCase):\n    def {name}(self):\n{body}"


OTHERS = {LABELS: case("from shop.labels import label", "assert label(1).endswith('EUR')", name="test_euro")}
DOLLARS = diff("shop/labels.py", BASE["shop/labels.py"].replace("EUR", "USD"))


def load(shop, others=OTHERS, config="", **changes):
    files = {path: File(text.encode()) for path, text in (BASE | others).items()}
    return shop.load(shop.record(commit="", files={"base": files}, **changes), config=config)[0]


def load_with_command(shop, others, command):
    files = {path: File(text.encode()) for path, text in (BASE | others).items()}
    config = shop.config.replace("python3 -m unittest -v {test_modules}", command)
    return importing.import_records(
        "shop", [shop.record(commit="", files={"base": files})], config_text=config
    )[0]


def roles(submission):
    return list(submission.run.steps.exclude(role="").values_list("role", flat=True))


def test_a_break_in_another_file_is_unresolved_and_gold_runs_only_when_needed(shop, admin_client):
    task = load(shop)
    assert roles(hand_in(task, WRONG)) == []
    first, second = hand_in(task, RIGHT, "B"), hand_in(task, RIGHT + diff("notes.txt", "x\n"), "C")
    assert (roles(first), roles(second)) == (["gold_control", "wider_suite"], ["wider_suite"])
    assert (second.verdict, second.flags) == ("resolved", [])
    assert second.run.reason.endswith("The only other test file was run too, with 1 more test passing.")

    # Emptying the test that it breaks does not save a patch.
    broken = hand_in(task, RIGHT + DOLLARS + diff(LABELS, "\n", OTHERS[LABELS]), "D")
    assert (broken.verdict, broken.cause, broken.metrics["other_broken"]) == ("unresolved", "broke_tests", 1)
    assert EURO in broken.run.reason
    assert "Regressions" in admin_client.get(broken.get_absolute_url()).text


@pytest.mark.parametrize(
    ("files", "said"), [(3, "All 3 other test files were"), (2, "2 of 3 other test files were")]
)
def test_the_reason_says_whether_every_other_file_was_run(files, said):
    outcome = Outcome(data={coverage.KEY: coverage.Wider(all_files=3, files=files, tests=7).to_json()})
    judged = coverage.with_wider(Judgement(Verdict.RESOLVED, "It passes."), Recipe(), outcome, decides=True)
    assert judged.reason == f"It passes. {said} run too, with 7 more tests passing."


def test_a_datasets_lists_keep_their_verdict_and_the_break_is_flagged(shop):
    task = load(shop, fail_to_pass=["test_discount (tests.test_prices.Totals)"], pass_to_pass=[])
    elsewhere = hand_in(task, RIGHT + DOLLARS)
    assert (elsewhere.verdict, elsewhere.needs_review, elsewhere.metrics["other_broken"]) == (
        "resolved",
        True,
        1,
    )
    assert EURO in elsewhere.flags[0]
    only_discounts = BASE["shop/prices.py"].replace("return amount", "return 90")
    unlisted = hand_in(task, diff("shop/prices.py", only_discounts), "B")
    assert unlisted.verdict == "resolved"
    assert any("test_sum" in flag for flag in unlisted.flags)


def test_flaky_tests_and_tests_that_only_gold_mends_are_not_blamed(shop, tmp_path):
    counter = tmp_path / "runs"
    passes_once = case(
        f"with open({str(counter)!r}, 'a') as file:", "    assert not file.tell()", "    file.write('x')"
    )
    only_gold = case("from shop.labels import label", "assert label(1) == '1.00 EUR'")
    task = load(shop, {"tests/test_once.py": passes_once, "tests/test_cents.py": only_gold})
    submission = hand_in(task, RIGHT)
    assert (submission.verdict, submission.flags, submission.metrics["other_broken"]) == ("resolved", [], 0)


def test_past_the_budget_the_nearest_files_run(shop):
    slow = {"tests/test_archive.py": case("import time", "time.sleep(600)")}
    submission = hand_in(load(shop, OTHERS | slow, "regression_seconds = 4\n"), RIGHT + DOLLARS)
    assert submission.verdict == "unresolved"
    assert submission.run.reason.endswith("1 of 2 other test files was run.")


def test_a_file_that_gold_cannot_load_leaves_the_others_in_one_run(shop):
    others = OTHERS | {f"tests/test_{name}.py": case("pass") for name in "abc"}
    others["tests/test_typing.py"] = "raise TypeError\n" + case("pass")
    pytest_command = (
        f"{sys.executable} -m pytest --disable-plugin-autoload --junitxml={{report}} {{test_files}}"
    )
    task = load_with_command(shop, others, pytest_command)
    right = hand_in(task, RIGHT)
    assert roles(right) == ["gold_control", "gold_control", "wider_suite"]
    assert right.run.reason.endswith("4 of 5 other test files were run too, with 4 more tests passing.")
    assert hand_in(task, RIGHT + DOLLARS, "B").cause == "broke_tests"


def test_a_test_that_every_batch_runs_is_counted_once(shop, monkeypatch):
    monkeypatch.setattr(checking, "MAX_COMMAND_CHARS", 0)
    others = OTHERS | {f"tests/test_{name}.py": case("pass") for name in "ab"}
    task = load_with_command(shop, others, "python3 -m unittest -v {test_modules} tests.test_a")
    right = hand_in(task, RIGHT)
    assert roles(right).count("wider_suite") == 2
    assert right.run.reason.endswith("All 3 other test files were run too, with 3 more tests passing.")


def test_zero_seconds_runs_no_other_test_and_says_so(shop):
    submission = hand_in(load(shop, config="regression_seconds = 0\n"), RIGHT + DOLLARS)
    assert (submission.verdict, roles(submission)) == ("resolved", [])
    assert submission.run.reason.endswith("No other test was run.")


def test_a_stored_task_keeps_its_verdicts_until_a_maintainer_turns_it_on(shop, admin_client):
    version = load(shop).version
    recipe = replace(version.content.recipe, regression_seconds=None).to_json()
    assert "regression_seconds" not in recipe
    digest = digest_of(vars(version.content) | {"recipe": recipe})
    Version.objects.update(recipe=recipe, digest=digest)
    task = load(shop)
    importing.configure(task.benchmark, shop.config + "# A comment.\n")
    assert (hand_in(task, RIGHT + DOLLARS).verdict, Version.objects.count()) == ("resolved", 1)

    health = reverse("health", args=["shop"])
    assert "Check for regressions" in admin_client.get(health).text
    for _ in range(2):
        admin_client.post(health, {"action": "regressions"})
    work_off()
    assert Submission.objects.get().verdict == "unresolved"
    assert "Check for regressions" not in admin_client.get(health).text
    load(shop)
    assert Task.objects.get().version.number == 2
