"""SWE-bench's task rows. Each is one agent task."""

import re
from collections.abc import Iterator

from evaluations.formats import extras
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import OBJECT_KEY
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.repository import AGENT_NAME


def recognises(source: Source) -> bool:
    if has_fields(source, "model_patch"):
        return False
    return (has_fields(source, "instance_id") or has_fields(source, OBJECT_KEY)) and any(
        has_fields(source, name) for name in ("base_commit", "test_patch")
    )


def read(source: Source, options: ReadOptions) -> Iterator[TaskRecord]:
    for origin, row in source.rows():
        yield from records_in(Fields(origin, row))


def instance_id(row: Fields) -> str:
    return row.word("instance_id") or row.word(OBJECT_KEY) or row.word("instance_id", required=True)


def records_in(row: Fields) -> list[TaskRecord]:
    key = instance_id(row)
    number = re.search(r"-(\d{1,18})$", key)
    record = TaskRecord(
        origin=row.origin,
        key=key,
        task_type=AGENT_NAME,
        prompt=row.prose("problem_statement", required=True),
        repo=row.word("repo", required=True),
        task_num=int(number[1]) if number else None,
        commit=row.commit("base_commit"),
        gold_patch=row.patch("patch", required="patch" not in row),
        test_patch=row.patch("test_patch", required=True),
        fail_to_pass=row.strings("FAIL_TO_PASS"),
        pass_to_pass=row.strings("PASS_TO_PASS"),
        repo_version=row.word("version"),
        date=row.date("created_at"),
        difficulty=row.word("difficulty")[:50] if isinstance(row.get("difficulty"), str) else "",
    )
    return extras.restore([extras.with_swebench_columns(record, row)], row)
