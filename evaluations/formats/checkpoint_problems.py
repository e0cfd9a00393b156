"""Iterative problems: SlopCodeBench's problem folders, or its dataset's rows joined to them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evaluations.errors import InputError
from evaluations.formats.files.fields import Fields
from evaluations.formats.problem_folders import CONFIG, TEST_PACKAGES, Problem, commit_of, is_problem
from evaluations.formats.sources import Source, has_fields
from evaluations.records import ReadOptions, TaskRecord
from evaluations.task_types.iterative import ITERATIVE_NAME
from evaluations.task_types.iterative.languages import Language, language_named
from evaluations.trees.files import File

ANONYMOUS_NAME = re.compile(r"problem_(\d{4})")
SCRIPT = "test.sh"


def recognises(source: Source) -> bool:
    if source.is_folder:
        return any(any(folder.glob("checkpoint_*.md")) for folder in _folders(source.path))
    return has_fields(source, "problem", "Checkpoint number", "instruction", "tests")


def read(source: Source, options: ReadOptions) -> Iterator[TaskRecord]:
    languages = list(dict.fromkeys(map(language_named, options.languages)))
    if source.is_folder:
        for problem in _problems(source):
            for language in languages or [language_named("python")]:
                yield from (problem.record(checkpoint, language) for checkpoint in problem.checkpoints)
        return
    checkout = Checkout(options.problems) if options.problems else None
    for origin, row in source.rows():
        fields = Fields(origin, row)
        try:
            language = language_named(fields.word("language") or "python")
        except InputError as error:
            raise fields.error(str(error)) from None
        if not languages or language in languages:
            yield _row_record(fields, language, checkout)


def _folders(path: Path) -> list[Path]:
    return [path] if is_problem(path) else sorted(filter(is_problem, path.iterdir()))


def _problems(source: Source) -> list[Problem]:
    if is_problem(source.path):
        return [Problem(source, commit_of(source.path) or commit_of(source.path.resolve().parent))]
    commit = commit_of(source.path)
    # A link is a second name for a problem, or leads to files that were not handed over.
    return [Problem(source.child(path), commit) for path in _folders(source.path) if not path.is_symlink()]


class Checkout:
    """The problems that --problems names."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser()
        self.path = path
        self.problems = _problems(Source(path)) if path.is_dir() else []
        if not self.problems:
            raise InputError(f"--problems must name a folder of problems, each with a {CONFIG}, not {path}.")

    def find(self, row: Fields, name: str, entry: str) -> Problem:
        """By name or, for an anonymised row, by rank. Ranks shift, so the entry file has the last word."""
        found = [problem for problem in self.problems if problem.name == name]
        if not found and (anonymous := ANONYMOUS_NAME.fullmatch(name)):
            rank = int(anonymous[1])
            found = [problem for problem in self.problems[rank - 1 : rank] if entry in ("", problem.entry)]
            found = found or [problem for problem in self.problems if problem.entry == entry]
        if len(found) != 1 or entry not in ("", found[0].entry):
            raise row.error(
                f"{self.path} has no problem {name}{f' with the entry file {entry}' if entry else ''}. "
                "Check out the commit that the rows were made from."
            )
        return found[0]


def _assignment(script: str, name: str) -> str:
    """A value that the dataset's launcher sets, read without running it."""
    found = re.search(rf"^[ \t]*{name}=['\"]?([^'\"\n]*)", script, re.M)
    return found[1].strip() if found else ""


def _row_record(row: Fields, language: Language, checkout: Checkout | None) -> TaskRecord:
    name, number = row.word("problem", required=True), row.number("Checkpoint number")
    script = row.text("tests", required=True).replace("\r\n", "\n")
    prompt = row.prose("instruction", required=True)
    if not _assignment(script, "PROBLEM_PATH"):
        record = script_record(row.origin, name, language, number, prompt, script)
    elif checkout is None:
        raise row.error("its tests are in the problems repository. Clone that, and name it with --problems.")
    else:
        problem = checkout.find(
            row, _assignment(script, "PROBLEM_PATH"), _assignment(script, "RAW_ENTRY_FILE")
        )
        checkpoint = next((each for each in problem.checkpoints if each.number == number), None)
        if checkpoint is None:
            raise row.error(f"{problem.source.name} has no checkpoint {number}.")
        record = problem.record(checkpoint, language, name)
        if prompt.split() != record.prompt.split():
            record = replace(record, prompt=prompt, data=record.data | {"specification_differs": True})
    return replace(
        record,
        origin=row.origin,
        difficulty=row.word("difficulty") or record.difficulty,
        tags=row.strings("tags") or record.tags,
    )


def script_record(
    origin: str, problem: str, language: Language, number: int, prompt: str, script: str
) -> TaskRecord:
    """A checkpoint that a script tests, as `bash test.sh SUBMISSION`."""
    chain = f"{problem}/{language.name}"
    return TaskRecord(
        origin=origin,
        key=f"{chain}/{number}",
        task_type=ITERATIVE_NAME,
        prompt=prompt,
        files={"tests": {SCRIPT: File(script.encode(errors="replace"), 0o100755)}},
        data={
            "script": SCRIPT,
            "number": number,
            "test_packages": list(TEST_PACKAGES) if "pytest" in script else [],
        },
        language=language.name,
        chain=chain,
        position=number,
    )
