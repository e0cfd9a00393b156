"""Tasks as LiveSWEBench's and SWE-bench's rows."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from evaluations.errors import InputError
from evaluations.formats import extras, liveswebench_tasks, swebench_tasks
from evaluations.formats.files.fields import Fields
from evaluations.formats.snippets import write_snippets
from evaluations.recipes.config import KNOWN_REPOSITORIES
from evaluations.records import TaskRecord
from evaluations.verdicts import Findings

Row = dict[str, Any]


def as_text(patch: bytes) -> str:
    """Bytes that are not UTF-8 become lone surrogates, which JSON can spell and our readers undo."""
    return patch.decode(errors="surrogateescape")


def json_line(row: Row) -> bytes:
    return f"{json.dumps(row)}\n".encode()


def file_name(name: str) -> str:
    """A name that any system takes for a file. Slashes become "__", as in SWE-bench's own folders."""
    safe = re.sub(r'[\\:*?"<>|\x00-\x1f]|^[. ]|[. ]$', "_", name.replace("/", "__"))
    return safe.encode(errors="replace")[:100].decode(errors="ignore") or "_"


def split_key(key: str) -> tuple[str, int]:
    """The repo_name and task_num that make up a key. One with no number is given one."""
    found = re.fullmatch(r"(.+)-(0|[1-9][0-9]{0,17})", key)
    return (found[1], int(found[2])) if found else (key, zlib.crc32(key.encode()))


def liveswebench_row(records: Sequence[TaskRecord], base_tree: str) -> Row:
    """One issue's tasks as one row. A task that has no commit is named by its `base_tree`."""
    first = records[0]
    if len({(each.commit, each.gold_patch, each.test_patch) for each in records}) > 1:
        raise InputError(
            f"The tasks of {first.key} differ in their commit, gold or tests, so they cannot share a row. "
            "Export one task type at a time."
        )
    by_type = {record.task_type: record for record in records}
    agent, edit, autocomplete = (by_type.get(name) for name in liveswebench_tasks.TASK_TYPES)
    repo_name, task_num = split_key(first.key)
    row = {
        "repo_name": file_name(repo_name),
        "task_num": task_num,
        "commit": first.commit or base_tree,
        "prompt": (agent or edit or first).prompt,
        "gold_patch": as_text(first.gold_patch),
        "test_patch": as_text(first.test_patch),
        "edit_patch": edit and as_text(edit.part_patch),
        "edit_prompt": edit and edit.prompt,
        "autocomplete_patch": autocomplete and as_text(autocomplete.part_patch),
        "autocomplete_prompts": autocomplete
        and write_snippets(as_text(autocomplete.part_patch), autocomplete.snippets),
    }
    return _with_extras(row, records, liveswebench_tasks.records_in)


def liveswebench_files(row: Row) -> Iterator[tuple[str, bytes]]:
    """The same row as a task's folder."""
    for field, name in (liveswebench_tasks.FILES | {extras.FIELD: liveswebench_tasks.EXTRAS_FILE}).items():
        if row.get(field) is not None:
            errors = "surrogateescape" if name.endswith(".patch") else "replace"
            yield f"{row['repo_name']}/{row['task_num']}/{name}", row[field].encode(errors=errors)


def swebench_row(record: TaskRecord, base_tree: str, findings: Findings | None) -> Row:
    """The test lists are the dataset's own where it had any, else what validating found."""
    fail_to_pass, pass_to_pass = record.fail_to_pass, record.pass_to_pass
    if findings and not (fail_to_pass or pass_to_pass):
        fail_to_pass = findings.fail_to_pass
        pass_to_pass = sorted(set(findings.required) - set(fail_to_pass))
    row = {
        "instance_id": record.key,
        "repo": KNOWN_REPOSITORIES.get(record.repo, record.repo),
        "base_commit": record.commit or base_tree,
        "patch": as_text(record.gold_patch),
        "test_patch": as_text(record.test_patch),
        "problem_statement": record.prompt,
        "hints_text": "",
        "created_at": f"{record.date}T00:00:00Z" if record.date else "",
        "version": record.repo_version,
        "FAIL_TO_PASS": json.dumps(fail_to_pass or []),
        "PASS_TO_PASS": json.dumps(pass_to_pass or []),
        **record.data.get("swebench", {}),
    }
    return _with_extras(row, [record], swebench_tasks.records_in)


def _with_extras(row: Row, records: Sequence[TaskRecord], read: Callable[[Fields], list[TaskRecord]]) -> Row:
    # As JSON inside a string, so that rows keep one schema when they are turned into Parquet.
    missing = extras.describe(records, read(Fields(records[0].key, row)))
    return row | {extras.FIELD: json.dumps(missing)} if missing else row
