"""LiveSWEBench tasks: rows, or folders named `<repo_name>/<task_num>`. One issue gives up to three tasks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evaluations.formats import extras
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import read_bytes
from evaluations.formats.snippets import parse_snippets
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME, EDIT_NAME
from evaluations.text import decode_text

TASK_TYPES = (AGENT_NAME, EDIT_NAME, AUTOCOMPLETE_NAME)
FILES = {
    "commit": "commit.txt",
    "prompt": "prompt.md",
    "gold_patch": "gold_patch.patch",
    "test_patch": "test_patch.patch",
    "edit_patch": "edit_patch.patch",
    "edit_prompt": "edit_prompt.txt",
    "autocomplete_patch": "autocomplete_patch.patch",
    "autocomplete_prompts": "autocomplete_prompts.txt",
}
TELLTALE_FILES = (FILES["commit"], FILES["gold_patch"], FILES["test_patch"])
EXTRAS_FILE = "goldrun.json"
SEARCH_DEPTH = 4


def task_key(repo_name: str, task_num: int) -> str:
    return f"{repo_name}-{task_num}"


def recognises(source: Source) -> bool:
    if source.is_folder:
        return next(_task_folders(source), None) is not None
    # Some of the fields are enough, so that a row that lacks another is told which.
    named = has_fields(source, "repo_name") or has_fields(source, "task_num")
    return named and any(has_fields(source, name) for name in ("gold_patch", "edit_patch", "commit"))


def read(source: Source, options: ReadOptions) -> Iterator[TaskRecord]:
    if source.is_folder:
        issues = (_read_folder(source, folder) for folder in dict.fromkeys(_task_folders(source)))
    else:
        issues = (Fields(origin, row) for origin, row in source.rows())
    for issue in issues:
        for record in records_in(issue):
            if options.task_type in ("", record.task_type):
                yield record


def _task_folders(source: Source) -> Iterator[Path]:
    return (path.parent for path in source.walk(SEARCH_DEPTH) if path.name.lower() in TELLTALE_FILES)


def _read_folder(source: Source, folder: Path) -> Fields:
    origin = source.child(folder).name.removesuffix("/.")
    named = Path(os.path.abspath(folder))
    row: dict[str, object] = {"repo_name": named.parent.name, "task_num": named.name}
    present = {path.name.lower(): path for path in folder.iterdir()}
    for field, name in FILES.items():
        if name in present:
            content = read_bytes(present[name], f"{origin}/{name}", "dataset_mb")
            row[field] = content if name.endswith(".patch") else decode_text(content, f"{origin}/{name}")
    if EXTRAS_FILE in present:
        row[extras.FIELD] = decode_text(read_bytes(present[EXTRAS_FILE], origin, "dataset_mb"), origin)
    return Fields(origin, row)


def records_in(issue: Fields) -> list[TaskRecord]:
    return extras.restore(list(_records(issue)), issue)


def _records(issue: Fields) -> Iterator[TaskRecord]:
    repo_name, task_num = issue.word("repo_name", required=True), issue.number("task_num")
    agent = TaskRecord(
        origin=issue.origin,
        key=task_key(repo_name, task_num),
        task_type=AGENT_NAME,
        prompt=issue.prose("prompt", required=True),
        repo=repo_name,
        task_num=task_num,
        commit=issue.commit("commit"),
        gold_patch=issue.patch("gold_patch", required="gold_patch" not in issue),
        test_patch=issue.patch("test_patch", required=True),
    )
    yield agent
    # Upstream has issues with a part but no prompt for it yet, and treats them as having no such task.
    if (part := issue.patch("edit_patch")) and (prompt := issue.prose("edit_prompt")):
        yield replace(agent, task_type=EDIT_NAME, prompt=prompt, part_patch=part)
    if (part := issue.patch("autocomplete_patch")) and (prompts := issue.text("autocomplete_prompts")):
        yield replace(
            agent, task_type=AUTOCOMPLETE_NAME, prompt="", part_patch=part, snippets=parse_snippets(prompts)
        )
