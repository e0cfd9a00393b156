"""Harbor task folders: `instruction.md`, `task.toml`, `environment/`, `tests/` and `solution/`."""

import math
import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.sources import Source, read_folder
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.terminal import TERMINAL_NAME
from evaluations.text import decode_text
from evaluations.trees.files import Files

CANARY = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*(?:\n|\Z))*(?:[ \t]*\n)*", re.I)
HOST_VARIABLE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")
SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([GMK])", re.I)
DEFAULT_TIMEOUT_SECONDS = 600

UNSUPPORTED_KEYS = {
    "steps": "multi-step tasks",
    "environment.gpus": "GPUs",
    "environment.gpu_types": "GPUs",
    "environment.tpu": "TPUs",
    "environment.mcp_servers": "MCP servers",
    "environment.skills_dir": "skills",
    "environment.healthcheck": "health checks",
    "verifier.environment": "a separate verifier",
    "verifier.collect": "collect hooks",
}
UNSUPPORTED_FILES = {
    "environment/docker-compose.yaml": "Docker Compose",
    "environment/docker-compose.yml": "Docker Compose",
    "trajectory.json": "an earlier trajectory",
    ".harborignore": "filters on tests and solution",
}


def recognises(source: Source) -> bool:
    return source.is_folder and bool(_task_folders(source.path))


def read(source: Source, options: ReadOptions) -> Iterator[TaskRecord]:
    for folder in _task_folders(source.path):
        yield _read_task(folder, source.stem if folder == source.path else folder.name)


def _task_folders(root: Path) -> list[Path]:
    """The task itself, or the tasks of a dataset, which may lie one folder further down."""
    for depth in ("", "*/", "*/*/"):
        if any(root.glob(f"{depth}task.toml")):
            marks = [*root.glob(f"{depth}task.toml"), *root.glob(f"{depth}instruction.md")]
            return sorted({path.parent for path in marks}, key=lambda path: (len(path.name), path))
    return []


class _Settings:
    """task.toml, read by dotted key, with errors that name the key."""

    def __init__(self, name: str, text: str) -> None:
        self.name = f"{name}/task.toml"
        try:
            self._table = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{self.name} is not valid TOML: {error}") from error

    def get(self, key: str) -> Any:
        value: Any = self._table
        for part in key.split("."):
            value = value.get(part) if isinstance(value, dict) else None
        return value

    def text(self, key: str) -> str:
        value = self.get(key)
        if isinstance(value, dict | list):
            raise InputError(f"{self.name}: {key} must be text.")
        return "" if value is None else str(value)

    def number(self, key: str) -> float:
        value = self.get(key) or 0
        if isinstance(value, str) and value.replace(".", "", 1).isdecimal():
            value = float(value)
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise InputError(f"{self.name}: {key} must be a number above zero, not {value!r}.")
        return value

    def megabytes(self, key: str) -> int:
        if not (older := self.text(key).strip()):
            return math.ceil(self.number(f"{key}_mb"))
        if not (size := SIZE.fullmatch(older)):
            raise InputError(f'{self.name}: {key} must be a size such as "2G" or "512M", not {older!r}.')
        return math.ceil(float(size[1]) * {"G": 1024, "M": 1, "K": 1 / 1024}[size[2].upper()])

    def variables(self, key: str) -> dict[str, str]:
        """Harbor fills `${NAME}` from the host. A task is untrusted, so it gets its default or nothing."""
        table = self.get(key) or {}
        if not isinstance(table, dict):
            raise InputError(f"{self.name}: {key} must be a table.")
        values = {}
        for name, value in table.items():
            reference = HOST_VARIABLE.fullmatch(str(value))
            if reference and reference[2] is None:
                raise InputError(
                    f"{self.name}: {key}.{name} reads {reference[1]} from the host, which Goldrun does not "
                    f"support. Give it a value, or a default as in ${{{reference[1]}:-value}}."
                )
            values[name] = reference[2] if reference else str(value)
        return values

    def wants_network(self) -> bool:
        default = "no-network" if self.get("environment.allow_internet") is False else "public"
        default = self.text("environment.network_mode") or default
        modes = {self.text(f"{phase}.network_mode") or default for phase in ("agent", "verifier")}
        if other := modes - {"public", "no-network"}:
            raise InputError(f"{self.name}: Goldrun does not support network_mode = {other.pop()!r}.")
        if len(modes) > 1:
            raise InputError(
                f"{self.name}: Goldrun does not support one network_mode for the agent and another for "
                "the verifier."
            )
        return modes == {"public"}


