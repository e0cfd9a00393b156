"""LiveSWEBench's results: a tree of dated patches, or `<tool>_<type>_preds.jsonl`."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields, composed
from evaluations.formats.files.rows import read_bytes
from evaluations.formats.liveswebench_tasks import TASK_TYPES, task_key
from evaluations.formats.sources import Source, has_fields
from evaluations.records import Prediction, ReadOptions
from evaluations.task_types import TASK_TYPES as EVERY_TYPE
from evaluations.task_types.repository import AGENT_NAME
from evaluations.tool_names import spelling

TYPE = f"(?P<type>{'|'.join(TASK_TYPES)})"
ANY_TYPE = f"(?P<type>{'|'.join(EVERY_TYPE)})"
PATCH_NAME = re.compile(rf"(?P<tool>.+?)(_{ANY_TYPE})?_patch(_(?P<date>\d{{8}}))?\.patch", re.IGNORECASE)
ROWS_NAME = re.compile(rf"(?P<tool>.+?)(_{TYPE})?_preds( ?\(\d+\))?", re.IGNORECASE)
SEARCH_DEPTH = 5
# Beside a patch, or as fields of a row: the real `task_key` and `tool_name`, where a path cannot spell them.
NAMES_FILE = "names.json"


@dataclass(frozen=True)
class PatchName:
    tool: str
    task_type: str  # "" where the name leaves it out.
    date: str


def parse_patch_name(name: str, tool: str = "") -> PatchName | None:
    """Knowing the tool settles names such as "swe_agent_patch_20250301.patch"."""
    prefixed = bool(tool) and name.lower().startswith(f"{tool.lower()}_")
    found = PATCH_NAME.fullmatch(f"tool{name[len(tool) :]}" if prefixed else name)
    if found is None:
        return None
    return PatchName(composed(tool or found["tool"]), (found["type"] or "").lower(), found["date"] or "")


def recognises(source: Source) -> bool:
    if source.is_folder:
        return next(_patches(source), None) is not None
    if source.path.suffix.lower() == ".patch":
        return False
    return has_fields(source, "task_num", "patch") and not has_fields(source, "gold_patch")


def read(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    return _read_tree(source, options) if source.is_folder else _read_rows(source, options)


def _patches(source: Source) -> Iterator[tuple[str, PatchName, Path]]:
    for path in source.walk(SEARCH_DEPTH):
        *_, repo_name, task_num, tool, name = ("", "", "", *Path(os.path.abspath(path)).parts)
        if re.fullmatch(r"[0-9]{1,18}", task_num) and (named := parse_patch_name(name, tool)):
            real = _real_names(source.child(path.with_name(NAMES_FILE)))
            task = real.word("task_key") or task_key(composed(repo_name), int(task_num))
            yield task, replace(named, tool=real.word("tool_name") or named.tool), path


def _real_names(file: Source) -> Fields:
    rows = list(file.rows()) if file.path.is_file() else []
    return Fields(file.name, rows[0][1] if rows else {})


def _read_tree(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    """The options choose among the patches. A tool's name renames the tool of a tree that has only one."""
    answers: dict[tuple[str, str, str], list[tuple[str, bool, Path]]] = {}
    for task, named, path in _patches(source):
        key = (task, named.tool, named.task_type or AGENT_NAME)
        answers.setdefault(key, []).append((named.date, bool(named.task_type), path))
    tools = {tool for _, tool, _ in answers}
    for (task, tool, task_type), dated in answers.items():
        if (
            options.task in ("", task)
            and (spelling(options.tool_name) in ("", spelling(tool)) or len(tools) == 1)
            and options.task_type in ("", task_type)
        ):
            newest = source.child(max(dated)[2])
            yield Prediction(
                origin=newest.name,
                task=task,
                tool=options.tool_name or tool,
                task_type=task_type,
                patch=read_bytes(newest.path, newest.name, "dataset_mb"),
                against_base=True,
            )


def _read_rows(source: Source, options: ReadOptions) -> Iterator[Prediction]:
    named = ROWS_NAME.fullmatch(composed(source.stem))
    tool = options.tool_name or (named["tool"] if named else "")
    task_type = options.task_type or ((named["type"] or "").lower() if named else "")
    if not tool:
        raise InputError(
            f"{source.name} is not named <tool>_<type>_preds.jsonl, so say which tool wrote it "
            "with --tool_name, and the task type with --task_type."
        )
    for origin, raw in source.rows():
        row = Fields(origin, raw)
        task = row.word("task_key") or task_key(row.word("repo_name", required=True), row.number("task_num"))
        if "patch" not in row:
            raise row.error("patch is missing. Write null where the tool gave no patch.")
        if options.task in ("", task):
            yield Prediction(
                origin=origin,
                task=task,
                tool=options.tool_name or row.word("tool_name") or tool,
                task_type=task_type,
                patch=row.answer("patch"),
                against_base=row.get("against_base") is True,
            )
