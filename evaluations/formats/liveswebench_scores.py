"""LiveSWEBench's score sheets: Task, Tool and Score, one file per task type."""

import re
from collections.abc import Iterator

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.liveswebench_tasks import TASK_TYPES, task_key
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, ScoreRecord

NO_SCORE = {"", "-", "n/a", "na", "#n/a", "nan", "null", "none"}
SCORE = re.compile(r"\+?(?P<number>(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d{1,2})?)\s*(?P<percent>%?)")
TASK = re.compile(r"(?P<repo_name>.+?)\s*[-\u2013\u2014]\s*(?P<task_num>\d{1,18})")


def recognises(source: Source) -> bool:
    return has_fields(source, "Tool", "Score")


def read(source: Source, options: ReadOptions) -> Iterator[ScoreRecord]:
    if not has_fields(source, "Task"):
        raise InputError(
            f"{source.name} has no Task column, so it holds each tool's total. Totals cannot be compared "
            "task by task: import the sheet with Task, Tool and Score that they were worked out from."
        )
    seen: dict[tuple[str, str, str], ScoreRecord] = {}
    for origin, raw in source.rows():
        row = Fields(origin, raw)
        if row.word("Score").lower() in NO_SCORE:  # Not run yet, which is not a zero.
            continue
        record = ScoreRecord(
            origin=origin,
            task=_task(row),
            task_type=row.word("task_type").lower() or options.task_type or _type_in_name(source),
            tool=row.word("Tool", required=True),
            score=_score(row),
        )
        first = seen.setdefault((record.task, record.task_type, record.tool), record)
        if first.score != record.score:
            raise row.error(f"{record.tool} already has another score on {record.task}, in {first.origin}.")
        if first is record:
            yield record


def _type_in_name(source: Source) -> str:
    named = set(re.findall(r"[a-z]+", source.stem.lower())) & set(TASK_TYPES)
    if len(named) != 1:
        raise InputError(
            f"The name of {source.name} does not say its task type. Name it agent.csv, edit.csv or "
            "autocomplete.csv, or give --task_type."
        )
    return named.pop()


def _task(row: Fields) -> str:
    written = row.word("Task", required=True)
    found = TASK.fullmatch(written)
    if found is None:
        raise row.wrong("Task", "like 'wagtail - 12345'")
    return task_key(found["repo_name"], int(found["task_num"]))


def _score(row: Fields) -> float:
    if found := SCORE.fullmatch(row.word("Score").lower()):
        score = float(found["number"].replace(",", ".")) / (100 if found["percent"] else 1)
        if score <= 1:
            return round(score, 12)
    raise row.wrong("Score", "from 0 to 1, or a percentage with its % sign")
