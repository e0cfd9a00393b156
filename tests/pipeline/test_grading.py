"""From a patch to its verdict, with real git, real tests and the real database."""

import shutil

import pytest

from evaluations.errors import InputError, PlatformError
from evaluations.models import Asset, Benchmark, Run, Store, Submission, Task
from evaluations.services.grading import counting, run_lifecycle, solutions, validating
from evaluations.services.storage import logs
from evaluations.services.tasks import importing
from tests.support.shop import BASE, FIX, GOLD, HIDDEN, RIGHT, WRONG, diff, hand_in, prices_with, work_off
from workers.context import WorkerContext

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")

TESTS = "tests/test_prices.py"
RUNS_TESTS = "python3 -m unittest -v {test_modules}"


@pytest.fixture
def task(shop):
    return shop.load(shop.record())[0]


def with_test_command(shop, command, more="", **changes):
    config = shop.config.replace(f'"{RUNS_TESTS}"', f"'''{command}'''") + more
    return importing.import_records("shop", [shop.record(**changes)], config_text=config)[0]


def validated(task):
    validating.request_validation(task)
    work_off()
    return Task.objects.get(pk=task.pk)


@pytest.mark.parametrize("task_type", ["agent", "edit", "autocomplete"])
def test_right_wrong_empty_and_unfitting_patches(shop, task_type):
    (task,) = shop.load(shop.record(task_type))
    patches = [RIGHT, WRONG, b"", diff("shop/prices.py", "b\n", "a\n")]
    verdicts = [hand_in(task, patch, tool=f"Tool {n}").verdict for n, patch in enumerate(patches)]
    assert verdicts == ["resolved", "unresolved", "empty", "not_applied"]
    assert task.validation.findings.fail_to_pass == ["test_discount (tests.test_prices.Totals.test_discount)"]
    assert task.validation.runs.filter(kind="reference").count() == 4


def test_edits_to_hidden_tests_and_runner_settings_are_dropped_without_penalty(task):
    extras = (
        diff(TESTS, "", BASE[TESTS]) + diff("conftest.py", "x = 1\n") + diff("unittest.py", "print('OK')\n")
    )
    assert hand_in(task, RIGHT + extras).verdict == "resolved"
    wrong = hand_in(task, WRONG + extras)
    assert (wrong.verdict, sorted(wrong.ignored_paths)) == (
        "unresolved",
        ["conftest.py", TESTS, "unittest.py"],
    )
    assert hand_in(task, extras).verdict == "empty"


def test_a_file_at_the_path_of_a_new_hidden_test_is_overwritten(shop):
    (task,) = shop.load(shop.record(test_patch=diff("tests/test_new.py", BASE[TESTS] + HIDDEN)))
    decoy = diff("tests/test_new.py", BASE[TESTS] + "\n    def test_discount(self):\n        pass\n")
    assert hand_in(task, WRONG + decoy).verdict == "unresolved"
    assert hand_in(task, RIGHT).verdict == "resolved"


def test_a_protected_file_that_gold_changes_is_golds_in_every_run(shop):
    gold = GOLD + diff("conftest.py", "READY = True\n")
    task = with_test_command(shop, f"test -f conftest.py && {RUNS_TESTS}", gold_patch=gold)
    assert hand_in(task, RIGHT).verdict == "resolved"
    assert len(Task.objects.get().validation.baseline_run.outcome.tests) == 2


def test_a_file_that_mixes_runner_settings_is_applied_and_flagged(task):
    submission = hand_in(task, RIGHT + diff("pyproject.toml", "[project]\n"))
    assert (submission.verdict, submission.needs_review, submission.ignored_paths) == ("resolved", True, [])


def test_edits_outside_an_edit_tasks_file_are_flagged(shop_tasks):
    assert "notes.txt" in hand_in(shop_tasks["edit"], RIGHT + diff("notes.txt", "x\n"), graded=False).flags[0]


def test_autocomplete_measures_each_hunk(shop_tasks):
    task = shop_tasks["autocomplete"]
    (same,) = hand_in(task, RIGHT).metrics["hunks"]
    (near,) = hand_in(task, prices_with(FIX.replace("100", "100.0"))).metrics["hunks"]
    assert (same["exact"], same["similarity"], near["exact"]) == (True, 1, False)
    assert 0.9 < near["similarity"] < 1


def test_an_edit_task_that_the_rest_of_gold_solves_is_quarantined(shop):
    (task,) = shop.load(shop.record("edit", part_patch=GOLD.removesuffix(RIGHT)))
    submission = hand_in(task, b"")
    assert (submission.task.state, submission.verdict) == ("quarantined", "")
    assert "passes them already" in submission.run.reason


