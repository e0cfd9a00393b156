"""The sample benchmark's function tasks."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evaluations.formats.files.fields import Fields
from evaluations.formats.function_problems import problem_record
from evaluations.records import Prediction, TaskRecord
from evaluations.task_types.function import FUNCTION_NAME

SUBSET = "warm-up"
ORIGIN = "the sample's functions"


def _problems() -> list[dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("functions.toml").read_text("utf-8"))["problems"]


def tasks() -> Iterator[TaskRecord]:
    for problem in _problems():
        yield problem_record(Fields(ORIGIN, problem), SUBSET, recipe={})


def predictions() -> Iterator[Prediction]:
    for problem in _problems():
        for tool, completion in problem["completions"].items():
            key = f"{SUBSET}/{problem['task_id']}"
            yield Prediction(ORIGIN, key, tool, FUNCTION_NAME, text={"completion": completion})
