"""Works out one sample issue's patches from its file in issues/, so that they cannot drift apart.

An issue's `fix` is a list of replacements in the library, and its `tests` are methods to append. The first
replacement is in the file to edit, and makes the hunk to complete. `versions` are other ways of writing
that hunk, right or wrong. An answer is "nothing", "fix" or a version's name, and may end in a `MANNER`.
"""

import difflib
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from evaluations.formats.liveswebench_tasks import task_key
from evaluations.records import Prediction, Snippets, TaskRecord
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME, EDIT_NAME
from evaluations.trees.files import File

REPO = "tally"
MANNER = re.compile(r"(\w+)(?: (in a chat message|and fewer tests|for other code))?")

Tree = dict[str, str]


class Issue:
    def __init__(self, number: int, written: dict[str, Any], base: Tree) -> None:
        self.number, self.written, self.base = number, written, base
        self.key = task_key(REPO, number)
        self.origin = f"sample issue {number}"
        self.path = written["fix"][0]["path"]
        heading = "## Unreleased\n"
        self.gold = _replaced(base, "CHANGES.md", heading, f"{heading}\n- {written['change']}\n")
        for step in written["fix"]:
            self.gold = _replaced(self.gold, **step)
        self.tests = {path: f"{base[path]}\n{added}" for path, added in written["tests"].items()}
        header, *hunks = re.split(r"(?m)^(?=@@ )", _diff(base, base | {self.path: self.gold[self.path]}))
        (self.hunk,) = (hunk for hunk in hunks if written["snippets"][0] in _added(hunk))
        self.autocomplete_patch = header + self.hunk

    def tasks(self) -> Iterator[TaskRecord]:
        agent = TaskRecord(
            origin=self.origin,
            key=self.key,
            task_type=AGENT_NAME,
            prompt=self.written["prompt"].strip(),
            repo=REPO,
            task_num=self.number,
            gold_patch=_diff(self.base, self.gold).encode(),
            test_patch=_diff(self.base, self.base | self.tests).encode(),
            files={"base": {path: File(text.encode()) for path, text in self.base.items()}},
            date=self.written["date"],
            language="python",
        )
        yield agent
        yield replace(
            agent,
            task_type=EDIT_NAME,
            prompt=self.written["edit_prompt"],
            part_patch=_diff(self._start(EDIT_NAME), self.gold).encode(),
        )
        yield replace(
            agent,
            task_type=AUTOCOMPLETE_NAME,
            prompt="",
            part_patch=self.autocomplete_patch.encode(),
            snippets=[Snippets(self.written["snippets"], self.path)],
        )

    def predictions(self) -> Iterator[Prediction]:
        for tool, answers in self.written["answers"].items():
            for task_type, answer in answers.items():
                patch = self._answer(self._start(task_type), answer).encode()
                yield Prediction(self.origin, self.key, f"sample-{tool}", task_type, patch)

    def _start(self, task_type: str) -> Tree:
        if task_type == AGENT_NAME:
            return self.base
        if task_type == EDIT_NAME:
            return self.gold | {self.path: self.base[self.path]}
        body = self.hunk.splitlines(keepends=True)[1:]
        filled = "".join(line[1:] for line in body if line[0] != "-")
        return _replaced(self.gold, self.path, filled, "".join(line[1:] for line in body if line[0] == " "))

    def _answer(self, start: Tree, answer: str) -> str:
        found = MANNER.fullmatch(answer)
        if found is None:
            raise ValueError(f"{self.origin} has the unknown answer {answer!r}.")
        version, manner = found.groups()
        if version == "nothing":
            return ""
        solution = start | {self.path: self.gold[self.path]}
        if version != "fix":
            solution = _replaced(solution, self.path, **self.written["versions"][version])
        if manner == "and fewer tests":
            solution |= {path: start[path].rpartition("\n    def ")[0] for path in self.written["tests"]}
        patch = _diff(start, solution)
        if manner == "in a chat message":
            return f"This should fix it:\n\n```diff\n{patch}```\n\nRun the tests to be sure.\n"
        if manner == "for other code":
            return re.sub(r"(?m)^( +\S.*)$", r"\1  # as remembered", patch)
        return patch


def _replaced(tree: Tree, path: str, old: str, new: str) -> Tree:
    if tree[path].count(old) != 1:
        raise ValueError(f"The sample's {path} must hold {old!r} exactly once.")
    return tree | {path: tree[path].replace(old, new)}


def _added(hunk: str) -> str:
    return "\n".join(line for line in hunk.splitlines() if line.startswith("+"))


def _diff(old: Tree, new: Tree) -> str:
    lines = []
    for path in sorted(path for path in old if old[path] != new[path]):
        lines.append(f"diff --git a/{path} b/{path}\n")
        before, after = old[path].splitlines(keepends=True), new[path].splitlines(keepends=True)
        lines += difflib.unified_diff(before, after, f"a/{path}", f"b/{path}")
    return "".join(lines)
