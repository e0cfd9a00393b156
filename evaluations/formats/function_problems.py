"""Function problems as EvoEval, HumanEval+ and HumanEval publish them."""

import json
from collections.abc import Iterator
from typing import Any

from evaluations.formats.files.fields import Fields
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.function import FUNCTION_NAME
from evaluations.trees.files import File

# Problems with more than one right answer, by id and function, since ids repeat across subsets and files
# get renamed. Each has the name of its oracle, and words of its prompt where even that pair repeats.
ORACLES = {
    ("HumanEval/32", "find_zero"): ("root", ""),
    ("EvoEval/32", "find_zero"): ("odd_power_root", ""),
    ("EvoEval/32", "find_zeros_interval"): ("root_in_interval", ""),
    ("EvoEval/10", "make_palindrome"): ("caseless_palindrome", "case insensitive"),
    ("EvoEval/26", "pathfinder"): ("maze_moves", ""),
    ("EvoEval/30", "find_path"): ("maze_cells", ""),
    ("EvoEval/69", "magicTrick"): ("pair_with_product", ""),
}

# The official evaluators let a sample import NumPy. No reference needs it, so going without is a warning.
RECIPE = {
    "install": [
        "python3 -c 'import numpy' 2>/dev/null || python3 -m pip install --retries 1 numpy"
        " || echo 'Going on without NumPy.'"
    ]
}


def recognises(source: Source) -> bool:
    return has_fields(source, "task_id", "prompt", "entry_point")


def read(source: Source, options: ReadOptions) -> Iterator[TaskRecord]:
    for origin, row in source.rows():
        yield problem_record(Fields(origin, row), options.subset or source.stem, RECIPE)


def problem_record(row: Fields, subset: str, recipe: dict[str, Any]) -> TaskRecord:
    task_id = row.word("task_id", required=True)
    prompt = row.text("prompt", required=True)
    entry_point = row.word("entry_point", required=True)
    if not entry_point.isidentifier():
        raise row.wrong("entry_point", "the name of a function")
    reference = f"{prompt}\n{row.text('canonical_solution', required=True)}"
    inputs = _inputs(row)
    tests: dict[str, Any] = {"entry_point": entry_point, "inputs": inputs}
    if not inputs:
        if not row.text("test"):
            raise row.error("it has no inputs, base_input or test, so nothing could grade it.")
        tests["check"] = row.text("test")
    oracle, words = ORACLES.get((task_id, entry_point), ("", ""))
    if oracle and inputs and words in prompt:
        tests["oracle"] = oracle
    return TaskRecord(
        origin=row.origin,
        key=f"{subset}/{task_id}",
        task_type=FUNCTION_NAME,
        prompt=prompt,
        recipe=recipe,
        files={
            "gold": {"solution.py": File(reference.encode(errors="backslashreplace"))},
            "tests": {"tests.json": File(json.dumps(tests, separators=(",", ":")).encode())},
        },
        data={"entry_point": entry_point, "inputs": {group: len(given) for group, given in inputs.items()}},
        language="python",
        subset=subset,
    )


def _inputs(row: Fields) -> dict[str, list[Any]]:
    """Groups of inputs. An input that is Python source stays text here: only the sandbox evaluates it."""
    base = _listed(row, "inputs") or _listed(row, "base_input")
    plus = _listed(row, "plus_input")
    if plus and not base:
        raise row.error("it has plus_input but no base_input.")
    return {group: given for group, given in (("base", base), ("plus", plus)) if given}


def _listed(row: Fields, name: str) -> list[Any]:
    value = row.get(name)
    try:
        if isinstance(value, str):
            value = json.loads(value) if value.strip() else None
        if not value:  # HumanEval+ writes {} where a problem has no extra inputs.
            return []
        if isinstance(value, list) and all(isinstance(given, str | list) for given in value):
            return value
    except (ValueError, RecursionError):
        pass
    raise row.wrong(name, "a list of argument lists, or of their Python source")
