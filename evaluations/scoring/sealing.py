"""Hides a tool's results along a chain until it reaches the end, since they would guide its later work."""

from dataclasses import replace

from evaluations.scoring.sheet import Attempt, Result, Sheet, Source

SEALED = Result(0.0, Source.GRADED, (Attempt("sealed"),), pending=True)


def seal(view: Sheet, whole: Sheet) -> Sheet:
    """The view with `SEALED` in place of each such result. Only the whole sheet knows where a chain ends."""
    in_order = sorted(enumerate(whole.tasks), key=lambda pair: pair[1].position)
    ends = {task.chain: place for place, task in in_order if task.chain}
    if not ends:
        return view
    lines = {}
    for tool, line in view.lines.items():
        results = whole.lines[tool].results if tool in whole.lines else [None] * len(whole.tasks)
        finished = {"", *(chain for chain, place in ends.items() if results[place])}
        shown = [
            result if task.chain in finished else result and SEALED
            for task, result in zip(view.tasks, line.results, strict=True)
        ]
        lines[tool] = replace(line, results=shown)
    return replace(view, lines=lines)
