"""What readers make of files, whatever the format."""

import datetime
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evaluations.trees.files import Files

# As a record's `data`, this has validating try wrong code in each gap that the task leaves to complete.
CHECKED_GAPS = {"check_gaps": True}


@dataclass(frozen=True)
class ReadOptions:
    """What the user said beside the file."""

    tool_name: str = ""
    task_type: str = ""
    task: str = ""
    subset: str = ""
    languages: tuple[str, ...] = ()
    problems: Path | None = None


@dataclass(frozen=True)
class Snippets:
    """The snippets of one autocomplete hunk. Without `path`, they pair with the hunks by order."""

    lines: list[str]
    path: str = ""


@dataclass(frozen=True)
class TaskRecord:
    origin: str  # Where it was read, for messages: "tasks.jsonl, row 3".
    key: str
    task_type: str
    prompt: str

    # Tasks on a repository.
    repo: str = ""  # A repo_name, or "owner/name".
    task_num: int | None = None
    commit: str = ""
    gold_patch: bytes = b""
    test_patch: bytes = b""
    part_patch: bytes = b""  # The part of gold that an edit or autocomplete task leaves to do.
    snippets: list[Snippets] = field(default_factory=list)
    fail_to_pass: list[str] | None = None
    pass_to_pass: list[str] | None = None
    repo_version: str = ""
    recipe: dict[str, Any] = field(default_factory=dict)  # Keys of benchmark.toml, which wins over them.

    # Tasks that bring their own files, as named sets such as "gold" and "tests". A repository task may
    # give "base" in place of a commit.
    files: dict[str, Files] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)  # Kept in the version: a change makes a new one.

    date: datetime.date | None = None
    language: str = ""
    difficulty: str = ""
    category: str = ""
    tags: list[str] = field(default_factory=list)
    subset: str = ""
    chain: str = ""  # Tasks of one chain are solved in `position` order, each on top of the last.
    position: int = 0
    # What to tell whoever imports it, as the words that follow "3 rows". They are not stored.
    notes: list[str] = field(default_factory=list, compare=False)


@dataclass(frozen=True)
class Prediction:
    """One answer: a patch, the whole tree as `files`, or `text` that the task type makes files of."""

    origin: str
    task: str  # Its key. With a `subset` left out, the key's end.
    tool: str = ""
    task_type: str = ""
    patch: bytes | None = None
    files: Files | None = None
    text: dict[str, str] | None = None  # Such as {"solution": ...}.
    sample: int | None = None  # Left out, repeats within a batch are numbered from 0.
    against_base: bool = False  # Written against LiveSWEBench's own base, not our start tree.
    alone: bool = False  # The whole input, not a batch's row, so text that is no diff is bad input.
    hint: str = ""  # A name, such as the file's, that may say which subset is meant.


@dataclass(frozen=True)
class ScoreRecord:
    """A result that someone else graded."""

    origin: str
    task: str
    task_type: str
    tool: str
    score: float