def _read_task(folder: Path, name: str) -> TaskRecord:
    files = read_folder(folder)
    for needed in ("task.toml", "instruction.md"):
        if needed not in files:
            raise InputError(f"{name} has no {needed}{_steps_hint(files)}.")
    settings = _Settings(name, _text(files, name, "task.toml"))
    dockerfile = _text(files, name, "environment/Dockerfile") if "environment/Dockerfile" in files else ""
    image = settings.text("environment.docker_image")
    _refuse_unsupported(name, settings, files, "" if image else dockerfile)
    if "tests/test.sh" not in files:
        raise InputError(f"{name} has no tests/test.sh.")
    if not image and not dockerfile:
        raise InputError(f"{name} has neither environment/Dockerfile nor a docker_image in task.toml.")
    if not (prompt := CANARY.sub("", _text(files, name, "instruction.md"))).strip():
        raise InputError(f"{name}/instruction.md is empty.")
    workdir = settings.text("environment.workdir")
    if workdir and not workdir.startswith("/"):
        raise InputError(f"{settings.name}: environment.workdir must be an absolute path, not {workdir!r}.")
    recipe = {
        "image": image,
        "dockerfile": "" if image else dockerfile,
        "folder": workdir,
        "env": settings.variables("environment.env"),
        "timeout_seconds": math.ceil(settings.number("verifier.timeout_sec")) or DEFAULT_TIMEOUT_SECONDS,
        "memory_mb": settings.megabytes("environment.memory"),
        "disk_mb": settings.megabytes("environment.storage"),
        "cpus": settings.number("environment.cpus"),
    }
    environment = _below(files, "environment")
    tags = settings.get("metadata.tags")
    return TaskRecord(
        origin=name,
        key=name,
        task_type=TERMINAL_NAME,
        prompt=prompt,
        recipe={key: value for key, value in recipe.items() if value},
        files={
            "context": {} if image else environment,
            # With no Dockerfile to copy them, Harbor puts the environment's files in the working folder.
            "given": {} if dockerfile else environment,
            "tests": _with_runnable(_below(files, "tests"), "test.sh"),
            "gold": _with_runnable(_below(files, "solution"), "solve.sh"),
        },
        data={
            "wants_network": settings.wants_network(),
            "work_seconds": settings.number("agent.timeout_sec"),
            "work_user": settings.text("agent.user"),
            "test_user": settings.text("verifier.user"),
            "test_env": settings.variables("verifier.env"),
            "gold_env": settings.variables("solution.env"),
        },
        difficulty=str(settings.get("metadata.difficulty") or "")[:50],
        category=str(settings.get("metadata.category") or "")[:100],
        tags=[str(tag) for tag in tags] if isinstance(tags, list) else [],
    )


def _refuse_unsupported(name: str, settings: _Settings, files: Files, dockerfile: str) -> None:
    found = [
        f"{feature} ({key})"
        for key, feature in UNSUPPORTED_KEYS.items()
        if settings.get(key) or settings.get(key) == {}
    ]
    found += [f"{feature} ({path})" for path, feature in UNSUPPORTED_FILES.items() if path in files]
    if settings.text("verifier.environment_mode") not in ("", "shared"):
        found.append("a separate verifier (verifier.environment_mode)")
    if settings.text("environment.os").lower() not in ("", "linux"):
        found.append("a system other than Linux (environment.os)")
    if re.search(r"^\s*ENTRYPOINT\s+(?!\[\s*\])", dockerfile, re.I | re.M):
        found.append("an ENTRYPOINT (environment/Dockerfile)")
    if found:
        raise InputError(f"{name} needs what Goldrun does not support: {', '.join(found)}.")


def _steps_hint(files: Files) -> str:
    has_steps = any(path.startswith("steps/") for path in files)
    return ", and Goldrun does not support multi-step tasks (steps/)" if has_steps else ""


def _text(files: Files, name: str, path: str) -> str:
    return decode_text(files[path].content, f"{name}/{path}").replace("\r\n", "\n")


def _below(files: Files, folder: str) -> Files:
    prefix = f"{folder}/"
    return {path.removeprefix(prefix): file for path, file in files.items() if path.startswith(prefix)}


def _with_runnable(files: Files, script: str) -> Files:
    """Make a script executable, and undo what a Windows editor did to it."""
    if script not in files or files[script].mode == 0o120000:
        return files
    content = files[script].content
    if content.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):
        content = decode_text(content, script).encode()
    if content.partition(b"\n")[0].endswith(b"\r"):
        content = content.replace(b"\r\n", b"\n")
    return files | {script: replace(files[script], content=content, mode=0o100755)}
