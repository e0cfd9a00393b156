"""Score sheets as LiveSWEBench has them: Task, Tool and Score, a file or a sheet for each task type."""

import re
from collections.abc import Iterator

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import SHEET_KEY
from evaluations.formats.liveswebench_tasks import TASK_TYPES, task_key
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, ScoreRecord
from evaluations.task_types import TASK_TYPES as EVERY_TYPE

NO_SCORE = {"", "-", "n/a", "na", "#n/a", "nan", "null", "none"}
SCORE = re.compile(r"\+?(?P<number>(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?)\s*(?P<percent>%?)")
TASK = re.compile(r"(?P<repo_name>.+?)\s*[-\u2013\u2014]\s*(?P<task_num>\d{1,18})")
OTHER_KEY = re.compile(r"\S+[-/]\S+")


def recognises(source: Source) -> bool:
    return _has_columns(source, "Tool", "Score")


def _has_columns(source: Source, *names: str) -> bool:
    """A workbook may have them on any of its sheets."""
    if SHEET_KEY not in (source.first_row or {}):
        return has_fields(source, *names)
    return any(all(name in Fields(*row) for name in names) for row in source.rows())


def read(source: Source, options: ReadOptions) -> Iterator[ScoreRecord]:
    if not _has_columns(source, "Task", "Tool", "Score"):
        raise InputError(
            f"{source.name} has no Task column, so it holds each tool's total. Totals cannot be compared "
            "task by task: import the sheet with Task, Tool and Score that they were worked out from."
        )
    seen: dict[tuple[str, str, str], ScoreRecord] = {}
    for origin, raw in source.rows():
        row = Fields(origin, raw)
        if row.word("Score").lower() in NO_SCORE:  # Not run yet, which is not a zero.
            continue
        if SHEET_KEY in raw and "Task" not in row:  # A sheet of totals.
            continue
        task_type = (
            row.word("task_type").lower()
            or _type_in(raw.get(SHEET_KEY, ""))
            or options.task_type
            or _type_in_name(source)
        )
        record = ScoreRecord(
            origin=origin,
            task=_task(row, task_type),
            task_type=task_type,
            tool=row.word("Tool", required=True),
            score=_score(row),
        )
        first = seen.setdefault((record.task, record.task_type, record.tool), record)
        if first.score != record.score:
            raise row.error(f"{record.tool} already has another score on {record.task}, in {first.origin}.")
        if first is record:
            yield record


def _type_in(name: str) -> str:
    words = set(re.findall(r"[a-z]+", name.lower()))
    named = words & set(TASK_TYPES) or words & set(EVERY_TYPE)
    return named.pop() if len(named) == 1 else ""


def _type_in_name(source: Source) -> str:
    if not (named := _type_in(source.stem)):
        raise InputError(
            f"The name of {source.name} does not say its task type. Name it after the type, such as "
            "agent.csv or function.xlsx, or give --task_type."
        )
    return named


def _task(row: Fields, task_type: str) -> str:
    written = row.word("Task", required=True)
    found = TASK.fullmatch(written)
    # Only LiveSWEBench's sheets spell a key in their own way.
    if task_type not in TASK_TYPES or (not found and OTHER_KEY.fullmatch(written)):
        return written
    if found is None:
        raise row.wrong("Task", "like 'wagtail - 12345'")
    return task_key(found["repo_name"], int(found["task_num"]))


def _score(row: Fields) -> float:
    if found := SCORE.fullmatch(row.word("Score").lower()):
        score = float(found["number"].replace(",", ".")) / (100 if found["percent"] else 1)
        if score <= 1:
            return round(score, 12)
    raise row.wrong("Score", "from 0 to 1, or a percentage with its % sign")
