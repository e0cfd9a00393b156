"""A quarantine has a kind of cause, and its words say what happened and what to do."""

import io

import pytest

from evaluations.judging import Listed, validate
from evaluations.network_failures import network_failure
from evaluations.quarantines import NEW_TESTS, gold_failure_warnings
from evaluations.quarantines import tests_named_in as named_in
from evaluations.recipes.recipe import Recipe
from evaluations.reports.ids import match_ids
from evaluations.reports.reading import read_console, read_report
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks.importing import import_records
from evaluations.verdicts import Findings, Outcome
from evaluations.verdicts import QuarantineCause as Cause
from tests.support.shop import BASE, diff, work_off

MESSAGES = {
    "new": "collection failure\nTraceback:\nE   ModuleNotFoundError: No module named 'yaml'",
    "broken": "AssertionError: no pager",
    "windows": "needs Windows",
}


def ran(added=("new",), **tests):
    return Outcome(tests, MESSAGES, {"tests": 1}, data={NEW_TESTS: list(added)})


def found(gold, baseline=None, listed=None):
    return validate(Recipe(), [baseline or gold] * 2, [gold] * 2, listed)


OLD = {"old": "passed", "broken": "failed", "windows": "skipped"}


@pytest.mark.parametrize(
    ("gold", "cause", "words"),
    [
        (ran(**OLD, new="passed"), Cause.NO_BEHAVIOUR_CHANGE, "no change in behaviour"),
        (ran(["windows"], **OLD), Cause.NEW_TESTS_SKIPPED, "windows. The reason given is: needs Windows."),
        (
            ran(**OLD, new="error"),
            Cause.GOLD_FAILS,
            "in new, is: ModuleNotFoundError: No module named 'yaml'.",
        ),
        (ran([], **OLD), Cause.GOLD_FAILS, "in broken, is: AssertionError: no pager."),
        (ran(new="error"), Cause.GOLD_FAILS, "No module named 'yaml'"),
        (ran(windows="skipped"), Cause.NEW_TESTS_SKIPPED, "needs Windows"),
        (ran(), Cause.NO_RESULTS, "mend the recipe's `test`"),
        (Outcome(limit="memory"), Cause.PAST_LIMIT, "Raise that limit"),
        (Outcome(failed_step="build"), Cause.BUILD_FAILED, "build step fails"),
    ],
)
def test_each_cause_is_told_apart(gold, cause, words):
    findings = Findings.from_json(found(gold).to_json())
    assert findings.quarantine_cause == cause
    assert words in findings.quarantine


def test_a_fix_that_the_dataset_does_not_list_is_not_called_no_change():
    findings = found(ran(old="passed", new="passed"), ran(old="passed"), Listed(["old"], [], match_ids))
    assert findings.quarantine_cause == Cause.NOT_LISTED


def test_an_open_task_has_no_cause_and_an_old_quarantine_has_the_last():
    assert found(ran(new="passed"), ran(new="failed")).quarantine_cause is None
    assert Findings.from_json({"quarantine": "No."}).quarantine_cause == Cause.OTHER


def test_tests_that_fail_under_gold_are_named():
    (warning,) = gold_failure_warnings(ran(**OLD))
    assert "1 test fails with the gold patch too" in warning and "no pager" in warning
    assert not gold_failure_warnings(ran(old="passed"))


@pytest.mark.parametrize(
    ("patch", "new", "old"),
    [
        ("+def test_tax_free():\n def test_tax():", "t.py::T::test_tax_free[a::b]", "t.py::test_tax"),
        ("@@ -1 +1 @@ def test_tax():\n+    assert 1", "t.py::test_tax", "t.py::test_other"),
        ("+++ b/test_tax.py\n+def test_new():", "test_tax.py::test_new", "test_tax.py::test_tax"),
        ("+++ b/t/test_a.py\n+import yaml", "t/test_a.py", "t/test_b.py"),
        ("+  it('adds 1.5 tax', () => {", "cart > adds 1.5 tax", "cart > adds up"),
        ("+    def test_new(self):", "test_new (t.Cart)", "test_old (t.Cart)"),
        ("+  void addsTax() {", "org.shop.CartTest.addsTax()", "org.shop.CartTest.adds()"),
    ],
)
def test_new_tests_are_found_in_the_test_patch(patch, new, old):
    assert named_in(patch.encode(), [old, new]) == [new]


