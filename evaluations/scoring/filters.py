"""Narrows a sheet to the tasks, tools and results that a reader asked for."""

import datetime
from dataclasses import dataclass, fields, replace
from itertools import compress

from evaluations.scoring.sheet import Line, Sheet, TaskFacts
from evaluations.tool_names import spelling

# Lines that gold adds or removes: each name's upper bound.
PATCH_SIZES = {"1-10": 10, "11-30": 30, "31-100": 100, "101-300": 300, "over 300": float("inf")}


def patch_size(task: TaskFacts) -> str:
    if task.gold_lines is None:
        return ""
    return next(name for name, most in PATCH_SIZES.items() if task.gold_lines <= most)


@dataclass(frozen=True)
class Filters:
    """Each tuple keeps what has any of its values, and an empty one keeps everything."""

    repo: tuple[str, ...] = ()
    language: tuple[str, ...] = ()
    size: tuple[str, ...] = ()
    tag: tuple[str, ...] = ()
    difficulty: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    subset: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    tool: tuple[str, ...] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None
    common: bool = False  # Only tasks that every shown tool attempted.
    task_ids: frozenset[int] | None = None
    fair: bool = False  # Only tasks with no open finding.

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) != field.default for field in fields(self))

    def keeps(self, task: TaskFacts) -> bool:
        return (
            (not self.repo or task.repo in self.repo)
            and (not self.language or task.language in self.language)
            and (not self.size or patch_size(task) in self.size)
            and (not self.tag or any(tag in self.tag for tag in task.tags))
            and (not self.difficulty or task.difficulty in self.difficulty)
            and (not self.category or task.category in self.category)
            and (not self.subset or task.subset in self.subset)
            and (not self.since or (task.date is not None and task.date >= self.since))
            and (not self.until or (task.date is not None and task.date <= self.until))
            and not (self.fair and task.has_findings)
            and (self.task_ids is None or task.id in self.task_ids)
        )


NO_FILTERS = Filters()


def narrow(sheet: Sheet, filters: Filters) -> Sheet:
    """The part in view. A tool with no submission or reported score in it is left out."""
    respelt = set(map(spelling, set(filters.tool) - {tool.name for tool in sheet.lines}))
    lines = {
        tool: line
        for tool, line in sheet.lines.items()
        if not filters.tool or tool.name in filters.tool or spelling(tool.name) in respelt
    }
    sheet = _only_tasks(replace(sheet, lines=lines), [filters.keeps(task) for task in sheet.tasks])
    lines = sheet.lines
    if filters.source:
        lines = {tool: _only_sources(line, filters.source) for tool, line in lines.items()}
    sheet = replace(
        sheet,
        lines={tool: line for tool, line in lines.items() if any(line.results) or any(line.not_counted)},
    )
    attempting = [line.results for line in sheet.lines.values() if any(line.results)]
    if filters.common and attempting:
        sheet = _only_tasks(sheet, list(map(all, zip(*attempting, strict=True))))
    return sheet if sheet.tasks else replace(sheet, lines={})


def _only_tasks(sheet: Sheet, kept: list[bool]) -> Sheet:
    if all(kept):
        return sheet
    lines = {
        tool: Line(*(list(compress(getattr(line, field.name), kept)) for field in fields(Line)))
        for tool, line in sheet.lines.items()
    }
    return replace(sheet, tasks=list(compress(sheet.tasks, kept)), lines=lines)


def _only_sources(line: Line, sources: tuple[str, ...]) -> Line:
    narrowed = Line.blank(len(line.results))
    for index, result in enumerate(line.results):
        if result and result.source in sources:
            narrowed.results[index] = result
            narrowed.submissions[index] = line.submissions[index]
            narrowed.cost_usd[index] = line.cost_usd[index]
            narrowed.seconds[index] = line.seconds[index]
            narrowed.not_counted[index] = line.not_counted[index]
    return narrowed


def choices(sheet: Sheet) -> dict[str, list[str]]:
    """The values that each filter can take on this sheet."""
    found = {
        name: {getattr(task, name) for task in sheet.tasks}
        for name in ("repo", "language", "difficulty", "category", "subset")
    }
    found["tag"] = {tag for task in sheet.tasks for tag in task.tags}
    found["tool"] = {tool.name for tool in sheet.lines}
    found["source"] = {
        result.source for line in sheet.lines.values() for result in set(line.results) if result
    }
    sizes = set(map(patch_size, sheet.tasks))
    ordered = {name: sorted(values - {""}, key=str.casefold) for name, values in found.items()}
    return ordered | {"size": [name for name in PATCH_SIZES if name in sizes]}
