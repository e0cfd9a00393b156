"""Nothing outside a task type's folder spells its name, tests its class or reads its own keys."""

import ast
import re
from pathlib import Path

import pytest

from evaluations.task_types import TASK_TYPES
from evaluations.task_types.base import TaskType

ROOT = Path(__file__).parents[2]
FOLDERS = ("evaluations", "workers", "webapp", "templates", "static/js")
INSIDE = ("evaluations/task_types/", "templates/task_types/", "evaluations/compatibility/")
NAME = "|".join(TASK_TYPES)
CLASSES = {
    kind.__name__
    for each in TASK_TYPES.values()
    for kind in type(each).__mro__[: type(each).__mro__.index(TaskType)]
}
SHARED_MODULES = {"base", "placing"}

# Makers make tasks, or write them in an outside format. From a type's folder they may import its name, and
# the languages that its records can have.
LANGUAGES = "evaluations.task_types.iterative.languages"
MAKERS = (
    "evaluations/formats/",
    "evaluations/sample/",
    "evaluations/services/tasks/candidates.py",
    "evaluations/services/tasks/exporting.py",
    "evaluations/services/tasks/mined_prompts.py",
    "evaluations/services/tasks/mining.py",
    "webapp/forms/mining.py",
)
SAME_WORD_OTHER_MEANING = {
    ("evaluations/audit/definitions.py", "function"),  # JavaScript's keyword, and what it defines.
    ("evaluations/mining/source_lines.py", "function"),  # The same keyword.
    ("evaluations/formats/harbor_tasks.py", "agent"),  # A table of Harbor's task.toml.
    ("webapp/forms/upload.py", "autocomplete"),  # The HTML attribute.
    ("workers/assistants/metering.py", "function"),  # A key of a model's tool call.
}
IN_A_PAGE = re.compile(rf"""["'=/]({NAME})["'/&]|\b(version|content)\.(data|trees)\b""")


def _is_own_content(node):
    owner = getattr(node.value, "attr", None) or getattr(node.value, "id", None)
    return node.attr in ("data", "trees") and owner in ("version", "content")


def python_faults(path, text):
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Constant(value=str(word)) if word in TASK_TYPES:
                if (path, word) not in SAME_WORD_OTHER_MEANING:
                    yield node.lineno
            case ast.Name(id=name) | ast.Attribute(attr=name) if name in CLASSES:
                yield node.lineno
            case (
                ast.Subscript(value=ast.Attribute() as read)
                | ast.Compare(comparators=[ast.Attribute() as read])
            ):
                if _is_own_content(read):
                    yield node.lineno
            case ast.Attribute(attr="get" | "items", value=ast.Attribute() as read) if _is_own_content(read):
                yield node.lineno
            case ast.ImportFrom(module=str(module)) if module.startswith("evaluations.task_types."):
                for_makers = module == LANGUAGES or all(each.name.endswith("_NAME") for each in node.names)
                if module.split(".")[2] not in SHARED_MODULES and not (
                    for_makers and path.startswith(MAKERS)
                ):
                    yield node.lineno


def faults(path, text):
    """The numbers of the lines that know a task type."""
    if path.endswith(".py"):
        return sorted(set(python_faults(path, text)))
    return [number for number, line in enumerate(text.splitlines(), 1) if IN_A_PAGE.search(line)]


def test_no_file_outside_a_type_s_folder_knows_it():
    files = [
        file
        for folder in FOLDERS
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".py", ".html", ".js")
    ]
    paths = [path for file in files if not (path := file.relative_to(ROOT).as_posix()).startswith(INSIDE)]
    assert len(paths) > 300
    assert [
        f"{path}:{line}" for path in paths for line in faults(path, (ROOT / path).read_text("utf-8"))
    ] == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("webapp/a.py", "task.task_type == 'edit'"),
        ("webapp/a.py", "isinstance(task.type, RepositoryType)"),
        ("webapp/a.py", "from evaluations.task_types.function import FUNCTION_NAME"),
        ("evaluations/formats/a.py", "from evaluations.task_types.terminal import TERMINAL"),
        ("workers/a.py", "live.content.data.get('work_user')"),
        ("workers/a.py", "version.trees['assets']"),
        ("workers/a.py", "'assets' in version.trees"),
        ("templates/a.html", '{% if task.task_type != "autocomplete" %}'),
        ("templates/a.html", '<a href="?type=agent">'),
        ("templates/a.html", "{{ version.data.commit }}"),
        ("static/js/a.js", "if (type === 'function') run();"),
    ],
)
def test_the_check_finds_each_way_of_knowing_a_type(path, line):
    assert faults(path, line) == [1]
