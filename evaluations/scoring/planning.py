"""How many tasks it takes to tell two tools apart with the board's own test, and what those would cost.

Only tasks that one tool solves and the other does not carry evidence. Their share is the `disagreement`,
and the `gap` is one tool's score less the other's.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from evaluations.errors import InputError
from evaluations.scoring.board import Board, Mean
from evaluations.scoring.pairing import Units
from evaluations.scoring.sheet import Sheet, Source
from evaluations.scoring.statistics import ALPHA, mcnemar_p_value
from evaluations.scoring.wording import dollars
from evaluations.wording import count

WANTED_POWER = 0.8
USUAL_DISAGREEMENT = 0.25  # Assumed until two tools have been seen to differ.
SMALLEST_GAP = 0.01
TOOLS = 2
SPREADS = 6  # Counts further than this many standard deviations from their mean are too rare to matter.


@dataclass(frozen=True)
class Plan:
    gap: float
    disagreement: float
    observed_on: int  # The tasks on which the disagreement was seen, or 0 if it was given or assumed.
    tasks: int
    power: float
    tasks_here: int
    power_here: float
    smallest_gap: float | None  # That the benchmark's tasks show as often. None if they are too few for any.
    cost_usd: float | None  # For two tools on all `tasks`.
    hours: float | None

    @property
    def sentences(self) -> list[str]:
        basis = (
            f"as between the two leading tools on {count(self.observed_on, 'task')} here"
            if self.observed_on
            else "which is an assumption"
        )
        said = [
            f"It takes {count(self.tasks, 'task')} to show a gap of {_points(self.gap)} four times in five.",
            f"That holds if {self.disagreement:.0%} of tasks are solved by one tool alone, {basis}.",
        ]
        if self.tasks_here:
            reach = (
                f"They show a gap of {_points(self.smallest_gap)} or more four times in five."
                if self.smallest_gap
                else "They are too few to show any gap reliably."
            )
            here = count(self.tasks_here, "task")
            said.append(
                f"This benchmark's {here} would find that gap {self.power_here:.0%} of the time. {reach}"
            )
        spending = [
            *([f"about {dollars(self.cost_usd)}"] if self.cost_usd is not None else []),
            *([f"about {self.hours:,.1f} hours of evaluators' time"] if self.hours is not None else []),
        ]
        said.append(
            f"By the attempts so far, two tools on that many tasks take {' and '.join(spending)}."
            if spending
            else "No attempt has a cost or a time yet, so neither can be estimated."
        )
        return said


def make_plan(board: Board, gap: float, disagreement: float | None = None) -> Plan:
    if not SMALLEST_GAP <= gap <= 1:
        raise InputError(
            f"The gap is a share from {SMALLEST_GAP} to 1, such as 0.15 for 15 points, not {gap:g}."
        )
    if disagreement is not None and not gap <= disagreement <= 1:
        raise InputError(
            "The disagreement is a share from the gap up to 1: "
            "a tool can lead only by tasks that it alone solves."
        )
    observed_on = 0
    if disagreement is None:
        disagreement, observed_on = observed_disagreement(board)
        if disagreement < gap:
            disagreement, observed_on = max(gap, disagreement or USUAL_DISAGREEMENT), 0
    sheet = board.sheet
    # The checkpoints of one problem are one piece of evidence.
    units_here = round(Units(sheet.tasks).worth)
    units = units_needed(gap, disagreement)
    tasks = math.ceil(units * len(sheet.tasks) / units_here) if units_here else units
    cost, seconds = _mean_attempt(sheet)
    return Plan(
        gap=gap,
        disagreement=disagreement,
        observed_on=observed_on,
        tasks=tasks,
        power=power(units, gap, disagreement),
        tasks_here=len(sheet.tasks),
        power_here=power(units_here, gap, disagreement),
        smallest_gap=smallest_gap(units_here, disagreement),
        cost_usd=None if cost is None else cost * tasks * TOOLS,
        hours=None if seconds is None else seconds * tasks * TOOLS / 3600,
    )


def power(units: int, gap: float, disagreement: float) -> float:
    """The chance that McNemar's exact test names the better tool on so many independent tasks."""
    leader_share = min((disagreement + gap) / (2 * disagreement), 1.0)
    return math.fsum(
        chance * _chance_of_proof(differing, leader_share)
        for differing, chance in _binomial(units, disagreement).items()
    )


def units_needed(gap: float, disagreement: float) -> int:
    def enough(units: int) -> bool:
        return power(units, gap, disagreement) >= WANTED_POWER

    most = 8
    while not enough(most):
        most *= 2
    found = bisect_left(range(most), True, most // 2 if most > 8 else 0, key=enough)
    # An exact test's power rises in teeth, so a slightly smaller number may do as well.
    return next(units for units in range(max(found - 12, 1), found + 1) if enough(units))


def smallest_gap(units: int, disagreement: float) -> float | None:
    """In whole points."""

    def shows(points: int) -> bool:
        return power(units, points / 100, max(disagreement, points / 100)) >= WANTED_POWER

    points = bisect_left(range(101), True, 1, key=shows)
    return points / 100 if points <= 100 else None


def observed_disagreement(board: Board) -> tuple[float, int]:
    """How often one attempt of each of the two leading tools ends differently, and on how many tasks."""
    if len(board.rows) < TOOLS:
        return 0.0, 0
    first, second = (board.sheet.lines[row.tool].results for row in board.rows[:TOOLS])
    chances = [
        a.score * (1 - b.score) + b.score * (1 - a.score)
        for a, b in zip(first, second, strict=True)
        if a and b and not (a.pending or b.pending)
    ]
    return (math.fsum(chances) / len(chances), len(chances)) if chances else (0.0, 0)


def _mean_attempt(sheet: Sheet) -> tuple[float | None, float | None]:
    """Its cost, and the time of a person. An assistant that ran by itself took nobody's."""
    lines = sheet.lines.values()
    by_hand = (
        seconds
        for line in lines
        for result, seconds in zip(line.results, line.seconds, strict=True)
        if result and result.source != Source.PRODUCED
    )
    return Mean.of(cost for line in lines for cost in line.cost_usd).value, Mean.of(by_hand).value


@lru_cache(maxsize=65_536)
def _chance_of_proof(differing: int, leader_share: float) -> float:
    wins = _wins_needed(differing)
    return math.fsum(chance for won, chance in _binomial(differing, leader_share).items() if won >= wins)


@lru_cache(maxsize=65_536)
def _wins_needed(differing: int) -> int:
    """More than `differing` where no split of them is significant."""
    return bisect_left(
        range(differing + 1),
        True,
        differing // 2,
        key=lambda won: mcnemar_p_value(won, differing - won) < ALPHA,
    )


def _binomial(trials: int, chance: float) -> dict[int, float]:
    if chance >= 1:
        return {trials: 1.0}
    mean, reach = trials * chance, SPREADS * (math.sqrt(trials * chance * (1 - chance)) + 1)
    first, last = max(math.floor(mean - reach), 0), min(math.ceil(mean + reach), trials)
    ways = math.lgamma(trials + 1) - math.lgamma(first + 1) - math.lgamma(trials - first + 1)
    each = math.exp(ways + first * math.log(chance) + (trials - first) * math.log1p(-chance))
    chances = {}
    for hits in range(first, last + 1):
        chances[hits] = each
        each *= (trials - hits) / (hits + 1) * chance / (1 - chance)
    return chances


def _points(gap: float) -> str:
    points = round(gap * 100, 1)
    return f"{points:g} point{'s' * (points != 1)}"
