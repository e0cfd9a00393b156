"""Small function problems of our own, and a way to grade programs against them."""

import json

from evaluations.formats.files.fields import Fields
from evaluations.formats.function_problems import problem_record
from evaluations.records import Prediction
from tests.support.shop import work_off

PROMPT = 'def f(x):\n    """Twice x."""'
RIGHT = "def f(x):\n    return x + x\n"


def problem(task_id="Own/0", body="return x * 2", inputs=("1", "21", "'ab'"), **fields):
    row = {"task_id": task_id, "prompt": PROMPT, "entry_point": "f", "canonical_solution": f"    {body}\n"}
    return row | ({"inputs": list(inputs)} if inputs else {}) | fields


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def load_problems(*rows, subset="own", config="", user=None):
    from evaluations.services.tasks.importing import import_records

    records = [problem_record(Fields("test", row), subset, recipe={}) for row in rows]
    return import_records("functions", records, config_text=config, user=user)


def grade_programs(task, *programs, tool="Tool A", user=None):
    """One submission for each program, graded in this order."""
    from evaluations.models import Submission
    from evaluations.services.grading.batches import submit_batch

    answers = [Prediction("test", task.key, tool, text={"solution": program}) for program in programs]
    submissions = submit_batch(task.benchmark, answers, user=user)
    work_off()
    return [Submission.objects.get(pk=submission.pk) for submission in submissions]
