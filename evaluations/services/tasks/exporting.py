"""A benchmark's tasks and results as other harnesses' files."""

import json
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import IO

from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.formats import writing
from evaluations.formats.liveswebench_results import NAMES_FILE
from evaluations.formats.liveswebench_tasks import TASK_TYPES, task_key
from evaluations.models import Benchmark, Run, StoredOutcome, Submission, Task
from evaluations.records import TaskRecord
from evaluations.reports.ids import match_ids
from evaluations.services.grading import solutions
from evaluations.services.people import visibility
from evaluations.services.storage import assets, logs, mirrors
from evaluations.task_types import TASK_TYPES as EVERY_TYPE
from evaluations.task_types.repository import AGENT_NAME
from evaluations.verdicts import Outcome, TestStatus, Verdict

Pieces = Iterator[tuple[str, bytes]]  # A path, and bytes to append to that file.
TestsStatus = dict[str, dict[str, list[str]]]  # For each of SWE-bench's lists, its successes and failures.


@dataclass(frozen=True)
class Format:
    label: str
    summary: str
    write: Callable[[QuerySet[Task]], Pieces]
    holds: str = "tasks"
    one_type: bool = False  # It has no place for a task type, so it takes the benchmark's first unless told.
    task_types: Sequence[str] = ()  # The only ones that it holds, unless it holds all.

    def takes(self, task_type: str) -> bool:
        return not self.task_types or task_type in self.task_types


def types_in(benchmark: Benchmark) -> list[str]:
    """The task types of which the benchmark has anything to export."""
    present = set(benchmark.tasks.in_use().exclude(version=None).values_list("task_type", flat=True))
    return [name for name in EVERY_TYPE if name in present]


def export(benchmark: Benchmark, format_name: str, folder: Path, task_type: str = "") -> list[Path]:
    """Write into an empty folder, and return the files."""
    chosen = FORMATS[format_name]
    held = [name for name in EVERY_TYPE if chosen.takes(name)]
    if task_type not in ("", *EVERY_TYPE):
        raise InputError(f"There is no task type {task_type!r}, only {', '.join(EVERY_TYPE)}.")
    present = types_in(benchmark)
    asked = [task_type] if task_type else present
    types = [name for name in asked if name in held][: 1 if chosen.one_type else None]
    if asked and not types:
        others = [name for name, each in FORMATS.items() if each.takes(asked[0])]
        raise InputError(
            f"The format {format_name} holds {', '.join(held)} tasks only. "
            f"For {asked[0]} tasks, choose one of {', '.join(others)}."
        )
    tasks = benchmark.tasks.in_use().filter(task_type__in=types).exclude(version=None)
    written: dict[Path, None] = {}
    for name, piece in chosen.write(tasks.select_related("version__store", "validation")):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as out:
            out.write(piece)
        written[path] = None
    if not written:
        raise InputError(f"{benchmark} has no {chosen.holds} of the type {' or '.join(types or held)}.")
    return list(written)


def export_file(benchmark: Benchmark, format_name: str, out: IO[bytes], task_type: str, zipped: bool) -> str:
    """Write a zip, or a lone file as it is unless `zipped`. Returns a name for what was written."""
    with tempfile.TemporaryDirectory(prefix="goldrun-export-") as temporary:
        folder = Path(temporary)
        paths = export(benchmark, format_name, folder, task_type)
        if len(paths) == 1 and not zipped and paths[0].suffix in (".json", ".jsonl"):
            with paths[0].open("rb") as only:
                shutil.copyfileobj(only, out)
            return paths[0].name
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            for path in paths:
                archive.write(path, path.relative_to(folder))
    return f"{benchmark.slug}-{format_name}.zip"


def record_of(task: Task) -> TaskRecord:
    """The record that, when imported, gives this task as it is now."""
    version = solutions.current_version(task)
    return replace(
        task.type.export_record(mirrors.open_mirror(version), version.content),
        **{name: getattr(task, name) for name in ("language", "difficulty", "category", "tags")},
    )


def _liveswebench_rows(tasks: QuerySet[Task]) -> Iterator[writing.Row]:
    places = set()
    for key in dict.fromkeys(tasks.values_list("key", flat=True)):
        issue = list(tasks.filter(key=key))
        row = writing.liveswebench_row([record_of(task) for task in issue], _base_tree(issue[0]))
        if (place := (row["repo_name"].lower(), row["task_num"])) in places:
            raise InputError(f"{key} and another task would both be {row['repo_name']}/{row['task_num']}.")
        places.add(place)
        yield row


def _base_tree(task: Task) -> str:
    return solutions.current_version(task).base_tree


def _liveswebench_tasks(tasks: QuerySet[Task]) -> Pieces:
    return (("tasks.jsonl", writing.json_line(row)) for row in _liveswebench_rows(tasks))


def _liveswebench_folders(tasks: QuerySet[Task]) -> Pieces:
    return (piece for row in _liveswebench_rows(tasks) for piece in writing.liveswebench_files(row))


