"""A sheet as bytes and back. Stored releases must stay readable, so fields are stored by name."""

import datetime
import json
import zlib
from dataclasses import asdict, fields
from typing import Any

from evaluations.scoring.sheet import (
    Attempt,
    Footprint,
    Line,
    Result,
    Sheet,
    Source,
    TaskFacts,
    ToolFacts,
    Votes,
)


def freeze(sheet: Sheet) -> bytes:
    numbers: dict[Result, int] = {}
    lines = [
        {field.name: getattr(line, field.name) for field in fields(line)}
        | {
            "tool": asdict(tool),
            "results": [result and numbers.setdefault(result, len(numbers)) for result in line.results],
        }
        for tool, line in sheet.lines.items()
    ]
    task_ids = {task.id for task in sheet.tasks}
    stored = {
        "task_type": sheet.task_type,
        "tasks": [asdict(task) for task in sheet.tasks],
        "results": [asdict(result) for result in numbers],
        "lines": lines,
        "unisolated": sheet.unisolated,
        "votes": [each._asdict() for each in sheet.votes if each.task_id in task_ids],
        "footprints": [each._asdict() for each in sheet.footprints if each.task_id in task_ids],
    }
    return zlib.compress(json.dumps(stored, default=datetime.date.isoformat).encode())


def thaw(data: bytes) -> Sheet:
    stored = json.loads(zlib.decompress(data))
    results = [_result(result) for result in stored["results"]]
    lines = {}
    for line in stored["lines"]:
        tool = ToolFacts(**_with_date(line.pop("tool"), "cutoff"))
        line["results"] = [None if number is None else results[number] for number in line["results"]]
        line["submissions"] = [ids and tuple(ids) for ids in line["submissions"]]
        lines[tool] = Line(**line)
    tasks = [TaskFacts(**_with_date(task, "date")) for task in stored["tasks"]]
    return Sheet(
        stored["task_type"],
        tasks,
        lines,
        stored.get("unisolated", False),
        votes=[Votes(**each) for each in stored.get("votes", ())],
        footprints=[Footprint(**each) for each in stored.get("footprints", ())],
    )


def _result(stored: dict[str, Any]) -> Result:
    attempts = tuple(Attempt(**_with_source(attempt)) for attempt in stored.pop("attempts"))
    return Result(attempts=attempts, **_with_source(stored))


def _with_source(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"source": Source(stored["source"])}


def _with_date(stored: dict[str, Any], name: str) -> dict[str, Any]:
    return stored | {name: stored[name] and datetime.date.fromisoformat(stored[name])}
