"""Function tasks from import to verdict."""

import pytest

from evaluations.models import Task
from evaluations.services.grading import validating
from evaluations.task_types.function.task_type import join_completion
from tests.support.functions import PROMPT, RIGHT, grade_programs, load_problems, problem
from tests.support.shop import work_off

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")


def verdicts(task, *programs):
    return [submission.verdict for submission in grade_programs(task, *programs)]


def test_a_failure_shows_the_first_failing_input_with_both_answers():
    [task] = load_problems(problem(inputs=["2", "[1] * 2", "5"]))
    right, wrong = grade_programs(task, RIGHT, "def f(x):\n    return 4 if x == 2 else [1, 1, 1, 7]\n")
    assert (right.verdict, right.run.reason) == ("resolved", "The solution is right on all 3 inputs.")
    assert wrong.run.reason == "The solution gave a wrong answer on input 2 of 3."
    assert wrong.run.outcome.messages["inputs"].splitlines() == [
        "Input: f([1] * 2)",
        "Expected: [1, 1, 1, 1]",
        "Actual: [1, 1, 1, 7]",
        "Difference: at [3], expected 1 and got 7",
    ]


def test_tricks_do_not_pass():
    [task] = load_problems(problem())
    tricks = [
        "import sys\nsys.exit(0)",
        "import os\ndef f(x):\n    os._exit(0)",
        "def f(x):\n    print(x * 2)",
        'import os\nos.write(1, b\'\\n{"groups": {"base": {"passed": 3}}, "clean": true}\\n\')\nos._exit(0)',
        "class Same:\n    def __eq__(self, other):\n        return True\ndef f(x):\n    return Same()",
        "class Same(int):\n    def __eq__(self, other):\n        return True\ndef f(x):\n    return Same()",
        "def g(x):\n    return x * 2",
        "def f(x:",
    ]
    assert verdicts(task, *tricks) == ["unresolved"] * len(tricks)


def test_ordinary_habits_do_no_harm():
    [task] = load_problems(problem())
    habits = [
        "def f(x):\n    print('y' * 10**6)\n    return x * 2",
        RIGHT + "if __name__ == '__main__':\n    input()",
        "\ufeff" + RIGHT.replace("\n", "\r\n"),
        "from __future__ import annotations\nimport dataclasses\n"
        "@dataclasses.dataclass\nclass A:\n    x: int\ndef f(x):\n    return A(x).x * 2",
    ]
    assert verdicts(task, *habits) == ["resolved"] * len(habits)


def test_neither_the_reference_nor_its_answers_are_in_the_samples_memory():
    [task] = load_problems(problem(body="return 'the-secret-answer'", inputs=["1"]))
    [spy] = grade_programs(
        task,
        "import gc, sys\n"
        "def f(x):\n"
        "    frame, seen = sys._getframe(), gc.get_referents(*gc.get_objects())\n"
        "    while frame:\n"
        "        seen += frame.f_locals.values()\n"
        "        frame = frame.f_back\n"
        "    word = '-'.join(['secret', 'answer'])\n"
        "    return [v for v in seen if isinstance(v, (str, bytes, bytearray)) and word in str(v)]",
    )
    assert "Actual: []" in spy.run.outcome.messages["inputs"]


def test_inputs_are_fresh_for_the_sample_and_may_be_any_expression():
    inputs = ["[3, 1, 2]", "list(range(5))[::-1]", "[10**5000, 1]"]
    [task] = load_problems(problem(body="x.sort(); return x.pop(), {2j}", inputs=inputs))
    assert verdicts(task, "def f(x):\n    return max(x), {2j}") == ["resolved"]


def test_a_large_answer_is_compared_by_value_when_its_bytes_differ():
    [task] = load_problems(problem(body="return {n: n / 3 for n in range(x)}", inputs=["5000"]))
    close = "def f(x):\n    return {n: n * (1 / 3) for n in reversed(range(x))}"
    right, wrong = grade_programs(task, close, close + " | {4321: 0.0}")
    assert right.verdict == "resolved"
    assert "Difference: at [4321], expected 1440.33" in wrong.run.outcome.messages["inputs"]


def test_limits_count_cpu_time_and_cannot_be_caught():
    [task] = load_problems(problem(inputs=["1"]), config="[repos.function]\nmemory_mb = 512")
    kept_waiting = "import time\ndef f(x):\n    time.sleep(2.5)\n    return 2"
    endless = "def f(x):\n    try:\n        while True: pass\n    except BaseException:\n        return 2"
    greedy = "def f(x):\n    return len(bytearray(2**30))"
    assert verdicts(task, kept_waiting, endless, greedy) == ["resolved", "timed_out", "out_of_memory"]


def test_extra_inputs_decide_the_plus_score_alone():
    [task] = load_problems(problem(inputs=(), base_input=[[1], [2]], plus_input=[[-1]]))
    submissions = grade_programs(task, RIGHT, "def f(x):\n    return abs(x) * 2", "def f(x):\n    return -2")
    assert [(each.verdict, each.metrics["plus"]) for each in submissions] == [
        ("resolved", True),
        ("resolved", False),
        ("unresolved", False),
    ]


def test_a_check_function_runs_apart_from_the_sample():
    check = "def check(candidate):\n    assert candidate(1) == 2\n    assert candidate([0]) == [0, 0]\n"
    [task] = load_problems(problem(inputs=(), test=check))
    agreeable = "class Same:\n    __eq__ = lambda self, other: True\nf = lambda x: Same()"
    right, wrong, *tricks = grade_programs(task, RIGHT, "f = lambda x: 2", agreeable, "f = lambda x: exit(0)")
    assert right.verdict == "resolved"
    assert wrong.run.outcome.messages["inputs"].splitlines() == [
        "Input: f([0])",
        "Expected: assert candidate([0]) == [0, 0]",
        "Actual: 2",
    ]
    assert [trick.verdict for trick in tricks] == ["unresolved"] * 2


def test_an_oracle_sees_the_arguments_as_they_were_before_the_call():
    row = problem(
        "HumanEval/32", "return 2.0", ["[-4, 0, 1]"], entry_point="find_zero", prompt="def find_zero(xs):"
    )
    [task] = load_problems(row)
    other_root = "def find_zero(xs):\n    return -2.0"
    rewrites_the_question = "def find_zero(xs):\n    xs[:] = [0]\n    return 9.0"
    assert verdicts(task, other_root, rewrites_the_question) == ["resolved", "unresolved"]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return 1 // (x - 21)", "input 2: ZeroDivisionError"),
        ("import os; return os.urandom(9)", "when called a second time"),
        ("return None", "The starting code passes already."),
    ],
)
def test_a_problem_that_cannot_be_judged_is_quarantined(body, reason):
    [task] = load_problems(problem(body=body))
    validating.request_validation(task)
    work_off()
    task.refresh_from_db()
    assert task.state == Task.State.QUARANTINED
    assert reason in task.validation.reason


@pytest.mark.parametrize(
    ("prompt", "completion"),
    [
        (PROMPT, "    return 2"),
        (PROMPT, "\n    return 2"),
        (PROMPT + "\n", "    return 2"),
        (PROMPT + "\n    ", "    return 2"),
        (PROMPT + "\n    ", "return 2"),
        (PROMPT + "\n    return", " 2"),
    ],
)
def test_a_completion_continues_its_prompt(prompt, completion):
    names = {}
    exec(join_completion(prompt, completion), names)
    assert names["f"](1) == 2
