"""Where the evaluator's commands get their tasks: the local data folder, or a server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Protocol

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.task_types import DEFAULT_TASK_TYPE
from evaluations.wording import some

Row = dict[str, Any]


@dataclass(frozen=True)
class TaskRef:
    id: int
    key: str
    task_type: str
    repo: str
    task_num: int | None


@dataclass(frozen=True)
class Answer:
    task: TaskRef
    tool: str
    path: Path


class Site(Protocol):
    benchmark: str

    def tasks(self) -> list[TaskRef]: ...

    def take(self, task: TaskRef, tool: str) -> None:
        """Keep colleagues from being handed the same task for this tool."""

    def start(self, task: TaskRef, tool: str) -> Row:
        """As `services.workspaces.describe_start`."""

    def write_bundle(self, task: TaskRef, tool: str, out: IO[bytes]) -> None: ...

    def grade(self, answers: Sequence[Answer], *, again: bool) -> Iterator[Row]:
        """The row of `goldrun grade` for each answer, as its run ends."""

    def log(self, task: TaskRef, row: Row, *, open_gold: bool) -> bytes | None:
        """None if it is closed to this user."""


def home() -> Path:
    return configured().home


def repo_name(task: TaskRef) -> str:
    return task.repo.rpartition("/")[2]


def find_task(tasks: list[TaskRef], repo: str, number: int | None, key: str, task_type: str) -> TaskRef:
    """By key, or by repository and number. Without a type, the task's only one, else the default one."""
    if not key and (not repo or number is None):
        raise InputError("Say which task, with --repo_name and --task_num, or with --task KEY.")
    name = key or f"{repo}-{number}"
    found = [task for task in tasks if task.key.casefold() == name.casefold()]
    if not found and not key:
        of_repo = [task for task in tasks if is_of_repo(task, repo)]
        found = [task for task in of_repo if task.task_num == number or task.key.endswith(f"-{number}")]
    if not found:
        known = list(dict.fromkeys(task.key for task in tasks))
        raise InputError(f"There is no task {name}. The benchmark has {some(known) or 'none'}.")
    if len(keys := sorted({task.key for task in found})) > 1:
        raise InputError(f"{name} could be {some(keys)}. Say which with --task KEY.")
    types = {task.task_type: task for task in found}
    task_type = task_type or (found[0].task_type if len(types) == 1 else DEFAULT_TASK_TYPE)
    if task_type not in types:
        raise InputError(f"{name} has no {task_type} task, only {', '.join(types)}. See --task_type.")
    return types[task_type]


def is_of_repo(task: TaskRef, repo: str) -> bool:
    return repo.casefold() in (task.repo.casefold(), repo_name(task).casefold())
