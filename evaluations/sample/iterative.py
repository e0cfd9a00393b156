"""The sample benchmark's chain. A script tests it with unittest, so that it needs nothing installed."""

import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evaluations.formats.checkpoint_problems import script_record
from evaluations.records import Prediction, TaskRecord
from evaluations.sample.loading import SAMPLE_TOOLS
from evaluations.task_types.iterative import ITERATIVE_NAME
from evaluations.task_types.iterative.languages import LANGUAGES
from evaluations.trees.files import File

PROBLEM = "spend"
ORIGIN = "the sample's chain"
SCRIPT = 'cd "$1" && python3 -m unittest discover -v -s "$(dirname "$0")"\n'


def _chain() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("chain.toml").read_text("utf-8"))


def tasks() -> Iterator[TaskRecord]:
    chain = _chain()
    tests = {"helpers.py": File(chain["helpers"].encode())}
    for number, checkpoint in enumerate(chain["checkpoints"], 1):
        tests[f"test_checkpoint_{number}.py"] = File(checkpoint["tests"].encode())
        record = script_record(
            ORIGIN, PROBLEM, LANGUAGES["python"], number, checkpoint["specification"], SCRIPT
        )
        gold = {"spend.py": File(checkpoint["solution"].encode())}
        yield replace(record, files={"tests": record.files["tests"] | tests, "gold": gold}, difficulty="Easy")


def predictions() -> Iterator[Prediction]:
    for number, checkpoint in enumerate(_chain()["checkpoints"], 1):
        for tool in SAMPLE_TOOLS:
            program = checkpoint["solution"].replace(*checkpoint.get("changes", {}).get(tool, ("", "")))
            files = {"spend.py": File(program.encode())}
            yield Prediction(ORIGIN, f"{PROBLEM}/python/{number}", tool, ITERATIVE_NAME, files=files)
