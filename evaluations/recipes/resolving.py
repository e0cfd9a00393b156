"""Settling one task's recipe: the row's own keys, then benchmark.toml, its overrides, and detection."""

import datetime
import posixpath
import re
import shlex
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from typing import Any

from evaluations.errors import InputError
from evaluations.recipes.config import Config, Override
from evaluations.recipes.ecosystems import ECOSYSTEMS
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.keys import RECIPE_KEYS, table
from evaluations.recipes.project import Detected, Project
from evaluations.recipes.recipe import Recipe, Server, Service, Suite
from evaluations.recipes.selecting import choose_test_files
from evaluations.records import TaskRecord
from evaluations.text import decode_text
from evaluations.trees.globs import matches

Keys = dict[str, Any]

_SUITE_KEYS = {"test", "reports", "build", "workdir", "env"}
_PLAIN_KEYS = (
    *("image", "platform", "folder", "workdir", "secrets", "protect", "ide_ignore"),
    *("timeout_seconds", "memory_mb", "disk_mb", "processes", "cpus"),
    *("regression_seconds", "patch_installs", "checks"),
)


def resolve_recipe(
    config: Config,
    record: TaskRecord,
    paths: Collection[str],
    read: Callable[[str], bytes | None],
    hidden_paths: list[str],
    *,
    date: datetime.date | None = None,
    tag: str = "",
    fallback: str = Fallback.NONE,
) -> Recipe:
    """`paths` and `read` see gold with its tests. With no test command to be found, there is no suite.

    Detection installs as of `date`, by default the record's, and takes the project's version from `tag`.
    """
    repo = config.repo(record.repo)
    project = Project(frozenset(paths), read, record.repo_version, date or record.date, tag, fallback)
    keys = _merged(table(record.recipe, f"{record.origin}: recipe", RECIPE_KEYS), repo.keys)
    separate: list[Override] = []
    for override in repo.overrides:
        if not _applies(override.when, record, hidden_paths):
            continue
        if "touches" in override.when:
            separate.append(override)
            keys = _merged(
                keys, {key: value for key, value in override.keys.items() if key not in _SUITE_KEYS}
            )
        else:
            keys = _merged(keys, override.keys)

    files = choose_test_files(record, project, hidden_paths)
    parts = [
        (", ".join(override.when["touches"]), _merged(keys, override.keys), _touched(override.when, files))
        for override in separate
    ]
    claimed = {path for _, _, own in parts for path in own}
    rest = [path for path in files if path not in claimed]
    if rest or not parts:
        parts.insert(0, ("tests", keys, rest))

    suites: list[Suite] = []
    found: list[tuple[str, Detected]] = []
    for name, part_keys, own in parts:
        workdir = part_keys.get("workdir", ".")
        if workdir != "." and not project.below(workdir).paths:
            raise InputError(
                f"{config.name}: workdir {workdir!r} is not a folder of {record.key}'s repository."
            )
        for detected, chosen in _detections(project.below(workdir), part_keys, _below(workdir, own)):
            if detected:
                found.append((workdir, detected))
            if suite := _suite(_unused(name, suites), part_keys, detected, chosen):
                suites.append(suite)
    return _recipe(keys, suites, found, _dockerfile(keys.get("dockerfile", ""), config, project))


def _merged(keys: Keys, over: Keys) -> Keys:
    """`over` wins. A new test command drops the old one's report files, and an image drops a Dockerfile."""
    dropped = {"test": "reports", "image": "dockerfile", "dockerfile": "image"}
    gone = {dropped[key] for key in over if key in dropped}
    merged = {key: value for key, value in keys.items() if key not in gone} | over
    return merged | {"env": keys.get("env", {}) | over.get("env", {})}


def _touched(when: Keys, paths: list[str]) -> list[str]:
    return [path for path in paths if any(matches(path, glob) for glob in when["touches"])]


def _applies(when: Keys, record: TaskRecord, hidden_paths: list[str]) -> bool:
    if "touches" in when and not _touched(when, hidden_paths):
        return False
    if "task" in when and not any(fnmatchcase(record.key, glob) for glob in when["task"]):
        return False
    if "version" in when and not any(fnmatchcase(record.repo_version, glob) for glob in when["version"]):
        return False
    return "before" not in when or (record.date is not None and record.date < when["before"])