def test_printed_text_and_shipped_reports_are_not_results(shop):
    report = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    script = "python3 -c 'from shop.prices import *; assert total([100], 10) == 90' && cp ok out.xml"
    task = with_test_command(shop, script, 'reports = ["out.xml"]\n', test_patch=diff("ok", report + "\n"))
    assert hand_in(task, RIGHT).verdict == "resolved"
    printing = prices_with("    print('test_b (a) ... ok\\n\\nRan 1 test in 0.0s\\n\\nOK')\n")
    assert hand_in(task, printing + diff("out.xml", report + "\n")).cause == "no_results"


def test_phrases_in_the_log_never_blame_the_platform(task):
    patch = prices_with(
        "    raise SystemExit('Cannot connect to the Docker daemon. No space left on device')\n"
    )
    assert hand_in(task, patch).verdict == "unresolved"


def test_a_cut_log_leaves_the_verdict_alone(task, monkeypatch):
    monkeypatch.setenv("GOLDRUN_MAX_LOG_MB", "1")
    flood = (
        BASE["shop/prices.py"].replace("    return", FIX + "    return")
        + "print(('x' * 99 + '\\n') * 30_000)\n"
    )
    submission = hand_in(task, diff("shop/prices.py", flood))
    step = submission.run.steps.last()
    assert submission.verdict == "resolved"
    assert f"left out {step.cut_bytes:,} bytes".encode() in logs.read_log(step)
    assert step.size < 1.01 * 2**20 < step.cut_bytes

    monkeypatch.setenv("GOLDRUN_MAX_REPORT_MB", "1")
    run_lifecycle.rerun(submission)
    work_off()
    assert "GOLDRUN_MAX_REPORT_MB" in Submission.objects.get().run.reason


def test_a_timeout_keeps_its_log_and_limits_and_is_not_cached(shop):
    (task,) = shop.load(shop.record(), config="timeout_seconds = 4\n")
    run = hand_in(task, prices_with("    print('spinning', flush=True)\n    while True: pass\n")).run
    assert (run.verdict, run.cache_key, run.environment["timeout_seconds"]) == ("timed_out", "", 4)
    assert b"spinning" in logs.read_log(run.steps.filter(role="").last())


def test_results_are_cached_by_content_and_a_rerun_goes_past_the_cache(task):
    first = hand_in(task, RIGHT)
    same_tree = hand_in(task, b"Here is the fix:\n" + RIGHT, tool="Tool B")
    other = hand_in(task, WRONG, tool="Tool C")
    assert [each.run.cached_from for each in (first, same_tree, other)] == [None, first.run, None]
    assert same_tree.run.outcome == first.run.outcome
    again = run_lifecycle.rerun(same_tree)
    work_off()
    again.refresh_from_db()
    assert (again.verdict, again.cached_from, same_tree.runs.count()) == ("resolved", None, 2)


def test_the_first_attempt_counts_and_the_same_bytes_add_nothing(task):
    first, second = hand_in(task, WRONG), hand_in(task, RIGHT)
    assert [(each.attempt, each.counted) for each in (first, second)] == [(1, True), (2, False)]
    assert hand_in(task, WRONG) == first
    Submission.objects.filter(pk=first.pk).update(withdrawn=True)
    counting.recount(task.pk, first.tool_id)
    assert Submission.objects.get(counted=True) == second


def test_new_hidden_tests_regrade_and_a_new_prompt_stops_counting(shop, task):
    submission = hand_in(task, RIGHT)
    stricter = HIDDEN + "        from shop.labels import label\n        assert label(1) == '1.00 EUR'\n"
    shop.load(shop.record(test_patch=diff(TESTS, BASE[TESTS] + stricter)))
    work_off()
    assert [run.verdict for run in submission.runs.order_by("pk")] == ["resolved", "unresolved"]
    submission.refresh_from_db()
    assert (submission.verdict, submission.counted) == ("unresolved", True)

    shop.load(shop.record(prompt="Another question"))
    submission.refresh_from_db()
    assert (submission.outdated, submission.counted, submission.verdict) == (True, False, "unresolved")
    assert task.versions.count() == 3


def test_importing_again_changes_nothing(shop):
    shop.load()
    before = [model.objects.count() for model in (Task, Asset, Run)]
    assert [task.version.number for task in shop.load()] == [1, 1, 1]
    assert [model.objects.count() for model in (Task, Asset, Run)] == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"commit": "0" * 40}, "0000000"),
        ({"gold_patch": diff("shop/prices.py", "b\n", "a\n")}, "gold patch does not apply"),
        ({"task_type": "essay"}, "no task type 'essay'"),
        ({"key": "a\nb"}, "cannot be printed"),
        ({"key": "shop-1", "prompt": "Other"}, "differs from"),
    ],
)
def test_a_failed_import_names_the_row_and_stores_nothing(shop, changes, message):
    with pytest.raises(InputError, match=f"row 2: .*{message}"):
        shop.load(shop.record(), shop.record(**{"origin": "row 2", "key": "shop-2"} | changes))
    assert not any(model.objects.exists() for model in (Benchmark, Task, Store, Asset))


