"""SWE-bench's task rows. Each is one agent task."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from evaluations.formats import extras
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import OBJECT_KEY
from evaluations.formats.sources import Source, has_fields
from evaluations.formats.swebench_notes import notes_on
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.repository import AGENT_NAME

USED_COLUMNS = (
    *("instance_id", "repo", "base_commit", "problem_statement", "patch", "test_patch", "FAIL_TO_PASS"),
    *("PASS_TO_PASS", "version", "created_at", "difficulty", "image", "eval_script", "log_parser"),
    *(OBJECT_KEY, extras.FIELD),
)
# SWE-bench Pro's tests rely on what these columns say. The headings are those that its assistants saw.
PROMPT_PARTS = {"requirements": "Requirements:", "interface": "New interfaces introduced:"}
# Other datasets keep the output of `pip freeze` in a column named `requirements`.
_PINNED_PACKAGE = re.compile(r"(?:[\w.-]+(?:==| @ )|-e )\S+")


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
    parts = _prompt_parts(row)
    record = TaskRecord(
        origin=row.origin,
        key=key,
        task_type=AGENT_NAME,
        prompt=_prompt(row, parts),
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
    records = extras.restore([extras.with_swebench_columns(record, row)], row)
    return [replace(each, notes=notes_on(row, each, [*USED_COLUMNS, *parts])) for each in records]


def _prompt_parts(row: Fields) -> dict[str, str]:
    parts = {name: _unquoted(row.prose(name)) for name in PROMPT_PARTS if isinstance(row.get(name), str)}
    lines = parts.get("requirements", "").splitlines()
    if lines and 2 * sum(bool(_PINNED_PACKAGE.fullmatch(line)) for line in lines) >= len(lines):
        del parts["requirements"]
    return {name: text for name, text in parts.items() if text}


def _prompt(row: Fields, parts: dict[str, str]) -> str:
    problem = row.prose("problem_statement", required=True)
    if not parts:
        return problem
    return "\n\n".join(
        [_unquoted(problem), *(f"{PROMPT_PARTS[name]}\n{text}" for name, text in parts.items())]
    )


def _unquoted(text: str) -> str:
    """SWE-bench Pro holds some of its texts as JSON strings."""
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text)).replace("\r\n", "\n").strip("\n")
    return text
