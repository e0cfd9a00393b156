import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluations.judging import Listed, judge, validate
from evaluations.recipes.recipe import Recipe
from evaluations.reports.ids import match_ids
from evaluations.verdicts import Cause, Outcome, TestStatus, Verdict

RECIPE = Recipe()


def ran(code=None, **tests):
    failed = any(status in ("failed", "error") for status in tests.values())
    return Outcome(tests=tests, exit_codes={"tests": int(failed) if code is None else code})


BASELINE = ran(old="passed", new="failed")
GOLD = ran(old="passed", new="passed")


def findings(baseline=BASELINE, gold=GOLD, **lists):
    listed = Listed(lists.get("fail_to_pass"), lists.get("pass_to_pass"), match_ids) if lists else None
    return validate(RECIPE, [baseline] * 2, [gold] * 2, listed)


def test_gold_resolves_and_the_baseline_does_not():
    assert judge(RECIPE, findings(), GOLD).verdict == Verdict.RESOLVED
    assert judge(RECIPE, findings(), BASELINE).reason == "1 of 1 target test still does not pass."


@pytest.mark.parametrize("status", ["failed", "error", "skipped", "xfailed", "xpassed"])
def test_where_gold_passed_only_a_pass_will_do(status):
    judgement = judge(RECIPE, findings(), ran(old="passed", new=status))
    assert (judgement.verdict, judgement.cause) == (Verdict.UNRESOLVED, Cause.MISSED_TARGETS)


@pytest.mark.parametrize("status", ["skipped", "xfailed", "failed"])
def test_what_gold_did_not_pass_is_not_required(status):
    gold = ran(old="passed", new="passed", odd=status)
    assert judge(RECIPE, findings(gold=gold), gold).verdict == Verdict.RESOLVED


def test_breaking_an_old_test_is_told_apart():
    assert judge(RECIPE, findings(), ran(old="failed", new="passed")).cause == Cause.BROKE_TESTS


def test_a_missing_test_has_not_passed():
    assert "1 did not run" in judge(RECIPE, findings(), ran(old="passed")).reason


def test_a_suite_that_crashed_before_starting_is_unresolved():
    assert judge(RECIPE, findings(), ran(code=0)).cause == Cause.NO_RESULTS


def test_an_empty_required_set_never_resolves():
    found = findings()
    found.required = found.fail_to_pass = []
    assert judge(RECIPE, found, GOLD).verdict == Verdict.UNRESOLVED


def test_a_nameless_test_is_no_evidence():
    assert findings(ran(), Outcome(tests={" ": "passed"}, exit_codes={"tests": 0})).quarantine


@pytest.mark.parametrize(
    "outcome",
    [
        ran(code=0, old="passed", new="passed", extra="failed"),
        ran(code=3, old="passed", new="passed"),
        Outcome(tests=GOLD.tests, exit_codes={"tests": 0}, problems=["The totals differ."]),
    ],
)
def test_contradictions_never_resolve(outcome):
    assert judge(RECIPE, findings(), outcome).cause == Cause.CONTRADICTION


def test_one_suite_cannot_explain_anothers_exit_code():
    def two(code, status):
        tests = {"a: new": "passed", "b: odd": status}
        return Outcome(tests=tests, exit_codes={"a": code, "b": int(status == "failed")})

    found = findings(ran(), two(0, "failed"))
    assert judge(RECIPE, found, two(0, "failed")).verdict == Verdict.RESOLVED
    assert judge(RECIPE, found, two(139, "failed")).cause == Cause.CONTRADICTION


def test_a_failure_outside_the_required_tests_costs_nothing():
    assert (
        judge(RECIPE, findings(), ran(old="passed", new="passed", mine="failed")).verdict == Verdict.RESOLVED
    )