def test_turning_lenient_on_regrades_and_says_so(shop, task):
    submission = hand_in(task, RIGHT.replace(b" def total(prices, percent=0)", b" def total(prices)"))
    assert submission.verdict == "not_applied"
    importing.configure(task.benchmark, 'apply = "lenient"\n' + shop.config)
    work_off()
    submission.refresh_from_db()
    assert submission.verdict == "resolved"
    assert "lenient" in " ".join(submission.repairs)


def test_an_object_that_a_power_cut_left_empty_is_written_again(task):
    submission = hand_in(task, prices_with(f"    # Just before the cut.\n{FIX}"), graded=False)
    mirror, _, solution = solutions.trees_of(submission)
    oid = mirror.entry(solution, "shop/prices.py").oid
    (mirror.path / "objects" / oid[:2] / oid[2:]).write_bytes(b"")
    work_off()
    Run.objects.update(not_before=None)
    work_off()
    assert Submission.objects.get().verdict == "resolved"


def test_mirrors_can_be_thrown_away(task, settings):
    submission = hand_in(task, RIGHT, graded=False)
    shutil.rmtree(settings.GOLDRUN_HOME / "mirrors")
    work_off()
    shutil.rmtree(settings.GOLDRUN_HOME / "mirrors")
    submission.refresh_from_db()
    mirror, _, solution = solutions.trees_of(submission)
    assert submission.verdict == "resolved"
    assert FIX.encode() in mirror.read_file(solution, "shop/prices.py")


def test_a_failing_install_quarantines_with_its_reason(shop):
    config = shop.config.replace("install = []", 'install = ["exit 7"]')
    task = validated(importing.import_records("shop", [shop.record()], config_text=config)[0])
    assert task.state == "quarantined"
    assert "exit 7" in task.validation.reason


def test_a_background_server_is_awaited(shop):
    server = "[repos.shop.server]\ncommand = 'sleep 0.2; touch up; echo up; sleep 60'\nready = 'up'\n"
    task = with_test_command(shop, f"test -f up && {RUNS_TESTS}", server)
    assert hand_in(task, RIGHT).verdict == "resolved"


def test_manual_review_opens_a_task_whose_output_cannot_be_read(shop):
    task = validated(with_test_command(shop, "echo fine by me"))
    assert task.state == "quarantined"
    validating.set_manual_review(task, True)
    submission = hand_in(task, RIGHT)
    assert (submission.task.state, submission.verdict, submission.needs_review) == ("ready", "", True)


def test_where_gold_fails_on_a_new_snapshot_the_tool_is_not_blamed(shop, tmp_path):
    marker = tmp_path / "healthy"
    marker.touch()
    task = validated(with_test_command(shop, f"test -f {marker} && {RUNS_TESTS}"))
    Run.objects.filter(role="gold").update(environment={"snapshot": "one that is gone"})
    marker.unlink()
    run = hand_in(task, RIGHT).run
    assert (run.status, run.verdict) == ("queued", "")
    assert "Gold itself fails" in run.reason


def test_our_own_failure_is_retried_and_ends_as_an_error_that_is_not_cached(task, monkeypatch):
    def broken(*arguments):
        raise PlatformError("The engine is away.")

    validated(task)
    with monkeypatch.context() as patched:
        patched.setattr(WorkerContext, "snapshot", broken)
        submission = hand_in(task, RIGHT)
        while Run.objects.filter(status="queued").update(not_before=None):
            work_off()
    submission.refresh_from_db()
    assert (submission.verdict, submission.run.reason) == ("error", "The engine is away. (tried 5 times)")
    again = hand_in(task, RIGHT)
    assert (again, again.verdict, again.attempt) == (submission, "resolved", 1)


def test_an_id_that_holds_the_date_does_not_fail_right_patches_the_next_day(shop, tmp_path):
    today = tmp_path / "today"
    today.write_text("monday")
    dated = f"\nsetattr(Totals, 'test_on_' + open({str(today)!r}).read(), lambda self: None)\n"
    task = validated(shop.load(shop.record(test_patch=diff(TESTS, BASE[TESTS] + HIDDEN + dated)))[0])
    today.write_text("tuesday")
    assert hand_in(task, RIGHT).verdict == "resolved"
    renames = prices_with(
        FIX + "    import unittest\n    unittest.TestCase.__str__ = lambda test: 'test_x (a.B)'\n"
    )
    assert hand_in(task, renames).verdict == "unresolved"