def _below(folder: str, paths: list[str]) -> list[str]:
    prefix = "" if folder == "." else f"{folder}/"
    return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]


def _detections(project: Project, keys: Keys, files: list[str]) -> list[tuple[Detected | None, list[str]]]:
    """One entry per suite to run, with the files that it takes."""
    ecosystems = list(ECOSYSTEMS.values())
    if "test" in keys:
        named = [ecosystem for ecosystem in ecosystems if ecosystem.COMMAND.search(keys["test"])]
        if named:
            foreign = {ending for other in ecosystems for ending in other.EXTENSIONS}
            foreign -= {ending for ecosystem in named for ending in ecosystem.EXTENSIONS}
            files = [path for path in files if not path.endswith(tuple(foreign))]
        ecosystems = named or ecosystems
    found: list[tuple[Detected | None, list[str]]] = []
    left = files
    for ecosystem in ecosystems:
        own = [path for path in left if path.endswith(ecosystem.EXTENSIONS)]
        if own and (detected := ecosystem.detect(project, own)):
            found.append((detected, own))
            left = [path for path in left if path not in own]
    if not found:
        found = [(next(filter(None, (ecosystem.detect(project, []) for ecosystem in ecosystems)), None), [])]
    return [(found[0][0], files)] if "test" in keys else found


def _unused(name: str, suites: list[Suite]) -> str:
    return f"{name} {len(suites) + 1}" if any(suite.name == name for suite in suites) else name


def _suite(name: str, keys: Keys, detected: Detected | None, files: list[str]) -> Suite | None:
    workdir = keys.get("workdir", ".")
    if "test" in keys:
        # A detected build belongs to the detected install, whose folders it uses.
        build = keys.get("build", detected.build if detected and "install" not in keys else [])
        return Suite(name, keys["test"], keys.get("reports", []), build, workdir, keys["env"], files)
    if detected is None:
        return None
    return Suite(
        name,
        detected.test,
        keys.get("reports", detected.reports),
        keys.get("build", detected.build),
        posixpath.normpath(posixpath.join(workdir, detected.test_folder)),
        keys["env"],
        _below(detected.test_folder, files),
    )


def _recipe(keys: Keys, suites: list[Suite], found: list[tuple[str, Detected]], dockerfile: str) -> Recipe:
    install: list[str] = []
    env: dict[str, str] = {}
    for workdir, detected in found:
        way = posixpath.relpath(f"/{workdir}", f"/{keys.get('workdir', '.')}")
        install += [step if way == "." else f"cd {shlex.quote(way)} && {step}" for step in detected.install]
        env |= detected.env
    guessed = {
        "image": bool(found) and not dockerfile,
        "install": bool(found),
        "build": any(detected.build for _, detected in found) and any(suite.build for suite in suites),
        "test": any(suite.test == detected.test for suite in suites for _, detected in found),
    }
    return Recipe(
        **{key: keys[key] for key in _PLAIN_KEYS if key in keys},
        suggested_image=found[0][1].image if found and "image" not in keys else Recipe.suggested_image,
        dockerfile=dockerfile,
        env=env | keys["env"],
        install=keys.get("install", list(dict.fromkeys(install))),
        suites=suites,
        services=[Service(**service) for service in keys.get("services", [])],
        server=Server(**keys["server"]) if "server" in keys else None,
        detected=[key for key, was in guessed.items() if was and key not in keys],
    )


def _dockerfile(value: str, config: Config, project: Project) -> str:
    """The key holds a Dockerfile's text, or its path beside the config or in the repository."""
    if not value or re.search(r"^\s*FROM\s", value, re.MULTILINE | re.IGNORECASE):
        return value
    if path := config.dockerfile_beside(value):
        return decode_text(path.read_bytes(), value)
    if text := project.text(posixpath.normpath(value)):
        return text
    raise InputError(f"{config.name}: the dockerfile {value!r} is neither beside it nor in the repository.")
