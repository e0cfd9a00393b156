"""The `goldrun` field of an exported row: whatever the format's own fields cannot say about its tasks.

Other harnesses ignore it. With it, importing an export gives the same tasks.
"""

import base64
import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.recipes.eval_script import recipe_from_row
from evaluations.records import TaskRecord
from evaluations.trees.files import File, Files

FIELD = "goldrun"
WORDS = ("key", "repo", "repo_version", "language", "difficulty", "category")
LISTS = ("fail_to_pass", "pass_to_pass", "tags")
# Columns of a SWE-bench row that are kept as they came.
SWEBENCH_COLUMNS = (
    "hints_text",
    "environment_setup_commit",
    "image",
    "eval_script",
    "log_parser",
    "eval_type",
)


def with_swebench_columns(record: TaskRecord, row: Fields) -> TaskRecord:
    columns = {name: text for name in SWEBENCH_COLUMNS if (text := row.prose(name))}
    try:
        recipe = recipe_from_row(columns | {"test_patch": record.test_patch.decode(errors="replace")})
    except InputError as error:
        raise row.error(str(error)) from error
    return replace(record, recipe=recipe, data={"swebench": columns} if columns else {})


def describe(wanted: Sequence[TaskRecord], read_back: Sequence[TaskRecord]) -> dict[str, Any]:
    """By task type, how the records that a row gives must change to be the wanted ones."""
    plain = {record.task_type: _facts(record) for record in read_back}
    changes = {
        record.task_type: {
            name: value for name, value in _facts(record).items() if value != plain[record.task_type][name]
        }
        for record in wanted
    }
    if changes.keys() == plain.keys() and not any(changes.values()):
        return {}
    extras: dict[str, Any] = {"tasks": changes}
    if base := wanted[0].files.get("base"):
        extras["base"] = {
            path: [file.mode, base64.b64encode(file.content).decode()] for path, file in base.items()
        }
    return extras


def restore(records: list[TaskRecord], row: Fields) -> list[TaskRecord]:
    if not row.get(FIELD):
        return records
    try:
        extras = json.loads(row.get(FIELD)) if isinstance(row.get(FIELD), str) else row.get(FIELD)
        changes = {name: dict(facts) for name, facts in extras["tasks"].items() if facts is not None}
        base: Files = {
            path: File(base64.b64decode(content, validate=True), int(mode))
            for path, (mode, content) in (extras.get("base") or {}).items()
        }
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise row.error(f"its {FIELD} field is damaged. Export it again, or leave that field out.") from None
    if any(file.mode not in (0o100644, 0o100755, 0o120000) for file in base.values()):
        raise row.error(f"its {FIELD} field gives a file a mode that git does not have.")
    if base:
        records = [replace(record, commit="", files={"base": base}) for record in records]
    return [
        _changed(record, Fields(f"{row.origin}, {FIELD}", changes[record.task_type]))
        for record in records
        if record.task_type in changes
    ]


def _facts(record: TaskRecord) -> dict[str, Any]:
    return {name: getattr(record, name) for name in (*WORDS, *LISTS, "task_num")} | {
        "date": record.date.isoformat() if record.date else None,
        "swebench": record.data.get("swebench", {}),
        "has_base": "base" in record.files,
    }


def _changed(record: TaskRecord, facts: Fields) -> TaskRecord:
    values: dict[str, Any] = {name: facts.word(name) for name in WORDS} | {
        "fail_to_pass": facts.strings("fail_to_pass"),
        "pass_to_pass": facts.strings("pass_to_pass"),
        "tags": facts.strings("tags") or [],
        "task_num": facts.number("task_num") if facts.word("task_num") else None,
        "date": facts.date("date"),
    }
    record = replace(record, **{name: value for name, value in values.items() if name in facts})
    if isinstance(columns := facts.get("swebench"), dict):
        return with_swebench_columns(record, Fields(facts.origin, columns))
    return record