def test_runners_keep_the_reason_for_a_skip():
    xml = (
        b'<testsuite name="pytest"><testcase classname="t" name="test_a"><skipped message="no yaml">t.py:1'
        b'</skipped></testcase><testcase classname="" name="u"><skipped message="collection skipped">'
        b"no yaml</skipped></testcase></testsuite>"
    )
    assert list(read_report("r.xml", io.BytesIO(xml)).messages.values()) == ["no yaml"] * 2
    for log in (
        b"test_a (t.T) ... skipped 'no yaml'\n\n" + b"-" * 70 + b"\nRan 1 test in 0.1s\n\nOK (skipped=1)\n",
        b"=== test session starts ===\nt.py::test_a SKIPPED (no yaml) [100%]\n=== 1 skipped in 0.1s ===\n",
    ):
        assert list(read_console(io.BytesIO(log)).messages.values()) == ["no yaml"]


@pytest.mark.parametrize(
    ("output", "is_network"),
    [
        ("WARNING: Retrying (Retry(total=0, connect=None)) after\nERROR: No matching distribution", True),
        ("WARNING: Retrying (Retry(total=4)) after ReadTimeoutError\nerror: gcc failed", False),
        ("ERROR: No matching distribution found for nothing==503", False),
        ("  Caused by: error sending request for url (https://index.invalid/a/)", True),
        ("npm error code E503", True),
        ("npm error code E404", False),
        ("npm ERR! code ECONNRESET", True),
        ("fatal: unable to access 'https://git.invalid/': Could not resolve host: git.invalid", True),
        ("Could not transfer artifact a:b:1: status code: 502, reason phrase: Bad Gateway", True),
        ("src/a.c:503: error: ETIMEDOUT undeclared", False),
    ],
)
def test_a_failure_of_the_network_is_told_from_one_of_the_install(output, is_network):
    assert bool(network_failure(output)) == is_network


@pytest.mark.parametrize(
    ("install", "state", "cause"),
    [("exit 7", "quarantined", Cause.INSTALL_FAILED), ("echo npm error code E503; exit 1", "failed", None)],
)
def test_a_failed_install_quarantines_unless_the_network_failed(
    db, local_sandbox, shop, install, state, cause
):
    config = shop.config.replace("install = []", f'install = ["{install}"]')
    validation = request_validation(import_records("shop", [shop.record()], config_text=config)[0])
    validation.runs.update(max_tries=1)
    work_off()
    validation.refresh_from_db()
    assert (validation.state, validation.findings.quarantine_cause) == (state, cause)
    assert validation.gold_run.cause == ("recipe" if cause else "network")
    assert "validate again" in validation.reason.lower()


@pytest.mark.parametrize(
    ("heading", "cause", "words"),
    [
        ("@unittest.skip('needs yaml')", Cause.NEW_TESTS_SKIPPED, "The reason given is: needs yaml."),
        ("", Cause.GOLD_FAILS, "ModuleNotFoundError: No module named 'absent'"),
    ],
)
def test_a_real_run_tells_a_skipped_new_test_from_a_failing_one(
    db, local_sandbox, shop, heading, cause, words
):
    old = BASE["tests/test_prices.py"]
    test = f"    {heading}\n    def test_new(self):\n        import absent\n"
    new = f"{old}\n\nclass New(unittest.TestCase):\n{test}"
    (task,) = shop.load(shop.record(test_patch=diff("tests/test_prices.py", new)))
    validation = request_validation(task)
    work_off()
    validation.refresh_from_db()
    assert validation.findings.quarantine_cause == cause
    assert words in validation.reason
