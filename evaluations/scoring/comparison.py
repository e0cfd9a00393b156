"""Two tools head to head, on the tasks that both finished."""

import math
from collections import Counter
from dataclasses import dataclass

from evaluations.errors import InputError
from evaluations.scoring import statistics
from evaluations.scoring.pairing import Units, UnitScores
from evaluations.scoring.sheet import Sheet, ToolFacts
from evaluations.scoring.wording import p_text
from evaluations.tool_names import spelling
from evaluations.wording import count


@dataclass(frozen=True)
class Comparison:
    a: ToolFacts
    b: ToolFacts
    shared: int
    left_out: int  # Tasks that one of them did not attempt, or that await a verdict.
    only_a: int  # Solved at least once by A, and never by B.
    only_b: int
    both: int
    neither: int
    differing: list[int]  # Positions in the sheet: A's largest lead first, B's last.
    difference: float  # A's score minus B's, on the shared tasks.
    low: float
    high: float
    p_value: float
    test: str
    more_tasks: int | None  # To tell them apart, if that has not happened and there is a gap to go by.
    provisional: bool = False  # A pending result of either, or a validation, may still change it.

    @property
    def winner(self) -> ToolFacts | None:
        if self.p_value >= statistics.ALPHA:
            return None
        return self.a if self.difference > 0 else self.b

    @property
    def sentence(self) -> str:
        return self._finding + (" This is provisional: some results are pending." if self.provisional else "")

    @property
    def _finding(self) -> str:
        if not self.shared:
            return f"{self.a.name} and {self.b.name} have finished no task in common, so nothing can be said."
        tasks = count(self.shared, "shared task")
        if not self.difference:
            return f"{self.a.name} and {self.b.name} score the same on {tasks}: they are not distinguishable."
        ahead, behind = (self.a, self.b) if self.difference > 0 else (self.b, self.a)
        lead = f"{ahead.name} leads {behind.name} by {abs(self.difference) * 100:.1f} points on {tasks}"
        if self.winner:
            return f"{lead}, and chance is an unlikely explanation ({p_text(self.p_value)})."
        return (
            f"{lead}, but they are not distinguishable: equal tools would differ at least this much "
            f"{self.p_value:.0%} of the time. If the gap is real, about "
            f"{count(self.more_tasks or 1, 'more task')} would show it."
        )


def find_tool(sheet: Sheet, name: str) -> ToolFacts:
    for tool in sorted(sheet.lines, key=lambda tool: (tool.name != name, tool.id)):
        if spelling(tool.name) == spelling(name):
            return tool
    known = ", ".join(sorted(tool.name for tool in sheet.lines)) or "none"
    raise InputError(f"The tool {name!r} has no {sheet.task_type} result here. Tools that have: {known}.")


def compare(sheet: Sheet, a: ToolFacts, b: ToolFacts) -> Comparison:
    if a == b:
        raise InputError(f"Choose two different tools, not {a.name!r} twice.")
    a_results, b_results = sheet.lines[a].results, sheet.lines[b].results
    units = Units(sheet.tasks)
    shared = UnitScores(a_results, units).shared_with(UnitScores(b_results, units))
    differences, sizes = [lead for lead, _ in shared], [len(unit) for _, unit in shared]
    scores = {
        index: (x.score if (x := a_results[index]) else 0.0, y.score if (y := b_results[index]) else 0.0)
        for _, unit in shared
        for index in unit
    }
    solvers = Counter((x > 0, y > 0) for x, y in scores.values())
    single = len(shared) == len(scores) and all(score in (0, 1) for pair in scores.values() for score in pair)
    p_value = statistics.paired_p_value(Counter(differences))
    low, high = statistics.difference_interval(differences, sizes)
    return Comparison(
        a=a,
        b=b,
        shared=len(scores),
        left_out=len(sheet.tasks) - len(scores),
        only_a=solvers[True, False],
        only_b=solvers[False, True],
        both=solvers[True, True],
        neither=solvers[False, False],
        differing=sorted(
            (index for index, (x, y) in scores.items() if x != y),
            key=lambda index: scores[index][1] - scores[index][0],
        ),
        difference=round(math.fsum(differences), 9) / len(scores) if scores else 0.0,
        low=low,
        high=high,
        p_value=p_value,
        test="exact McNemar" if single else "paired permutation",
        more_tasks=_more_tasks(differences, len(scores)) if p_value >= statistics.ALPHA else None,
        provisional=bool(sheet.validating) or any(each and each.pending for each in a_results + b_results),
    )


def _more_tasks(differences: list[float], tasks: int) -> int | None:
    needed = statistics.units_to_tell_apart(differences)
    if needed is None:
        return None
    more = math.ceil(max(1, needed - len(differences)) * tasks / len(differences))
    # The estimate deserves two figures at most.
    return round(more, min(0, 2 - len(str(more))))