def _swebench_tasks(tasks: QuerySet[Task]) -> Pieces:
    for task in tasks.iterator(chunk_size=20):
        findings = task.validation.findings if task.validation else None
        row = writing.swebench_row(record_of(task), _base_tree(task), findings)
        yield "tasks.jsonl", writing.json_line(row)


def _counted(tasks: QuerySet[Task], first_only: bool = True) -> Iterator[tuple[str, Submission]]:
    """The submissions that the leaderboard counts, each with its tool's name as a file's."""
    submissions = Submission.objects.filter(task__in=tasks.values("pk"), counted=True).order_by("task", "pk")
    names: dict[int, str] = {}
    seen: dict[int, int] = {}  # The task on which each tool was last seen.
    for submission in submissions.select_related("task", "tool", "version", "run", "patch").iterator(100):
        if submission.tool_id not in names:
            name = writing.file_name(submission.tool.name)
            taken = name.lower() in {other.lower() for other in names.values()} or name == "baseline"
            names[submission.tool_id] = f"{name}-{submission.tool_id}" if taken else name
        if not first_only or seen.get(submission.tool_id) != submission.task_id:
            seen[submission.tool_id] = submission.task_id
            yield names[submission.tool_id], submission


def _patch(submission: Submission) -> bytes:
    """What was graded, as a clean diff against LiveSWEBench's own base. If nothing applied, the upload."""
    mirror, start, solution = solutions.trees_of(submission)
    if not solution:
        return assets.read_bytes(submission.patch)
    base = submission.task.type.upstream_base(mirror, submission.version.content) or start
    return b"" if solution == start else mirror.diff(base, solution)


def _marks(submission: Submission) -> dict[str, bool]:
    return {"against_base": True} if submission.task.type.has_upstream_base else {}


def _real_names(submission: Submission, repo_name: str, task_num: int, tool: str) -> dict[str, str]:
    """The task's key and the tool's name, each where what was written would be read as another."""
    real = {"task_key": submission.task.key, "tool_name": submission.tool.name}
    written = {"task_key": task_key(repo_name, task_num), "tool_name": tool}
    return {name: value for name, value in real.items() if value != written[name]}


def _liveswebench_predictions(tasks: QuerySet[Task]) -> Pieces:
    for tool, submission in _counted(tasks, first_only=False):
        repo_name, task_num = writing.split_key(submission.task.key)
        row = {"repo_name": repo_name, "task_num": task_num, "patch": writing.as_text(_patch(submission))}
        row |= _real_names(submission, repo_name, task_num, tool)
        yield f"{tool}_{submission.task.task_type}_preds.jsonl", writing.json_line(row | _marks(submission))


def _swebench_predictions(tasks: QuerySet[Task]) -> Pieces:
    for tool, submission in _counted(tasks, first_only=False):
        row: writing.Row = {
            "instance_id": submission.task.key,
            "model_name_or_path": submission.tool.name,
            "model_patch": writing.as_text(_patch(submission)),
        }
        if submission.task.task_type != AGENT_NAME:
            row |= _marks(submission) | {"task_type": submission.task.task_type}
        yield f"{tool}.jsonl", writing.json_line(row)


def _places(keys: Iterable[str]) -> dict[str, tuple[str, int]]:
    """A repository's folder and a number for each key, which no other key has in any letter case."""
    places: dict[str, tuple[str, int]] = {}
    taken = set()
    for key in sorted(set(keys)):
        repo_name, task_num = writing.split_key(key)
        folder = writing.file_name(repo_name)
        if (folder.casefold(), task_num) in taken:
            folder = f"{folder}~{len(places)}"
        taken.add((folder.casefold(), task_num))
        places[key] = folder, task_num
    return places


def _results(tasks: QuerySet[Task]) -> Pieces:
    places = _places(tasks.values_list("key", flat=True))
    named: set[str] = set()
    golds: dict[str, Run | None] = {}
    for tool, submission in _counted(tasks):
        task, run = submission.task, submission.run
        folder = "/".join(map(str, places[task.key]))
        stem, day = f"{folder}/{tool}/{tool}_{task.task_type}", f"{submission.created_at:%Y%m%d}"
        if (names := _real_names(submission, *places[task.key], tool)) and f"{folder}/{tool}" not in named:
            named.add(f"{folder}/{tool}")
            yield f"{folder}/{tool}/{NAMES_FILE}", writing.json_line(names)
        yield f"{stem}_patch_{day}.patch", _patch(submission)
        if run and not run.is_open:
            reason = visibility.whole_result(submission).reason
            yield f"{stem}_{day}.log", f"Verdict: {submission.verdict or 'none'}. {reason}\n".encode()
            yield from ((f"{stem}_{day}.log", piece) for piece in _log(run.cached_from or run))
            if run.validation:
                golds.setdefault(f"{folder}/baseline/gold.log", run.validation.gold_run)
    for name, gold in golds.items():
        yield from ((name, piece) for piece in (_log(gold) if gold else ()))


