"""Patches and logs on disk, in LiveSWEBench's layout and under its file names."""

import datetime
from pathlib import Path
from urllib.parse import quote, unquote

from evaluations.formats.liveswebench_results import parse_patch_name
from evaluations.task_types import DEFAULT_TASK_TYPE
from webapp.commandline.evaluator.site import Answer, TaskRef, home, repo_name


def file_name(text: str) -> str:
    """A name that is one part of a path on any system, and that `unquote` turns back."""
    name = "".join(quote(letter, safe="") if letter in '%/\\<>:"|?*' else letter for letter in text)
    return name[:-1] + "%2E" if name.endswith(".") else name


def task_folder(benchmark: str, task: TaskRef) -> Path:
    root = home() / "results" / benchmark
    if task.task_num is not None and task.key == f"{repo_name(task)}-{task.task_num}":
        return root / file_name(repo_name(task)) / str(task.task_num)
    return root / file_name(task.key)


def patch_path(benchmark: str, task: TaskRef, tool: str) -> Path:
    name = file_name(tool)
    return task_folder(benchmark, task) / name / f"{name}_{task.task_type}_patch_{_today()}.patch"


def log_path(answer: Answer) -> Path:
    name = file_name(answer.tool)
    named = parse_patch_name(answer.path.name, name)
    return answer.path.with_name(f"{name}_{answer.task.task_type}_{(named and named.date) or _today()}.log")


def saved_answers(benchmark: str, task: TaskRef, tool: str, *, every_date: bool) -> list[Answer]:
    """The tool's newest patch on the task, or all of them in order. With no tool, those of every tool."""
    folder = task_folder(benchmark, task)
    answers = []
    for tool_folder in [folder / file_name(tool)] if tool else sorted(folder.glob("*/")):
        names = [
            (parse_patch_name(path.name, tool_folder.name), path) for path in tool_folder.glob("*.patch")
        ]
        dated = sorted(
            (named.date if named else path.stem[-8:], path)
            for named, path in names
            if (named and (named.task_type or DEFAULT_TASK_TYPE) == task.task_type)
            or path.name.startswith(f"{tool_folder.name}_{task.task_type}_patch_")
        )
        chosen = dated if every_date else dated[-1:]
        answers += [Answer(task, unquote(tool_folder.name), path) for _, path in chosen]
    return answers


def _today() -> str:
    return datetime.date.today().strftime("%Y%m%d")