@pytest.mark.parametrize(
    ("limit", "verdict"),
    [("time", "timed_out"), ("memory", "out_of_memory"), ("disk", "unresolved"), ("report", "unresolved")],
)
def test_limits_have_their_own_verdicts_whatever_was_reported(limit, verdict):
    judgement = judge(RECIPE, findings(), Outcome(tests=GOLD.tests, limit=limit))
    assert judgement.verdict == verdict
    assert "limit" in judgement.reason


def test_a_broken_build_is_the_patchs_fault():
    assert judge(RECIPE, findings(), Outcome(failed_step="build")).cause == Cause.BROKE_BUILD


@pytest.mark.parametrize("baseline", [Outcome(failed_step="build"), ran(code=139), Outcome(limit="time")])
def test_a_baseline_that_crashes_is_valid(baseline):
    assert findings(baseline).fail_to_pass == ["new", "old"]


@pytest.mark.parametrize(
    ("baseline", "gold", "reason"),
    [
        (GOLD, GOLD, "passes them already"),
        (BASELINE, BASELINE, "leaves 1 test failing"),
        (BASELINE, ran(code=127), "reported no test (exit code 127)"),
        (BASELINE, Outcome(limit="time"), "time limit"),
        (BASELINE, Outcome(failed_step="build"), "build step fails"),
    ],
)
def test_quarantine_says_why(baseline, gold, reason):
    assert reason in findings(baseline, gold).quarantine


def test_tests_that_disagree_with_themselves_do_not_count():
    baselines = [ran(new="failed", coin="passed"), ran(new="failed", coin="failed")]
    golds = [ran(new="passed", coin="passed", at_1="passed"), ran(new="passed", coin="passed", at_2="passed")]
    found = validate(RECIPE, baselines, golds)
    assert (found.required, found.flaky) == (["new"], ["at_1", "at_2", "coin"])


def test_one_crashed_baseline_does_not_excuse_the_old_tests():
    assert validate(RECIPE, [BASELINE, ran(code=139)], [GOLD] * 2).required == ["new", "old"]


def test_a_datasets_lists_narrow_and_disagreement_warns():
    gold = ran(old="passed", new="passed", unlisted="passed", broken="failed")
    found = findings(gold=gold, fail_to_pass=["new", "gone"], pass_to_pass=["old", "broken"])
    assert (found.required, found.fail_to_pass) == (["new", "old"], ["new"])
    assert [warning.rpartition(": ")[2] for warning in found.warnings] == ["gone.", "broken."]


def test_a_missing_list_narrows_nothing():
    assert findings(fail_to_pass=["new"]).required == ["new", "old"]
    assert findings(fail_to_pass=["new"], pass_to_pass=[]).required == ["new"]


def test_without_gold_every_test_that_is_not_skipped_is_required():
    found = validate(RECIPE, [ran(old="passed", new="failed", unloaded="error", odd="skipped")] * 2, [])
    assert found.no_gold
    assert judge(RECIPE, found, ran(old="passed", new="passed", odd="skipped")).verdict == Verdict.RESOLVED
    assert judge(RECIPE, found, ran(old="passed", new="skipped")).verdict == Verdict.UNRESOLVED
    assert judge(RECIPE, found, ran(old="passed", new="passed", more="failed")).verdict == Verdict.UNRESOLVED


outcomes = st.builds(
    lambda tests, code: ran(code, **tests),
    st.dictionaries(st.sampled_from("abcd"), st.sampled_from([str(status) for status in TestStatus])),
    st.sampled_from([None, 0, 1]),
)


@given(st.lists(outcomes, min_size=2, max_size=2), st.lists(outcomes, min_size=1, max_size=2))
def test_on_any_open_task_gold_resolves_and_no_baseline_does(baselines, golds):
    found = validate(RECIPE, baselines, golds)
    if not found.quarantine:
        assert all(judge(RECIPE, found, gold).verdict == Verdict.RESOLVED for gold in golds)
        assert all(judge(RECIPE, found, baseline).verdict != Verdict.RESOLVED for baseline in baselines)
    assert bool(found.quarantine) != bool(found.fail_to_pass)