def _log(run: Run) -> Iterator[bytes]:
    for step in run.steps.filter(try_number=run.tries):
        yield f"\n== {step.name}\n{f'$ {step.command}' if step.command else ''}\n".encode()
        yield from logs.stream_log(step)


def _report(tasks: QuerySet[Task]) -> Pieces:
    """Each tool's file is one JSON object, which is written a task at a time."""
    begun: dict[str, None] = {}
    for _, of_task in groupby(_counted(tasks), lambda each: each[1].task_id):
        judged = [(tool, each) for tool, each in of_task if each.verdict not in ("", Verdict.ERROR)]
        statuses = _tests_statuses(each.run for _, each in judged)
        for tool, submission in judged:
            changed = submission.solution_tree != submission.start_tree
            report = {
                "patch_is_None": False,
                "patch_exists": changed,
                "patch_successfully_applied": changed and bool(submission.solution_tree),
                "resolved": submission.verdict == Verdict.RESOLVED,
                "verdict": submission.verdict,
                **({"tests_status": status} if (status := statuses.get(submission.run_id)) else {}),
            }
            entry = json.dumps({submission.task.key: report}, indent=2).removesuffix("\n}")
            yield f"{tool}/report.json", (f",{entry.removeprefix('{')}" if tool in begun else entry).encode()
            begun[tool] = None
    for tool in begun:
        yield f"{tool}/report.json", b"\n}\n"


def _tests_statuses(runs: Iterable[Run | None]) -> dict[int | None, TestsStatus]:
    """By the id of each run that has any. What runs share of their validation is read once."""
    alike: dict[tuple[int, int], list[Run]] = defaultdict(list)
    for run in runs:
        if run and run.validation_id and run.version_id:
            alike[run.validation_id, run.version_id].append(run)
    statuses: dict[int | None, TestsStatus] = {}
    for group in alike.values():
        sort = _test_sorter(
            Run.objects.select_related("validation__gold_run", "version__task").get(pk=group[0].pk)
        )
        sources = {run.pk: run.cached_from_id or run.pk for run in group}
        outcomes = StoredOutcome.objects.filter(run__in=sources.values()).values_list("run", "data")
        found = {pk: sort(Outcome.from_json(data).tests) for pk, data in outcomes.iterator(10)}
        statuses |= {pk: found[source] for pk, source in sources.items() if source in found}
    return statuses


def _test_sorter(run: Run) -> Callable[[dict[str, str]], TestsStatus]:
    """Sorts the required tests by an outcome's statuses, under the dataset's own ids where it has any."""
    assert run.validation and run.version
    findings, task_type = run.validation.findings, run.version.task.type
    fail_to_pass, pass_to_pass = task_type.listed_tests(run.version.content)
    lists = {"FAIL_TO_PASS": fail_to_pass, "PASS_TO_PASS": pass_to_pass}
    gold = run.validation.gold_run and run.validation.gold_run.outcome
    listed = [test for names in lists.values() for test in names]
    ours = match_ids(listed, findings.required, task_type.aliases_of_tests(gold) if gold else None)
    if not any(ours.values()):
        kept = sorted(set(findings.required) - set(findings.fail_to_pass))
        lists = {"FAIL_TO_PASS": findings.fail_to_pass, "PASS_TO_PASS": kept}
        ours = {test: [test] for test in findings.required}

    def sort(names: Iterable[str], tests: dict[str, str]) -> dict[str, list[str]]:
        status: dict[str, list[str]] = {"success": [], "failure": []}
        for name in filter(ours.get, names):
            passed = all(tests.get(test) == TestStatus.PASSED for test in ours[name])
            status["success" if passed else "failure"].append(name)
        return status

    return lambda tests: {name: sort(names, tests) for name, names in lists.items()}


FORMATS = {
    "liveswebench-tasks": Format(
        "LiveSWEBench tasks",
        "One JSONL row for each issue, with all its task types.",
        _liveswebench_tasks,
        task_types=TASK_TYPES,
    ),
    "liveswebench-folders": Format(
        "LiveSWEBench task folders",
        "The same, as one folder for each issue.",
        _liveswebench_folders,
        task_types=TASK_TYPES,
    ),
    "swebench-tasks": Format(
        "SWE-bench tasks",
        "One JSONL row for each agent task, with its test lists.",
        _swebench_tasks,
        task_types=[AGENT_NAME],
        one_type=True,
    ),
    "liveswebench-predictions": Format(
        "LiveSWEBench predictions",
        "One _preds.jsonl file for each tool and task type.",
        _liveswebench_predictions,
        task_types=TASK_TYPES,
        holds="submissions",
    ),
    "swebench-predictions": Format(
        "SWE-bench predictions",
        "One JSONL file for each tool.",
        _swebench_predictions,
        holds="submissions",
        one_type=True,
    ),
    "results": Format(
        "LiveSWEBench results tree",
        "Every counted patch with its log, and gold's.",
        _results,
        holds="submissions",
    ),
    "report": Format(
        "SWE-bench report.json",
        "Each tool's verdicts, test by test.",
        _report,
        holds="verdicts",
        one_type=True,
    ),
}
