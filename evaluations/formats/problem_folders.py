"""One problem's folder in SlopCodeBench's layout: config.yaml, specifications, tests and solutions."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.files.rows import read_bytes
from evaluations.formats.sources import Source, read_folder
from evaluations.records import TaskRecord
from evaluations.task_types.iterative import ITERATIVE_NAME
from evaluations.task_types.iterative.languages import Language
from evaluations.text import decode_text
from evaluations.trees.files import File, Files

CONFIG = "config.yaml"
CHECKPOINT_NAME = re.compile(r"checkpoint_(\d{1,6})", re.I)
CHECKPOINT_TESTS = re.compile(r"test_checkpoint_\d+\.py")
CANARY = re.compile(r"\A\s*<!--(?:(?!-->).)*?(?:canary|SHOULD NEVER APPEAR IN TRAINING).*?-->\n?", re.S)
PLACEHOLDER = re.compile(r"%%%ENTRYPOINT:([^%]*)%%%")
TEST_PACKAGES = ("pytest", "pytest-timeout", "jsonschema", "deepdiff")
DEFAULT_TEST_SECONDS = 30


@dataclass(frozen=True)
class Checkpoint:
    name: str
    number: int
    position: int
    test_seconds: int
    tested: list[str]  # The checkpoints whose tests run, ending with this one.


def is_problem(folder: Path) -> bool:
    return (folder / CONFIG).is_file()


def is_left_out(path: Path) -> bool:
    """Caches and installed packages, which are no part of a solution or of its tests."""
    caches = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules")
    return path.name in caches or path.suffix == ".pyc" or (path / "pyvenv.cfg").is_file()


def commit_of(checkout: Path) -> str:
    """The commit that the folder has checked out, or "" if it is not the top of a git checkout."""
    from evaluations.trees.git import GitError, run_git

    if not (checkout / ".git").exists():
        return ""
    try:
        return run_git(checkout / ".git", "rev-parse", "--verify", "HEAD").decode().strip()
    except GitError:
        return ""


class Problem:
    def __init__(self, source: Source, commit: str) -> None:
        self.source = source
        self.commit = commit
        self.name = source.path.absolute().resolve().name

    @cached_property
    def config(self) -> Fields:
        import yaml

        origin = f"{self.source.name}/{CONFIG}"
        try:
            config = yaml.safe_load(self._text(CONFIG))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}.") from None
        if not isinstance(config, dict):
            raise InputError(f"{origin} must hold keys such as entry_file and checkpoints.")
        return Fields(origin, {str(key): value for key, value in config.items()})

    @cached_property
    def entry(self) -> str:
        entry = self.config.word("entry_file", required=True).removesuffix(".py")
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", entry):
            raise self.config.wrong("entry_file", "a plain file name with no ending")
        return entry

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        listed = []
        for name, settings in self._tables("checkpoints").items():
            if not (found := CHECKPOINT_NAME.fullmatch(name)):
                raise self.config.error(f"the checkpoint {name!r} must be named like checkpoint_1.")
            number = int(found[1])
            listed.append(
                (settings.number("order") if "order" in settings else number, number, name, settings)
            )
        if not listed:
            raise self.config.error("it lists no checkpoints.")
        checkpoints: list[Checkpoint] = []
        for position, (_, number, name, settings) in enumerate(sorted(listed, key=lambda row: row[:2]), 1):
            timed = next((each for each in (settings, self.config) if each.get("timeout")), None)
            with_prior = str(settings.get("include_prior_tests")).lower() != "false"
            earlier = [checkpoint.name for checkpoint in checkpoints] if with_prior else []
            seconds = timed.number("timeout") if timed else DEFAULT_TEST_SECONDS
            checkpoints.append(Checkpoint(name, number, position, seconds, [*earlier, name]))
        return checkpoints

    def specification(self, checkpoint: Checkpoint, language: Language) -> str:
        """With the placeholders filled in, and without the comment that guards against training on it."""
        name = f"{checkpoint.name}.md"
        values = {
            "entry_file": language.source(self.entry),
            "entry_command": language.shown_command(self.entry),
        }
        text = CANARY.sub("", self._text(name).replace("\r\n", "\n"))
        if unknown := set(PLACEHOLDER.findall(text)) - values.keys():
            raise InputError(f"{self.source.name}/{name} has an unknown placeholder, {min(unknown)!r}.")
        return PLACEHOLDER.sub(lambda found: values[found[1]], text).strip("\n")

    def record(self, checkpoint: Checkpoint, language: Language, name: str = "") -> TaskRecord:
        """`name` stands in for the folder's name in the key."""
        chain = f"{name or self.name}/{language.name}"
        files = {"tests": self._tests(checkpoint), "assets": self._assets}
        # A solution is this language's reference only if it has this language's entry file.
        if self._inside(f"solutions/{checkpoint.name}/{language.source(self.entry)}").is_file():
            files["gold"] = read_folder(self._inside(f"solutions/{checkpoint.name}"), skip=is_left_out)
        packages = [*TEST_PACKAGES, *(self.config.strings("test_dependencies") or [])]
        return TaskRecord(
            origin=f"{self.source.name}/{checkpoint.name}.md",
            key=f"{chain}/{checkpoint.number}",
            task_type=ITERATIVE_NAME,
            prompt=self.specification(checkpoint, language),
            files=files,
            data={
                "entry": self.entry,
                "checkpoint": checkpoint.name,
                "number": checkpoint.number,
                "test_files": [f"test_{name}.py" for name in checkpoint.tested],
                "test_seconds": checkpoint.test_seconds,
                "test_packages": list(dict.fromkeys(packages)),
                "markers": {
                    name: each.word("group").lower() for name, each in self._tables("markers").items()
                },
                "assets": list(self._tables("static_assets")),
                "problems_commit": self.commit,
            },
            language=language.name,
            difficulty=self.config.word("difficulty"),
            category=self.config.word("category"),
            tags=self._tags(),
            chain=chain,
            position=checkpoint.position,
        )

    def _tags(self) -> list[str]:
        tags = self.config.get("tags") or []
        if not isinstance(tags, list):
            raise self.config.wrong("tags", "a list")
        return [str(tag) for tag in tags]

    def _tests(self, checkpoint: Checkpoint) -> Files:
        """Helpers and data, the selected checkpoints' test files, and the assets."""
        selected = {f"test_{name}.py" for name in checkpoint.tested}
        if missing := selected - self._all_tests.keys():
            raise InputError(f"{self.source.name} has no tests/{min(missing)}.")
        tests = {
            path: file
            for path, file in self._all_tests.items()
            if path in selected or not CHECKPOINT_TESTS.fullmatch(path)
        }
        return tests | {f"assets/{path}": file for path, file in self._assets.items()}

    @cached_property
    def _all_tests(self) -> Files:
        return read_folder(self._inside("tests"), skip=is_left_out) if self._inside("tests").is_dir() else {}

    @cached_property
    def _assets(self) -> Files:
        assets: Files = {}
        for name, asset in self._tables("static_assets").items():
            path = self._inside(asset.word("path", required=True))
            if path.is_dir():
                assets |= {f"{name}/{inner}": file for inner, file in read_folder(path).items()}
            elif path.is_file():
                assets[name] = File(path.read_bytes())
            else:
                raise asset.error(f"there is no file or folder {asset.word('path')}.")
        return assets

    def _tables(self, key: str) -> dict[str, Fields]:
        tables: Any = self.config.get(key) or {}
        if not isinstance(tables, dict) or not all(isinstance(each or {}, dict) for each in tables.values()):
            raise self.config.wrong(key, "a mapping from names to their settings")
        return {
            str(name): Fields(f"{self.config.origin}, {name}", {str(k): v for k, v in (each or {}).items()})
            for name, each in tables.items()
        }

    def _inside(self, relative: str) -> Path:
        path = self.source.path / relative
        if "\0" in relative or not path.resolve().is_relative_to(self.source.path.resolve()):
            raise InputError(f"{self.source.name}: {relative!r} leads out of the problem's folder.")
        return path

    def _text(self, relative: str) -> str:
        name = f"{self.source.name}/{relative}"
        return decode_text(read_bytes(self._inside(relative), name, "patch_mb"), name)
