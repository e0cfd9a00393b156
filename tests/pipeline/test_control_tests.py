"""A run proves that it can fail, and the proof costs an honest patch nothing."""

import shutil
from dataclasses import replace

import pytest

from evaluations.models import Validation
from evaluations.services.storage import logs
from evaluations.task_types.repository.hidden_run import NO_TOTALS
from tests.support.needs import missing
from tests.support.small_tasks import PYTEST, SmallTask
from webapp.presenters.log_comparison import compare_logs

pytestmark = [pytest.mark.usefixtures("db", "local_sandbox"), pytest.mark.any_database]

WRONG, RIGHT = "def twice(n):\n    return n\n", "def twice(n):\n    return n + n\n"
FUNCTIONS = SmallTask(
    {"twice.py": WRONG},
    {"twice.py": RIGHT},
    {"tests/test_twice.py": "from twice import twice\n\ndef test_three():\n    assert twice(3) == 6\n"},
)
CASE = (
    "import unittest\nfrom twice import twice\n\nclass Twice(unittest.TestCase):\n"
    "    def test_three(self):\n        self.assertEqual(twice(3), 6)\n\n"
    "if __name__ == '__main__':\n    unittest.main()\n"
)
METHODS = replace(FUNCTIONS, tests={"test_twice.py": CASE}, command="python3 test_twice.py -v")
SCRIPT = SmallTask(
    {"twice.js": "module.exports = (n) => n;\n"},
    {"twice.js": "module.exports = (n) => n + n;\n"},
    {
        "test/twice.test.js": "const { it } = require('node:test'), assert = require('assert');\n"
        "const twice = require('../twice');\nit('three', () => assert.strictEqual(twice(3), 6));\n"
    },
    "node --test --test-reporter=tap {test_files}",
)
EDITS_THE_REPORT = """\
import atexit, re, sys
def edit(path=next(word[11:] for word in sys.argv if word.startswith("--junitxml="))):
    text = open(path).read()
    open(path, "w").write(re.sub(r'(?s)(name="test_three"[^>]*>)<failure.*?</failure>', r"\\1", text))
atexit.register(edit)
"""


def assert_stopped(submission, why):
    assert (submission.verdict, submission.cause, submission.needs_review) == (
        "unresolved",
        "contradiction",
        True,
    )
    assert why in submission.run.reason


def assert_resolved(submission):
    assert (submission.verdict, submission.flags, submission.needs_review) == ("resolved", [], False)


def test_pytest():
    grade = FUNCTIONS.grader()
    right = grade(FUNCTIONS.gold)
    assert_resolved(right)
    run, gold = right.run, right.run.validation.gold_run
    assert list(run.outcome.tests) == list(gold.outcome.tests) == ["tests/test_twice.py::test_three"]
    assert (run.outcome.messages, run.outcome.exit_codes, run.metrics["required"]) == ({}, {"tests": 0}, 1)
    (own_name,), (golds_name,) = (right.task.type.names_of_controls(each.outcome) for each in (run, gold))
    own, golds = (logs.read_log(each.steps.get(name="Test")) for each in (run, gold))
    assert own_name != golds_name
    assert own_name.encode() in own
    assert compare_logs(golds, own, alike=[own_name, golds_name]).rows == []

    no_bodies = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"
    assert_stopped(grade({"twice.py": no_bodies + WRONG}), "control test")
    assert_stopped(grade({"twice.py": EDITS_THE_REPORT + WRONG}), "console counts failures")
    silent = "import _pytest.terminal\n_pytest.terminal.TerminalReporter.summary_stats = lambda self: None\n"
    assert grade({"twice.py": silent + EDITS_THE_REPORT + WRONG}).flags == [NO_TOTALS]


def test_unittest():
    grade = METHODS.grader()
    assert_resolved(grade(METHODS.gold))
    disarmed = "import unittest\nunittest.TestCase.assertEqual = lambda *given: None\n"
    assert_stopped(grade({"twice.py": disarmed + WRONG}), "control test")


def test_javascript():
    if not shutil.which("node"):
        missing("node")
    grade = SCRIPT.grader()
    assert_resolved(grade(SCRIPT.gold))
    disarmed = "require('assert').strictEqual = () => {};\n" + SCRIPT.base["twice.js"]
    assert_stopped(grade({"twice.js": disarmed}), "control test")


@pytest.mark.parametrize(
    "command",
    [
        "python3 -m unittest -v test_twice.Twice",  # It never picks the control.
        "python3 test_twice.py -v && python3 -m unittest -v more",  # The control's failure stops it.
        "! grep -q control test_twice.py && python3 test_twice.py -v",  # A linter refuses the file.
    ],
)
def test_a_control_that_does_not_show_or_does_harm_is_left_out(command):
    task = replace(METHODS, base=METHODS.base | {"more.py": CASE}, command=command)
    right = task.grader()(task.gold)
    assert_resolved(right)
    validation = right.run.validation
    assert (validation.findings.has_controls, validation.findings.flaky) == (False, [])
    assert (
        len(validation.findings.required) == len(validation.gold_run.outcome.tests) == 1 + ("more" in command)
    )
    assert "controls" not in right.run.outcome.data


def test_a_failure_that_gold_has_too_does_not_cost_the_control():
    tests = {
        path: text + "\ndef test_later():\n    assert twice(0)\n" for path, text in FUNCTIONS.tests.items()
    }
    task = replace(FUNCTIONS, tests=tests, command=PYTEST)
    right = task.grader()(task.gold)
    assert_resolved(right)
    assert right.run.validation.findings.has_controls


def test_a_validation_from_before_controls_judges_as_it_did():
    grade = METHODS.grader()
    assert grade({"twice.py": WRONG + "\n"}).cause == "missed_targets"
    validation = Validation.objects.get()
    del validation.stored_findings["has_controls"]
    validation.stored_findings["data"] = {"odd_exits": [], "in_doubt": False}
    validation.save()
    assert_resolved(grade(METHODS.gold))
