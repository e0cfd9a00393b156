"""Pairs tools on the units that both finished, and ranks them by what those pairs can prove."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from weakref import WeakKeyDictionary

from evaluations.scoring.sheet import Result, TaskFacts
from evaluations.scoring.statistics import ALPHA, effective_units, holm, paired_p_value


class Units:
    """Groups tasks into what succeeds or fails independently: one task, or all the chains of one problem."""

    def __init__(self, tasks: Sequence[TaskFacts]) -> None:
        chains: dict[str | int, list[int]] = {}
        for place, task in enumerate(tasks):
            chains.setdefault(task.chain or place, []).append(place)
        # The tasks' places, by chain. A task outside any is a chain of one.
        self.chains = list(chains.values())
        # A chain is named "<problem>/<language>".
        self.owners = [name if isinstance(name, int) else name.rpartition("/")[0] or name for name in chains]
        sizes: Counter[str | int] = Counter()
        for owner, chain in zip(self.owners, self.chains, strict=True):
            sizes[owner] += len(chain)
        self.count = len(sizes)
        self.worth = effective_units(list(sizes.values()))


class UnitScores:
    """What one tool solved in each chain. None for one that it never began, or that awaits a verdict."""

    def __init__(self, results: Sequence[Result | None], units: Units) -> None:
        self.units = units
        if len(units.chains) == len(results):
            self.scores = [result.score if result and not result.pending else None for result in results]
        else:
            self.scores = [_chain_score([results[place] for place in chain]) for chain in units.chains]
        self.levels = set(self.scores) - {None}
        self._tested: WeakKeyDictionary[UnitScores, tuple[float, float] | None] = WeakKeyDictionary()

    @cached_property
    def masks(self) -> dict[float, int]:
        """For each score, the units that have it, as bits."""
        bits = {level: bytearray(b"0" * len(self.scores)) for level in self.levels if level is not None}
        for index, score in enumerate(self.scores):
            if score is not None:
                bits[score][index] = 49  # The digit 1.
        return {level: int(digits, 2) for level, digits in bits.items()}

    def shared_with(self, other: "UnitScores") -> list[tuple[float, list[int]]]:
        """For each unit, this tool's lead on the chains that both finished, and those chains' tasks."""
        shared: dict[str | int, tuple[float, list[int]]] = {}
        for owner, chain, a, b in zip(
            self.units.owners, self.units.chains, self.scores, other.scores, strict=True
        ):
            if a is not None and b is not None:
                lead, places = shared.get(owner, (0.0, []))
                shared[owner] = lead + a - b, places + chain
        return list(shared.values())

    def minus(self, other: "UnitScores") -> Counter[float]:
        """How many shared units show each difference."""
        if self.units.count < len(self.scores):
            return Counter(lead for lead, _ in self.shared_with(other))
        if len(self.levels) * len(other.levels) * 4 > len(self.scores):
            pairs = zip(self.scores, other.scores, strict=True)
            return Counter([a - b for a, b in pairs if a is not None and b is not None])
        differences: Counter[float] = Counter()
        for a, a_units in self.masks.items():
            for b, b_units in other.masks.items():
                if count := (a_units & b_units).bit_count():
                    differences[a - b] += count
        return differences

    def tested_against(self, other: "UnitScores") -> tuple[float, float] | None:
        """This tool's lead and its p-value, or None with no shared unit. It is worked out once."""
        if other not in self._tested:
            differences = self.minus(other)
            lead = sum(difference * count for difference, count in differences.items())
            self._tested[other] = (lead, paired_p_value(differences)) if differences else None
        return self._tested[other]


def _chain_score(results: list[Result | None]) -> float | None:
    made = [result for result in results if result]
    if not made or any(result.pending for result in made):
        return None
    return math.fsum(result.score for result in made)


def rank_ranges(tools: Sequence[UnitScores]) -> list[tuple[int, int]]:
    """Each tool's best and worst rank that the evidence allows, at 95% confidence for all of them at once."""
    pairs, p_values = [], []
    for a, b in combinations(range(len(tools)), 2):
        if tested := tools[a].tested_against(tools[b]):
            lead, p_value = tested
            pairs.append((a, b) if lead > 0 else (b, a))
            p_values.append(p_value)
    proven = [pair for pair, p_value in zip(pairs, holm(p_values), strict=True) if p_value < ALPHA]
    wins, losses = Counter(winner for winner, _ in proven), Counter(loser for _, loser in proven)
    return [(1 + losses[index], len(tools) - wins[index]) for index in range(len(tools))]
