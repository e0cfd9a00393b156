"""Which result stands for which test."""

import copy
import io
from dataclasses import replace

import pytest

from evaluations.recipes.recipe import Recipe
from evaluations.reports.reading import merge, read_report
from evaluations.task_types.repository import hidden_run, identity
from evaluations.verdicts import Outcome
from tests.support.small_tasks import SmallTask

pytestmark = pytest.mark.any_database

PASS, FAIL, SKIP = "passed", "failed", "skipped"


def outcome(tests, **data):
    return Outcome(tests, exit_codes={"tests": int(FAIL in tests.values())}, data=data)


def judge_after(baseline, *golds):
    runs = [copy.deepcopy(run) for run in (baseline, *golds)]
    for run in runs:
        identity.number_repeats(run, None)
    findings = hidden_run.validate(Recipe(), runs[:1], runs[1:], None)
    assert findings.quarantine == ""

    def judge(run):
        judgement = hidden_run.judge(Recipe(), findings, identity.settle(run, findings))
        return judgement.verdict, judgement.flags

    return judge


def test_readers_keep_each_result_of_a_shared_title():
    def report(*cases):
        return read_report("r.xml", io.BytesIO(b"<testsuite>%s</testsuite>" % b"".join(cases)))

    passes, skipped = b'<testcase name="a"/>', b'<testcase name="a"><skipped/></testcase>'
    assert merge([report(passes, skipped), report(passes)]).repeats == {"a": [PASS, SKIP, PASS]}
    assert merge([report(passes), report(skipped)]).repeats == {"a": [PASS, SKIP]}


@pytest.mark.parametrize("twin", [SKIP, FAIL, PASS])
def test_two_tests_with_one_title_are_two(twin):
    def run(*statuses):
        return outcome({"a": FAIL if FAIL in statuses else statuses[-1]}, repeats={"a": list(statuses)})

    judge = judge_after(run(FAIL, twin), run(PASS, twin))
    assert judge(run(twin, PASS)) == ("resolved", [])
    assert judge(run(FAIL, twin))[0] == "unresolved"
    assert judge(run(PASS, FAIL, twin))[0] == "unresolved"  # A printed pass is no further twin.


@pytest.mark.parametrize(
    "ids",
    [
        [f"t.py::a[<Cart at 0x7f00{n}0ab{n}>]" for n in range(4)],
        [f"t.py::a[{word}]" for word in ("qzv", "hhk", "plm", "xow")],
        [f"cart > finds order {n}f3a-9{n}" for n in range(4)],
        [f"shop.CartTest.adds[Cart@1b{n}d3586]" for n in range(4)],
    ],
)
def test_an_id_that_moves_still_counts(ids):
    judge = judge_after(outcome({ids[0]: FAIL}), outcome({ids[1]: PASS}), outcome({ids[2]: PASS}))
    assert judge(outcome({ids[3]: PASS})) == ("resolved", [])
    assert judge(outcome({ids[3]: FAIL}))[0] == "unresolved"
    assert judge(outcome({"other": PASS}))[0] == "unresolved"


def test_ids_from_the_patchs_own_code():
    kept = {"t.py::a[old]": PASS, "t.py::b": PASS}
    judge = judge_after(outcome(kept | {"t.py::b": FAIL}), outcome(kept | {"t.py::a[golds]": PASS}))
    assert judge(outcome(kept | {"t.py::a[mine]": PASS})) == ("resolved", [hidden_run.OTHER_IDS])
    assert judge(outcome(kept | {"t.py::a[mine]": FAIL}))[0] == "unresolved"
    assert judge(outcome(kept)) == ("unresolved", [hidden_run.FEWER_IDS])
    assert judge(outcome(kept | {"t.py::b": FAIL})) == ("unresolved", [])
    more = kept | {"t.py::a[golds]": PASS, "t.py::a[mine]": FAIL}
    assert judge(outcome(more)) == ("resolved", [hidden_run.NEW_FAILURES])


def test_a_subtest_that_passed_before_may_not_fail_beside_a_skipped_one():
    skips = {"a": ["no locale"]}
    judge = judge_after(
        outcome({"a": SKIP, "b": FAIL}, skips=skips), outcome({"a": SKIP, "b": PASS}, skips=skips)
    )
    assert judge(outcome({"a": SKIP, "b": PASS}, skips=skips)) == ("resolved", [])
    assert judge(outcome({"a": FAIL, "b": PASS}, skips=skips))[0] == "unresolved"
    assert judge(outcome({"a": FAIL, "b": PASS})) == ("resolved", [hidden_run.NEW_FAILURES])


SUBTESTS = """\
import unittest
from twice import twice

class Twice(unittest.TestCase):
    def test_each(self):
        for n in (3, None):
            with self.subTest(n=n):
                if n is None:
                    self.skipTest("no number")
                self.assertEqual(twice(n), 6)
"""


@pytest.mark.usefixtures("db", "local_sandbox")
@pytest.mark.parametrize("changes", [{}, {"command": "python3 -m unittest -v {test_modules}"}])
def test_one_skipped_subtest_does_not_excuse_the_others(changes):
    task = SmallTask(
        {"twice.py": "twice = abs\n"}, {"twice.py": "twice = (2).__mul__\n"}, {"test_a.py": SUBTESTS}
    )
    grade = replace(task, **changes).grader()
    right = grade(task.gold)
    assert (right.verdict, right.flags) == ("resolved", [])
    assert grade({"twice.py": "twice = int\n"}).cause == "missed_targets"
    skips_all = "import unittest\ndef twice(n):\n    raise unittest.SkipTest('no number')\n"
    assert grade({"twice.py": skips_all}).cause == "missed_targets"
