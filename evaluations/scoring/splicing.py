"""Puts newer results for a few tasks into a sheet. Unchanged lines stay the same objects."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import cache

from evaluations.scoring.sheet import Line, Result, Sheet, ToolFacts

_COLUMNS = [field.name for field in fields(Line)]


def spliced(sheet: Sheet, part: Sheet, tools: list[ToolFacts]) -> Sheet:
    """`sheet` with all that `part` says of its own tasks. `tools` are both sheets', as they are now."""
    places_by_id = {task.id: place for place, task in enumerate(sheet.tasks)}
    places = [places_by_id[task.id] for task in part.tasks]
    old, new = ({tool.id: line for tool, line in each.lines.items()} for each in (sheet, part))
    content = cache(_content)
    lines = {}
    for tool in tools:
        line = old.get(tool.id) or Line.blank(len(sheet.tasks))
        line = _with_cells(line, places, new.get(tool.id) or Line.blank(len(places)), content)
        if any(line.results) or any(line.not_counted):
            lines[tool] = line
    ids = {task.id for task in part.tasks}
    return replace(
        sheet,
        lines=lines,
        votes=[*(each for each in sheet.votes if each.task_id not in ids), *part.votes],
        footprints=[*(each for each in sheet.footprints if each.task_id not in ids), *part.footprints],
    )


def _with_cells(line: Line, places: list[int], cells: Line, content: Callable[[Result | None], str]) -> Line:
    def cell(of: Line, place: int) -> list[object]:
        return [content(of.results[place]), *(getattr(of, name)[place] for name in _COLUMNS[1:])]

    changed = [
        (index, place) for index, place in enumerate(places) if cell(cells, index) != cell(line, place)
    ]
    if not changed:
        return line
    shared = {content(result): result for result in set(line.results)}
    cells = replace(cells, results=[shared.get(content(result), result) for result in cells.results])
    line = Line(*(list(getattr(line, name)) for name in _COLUMNS))  # Someone may be reading the old one.
    for name in _COLUMNS:
        for index, place in changed:
            getattr(line, name)[place] = getattr(cells, name)[index]
    return line


def _content(result: Result | None) -> str:
    """Results that were read at different times are different objects, even where they say the same."""
    return repr(result)
