"""Says what an import of reported scores would change."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from evaluations.models import Benchmark, ReportedScore
from evaluations.records import ScoreRecord
from evaluations.services.boards.reported_scores import ScoreKeeper
from evaluations.tool_names import spelling
from evaluations.wording import count, some

NAMED = 8


@dataclass(frozen=True)
class ScorePreview:
    rows: list[tuple[ScoreRecord, list[str]]]  # Each score that would be stored, with remarks on it.
    warnings: list[str]


def preview_scores(
    benchmark: Benchmark, scores: Sequence[ScoreRecord], coming: Collection[tuple[str, str]] = ()
) -> ScorePreview:
    """`coming` has the keys and types of tasks in the same import. A contradiction is an `InputError`."""
    keeper = ScoreKeeper(benchmark, None)
    known = set(benchmark.tasks.values_list("key", "task_type")) | set(coming)
    reported = ReportedScore.objects.filter(task__benchmark=benchmark)
    stored = {
        row[:3]: row[3] for row in reported.values_list("task__key", "task__task_type", "tool", "score")
    }
    rows, replaced = [], 0
    new_tools: dict[str, str] = {}
    unknown: dict[tuple[str, str], None] = {}
    for score in keeper.without_repeats(scores):
        task, tool, remarks = (keeper.key_of(score), score.task_type), keeper.tool_of(score.tool), []
        if task not in known:
            unknown[task] = None
            remarks.append("Unknown task")
        if tool is None:
            new_tools.setdefault(spelling(score.tool), score.tool)
            remarks.append("New tool")
        elif tool.name != score.tool:
            remarks.append(f"Stored as {tool.name}")
        if tool and (before := stored.get((*task, tool.pk))) is not None:
            replaced += before != score.score
            remarks.append("Already there" if before == score.score else f"Replaces {before:.0%}")
        rows.append((score, remarks))
    warnings = [*_unknown_tasks(list(unknown), known), *new_tools_warning(list(new_tools.values()))]
    if replaced:
        warnings.append(f"{count(replaced, 'stored score')} will be replaced by another value.")
    return ScorePreview(rows, warnings)


def new_tools_warning(names: Sequence[str]) -> list[str]:
    said = f"{count(len(names), 'new tool')} will be added, each with its own row: {some(names, NAMED)}."
    return [said] if names else []


def _unknown_tasks(unknown: list[tuple[str, str]], known: set[tuple[str, str]]) -> list[str]:
    keys, names = sorted({key for key, _ in known})[:2000], [key for key, _ in unknown]
    for at, (key, task_type) in enumerate(unknown[:NAMED]):
        close = get_close_matches(key, keys, 1, cutoff=0.8) if key not in keys else []
        names[at] += f" ({task_type}; the closest is {close[0]})" if close else f" ({task_type})"
    said = (
        f"{count(len(unknown), 'unknown task')} will be added, and count as unsolved for every tool "
        f"that has no result there: {some(names, NAMED)}."
    )
    return [said] if unknown else []
