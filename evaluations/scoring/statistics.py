"""Intervals and paired tests. docs/leaderboards.md says why these were chosen."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import lru_cache

ALPHA = 0.05
Z_95 = 1.959963984540054
Z_POWER_80 = 0.8416212335729143
FEWEST_TELLING_UNITS = 6  # Five wins out of five still give p = 0.0625.

# The permutation test is exact up to this many differing units, and beyond while its table is small.
ALWAYS_EXACT_UNITS = 30
EXACT_WORK = 2_000_000
FINEST_STEPS = 2520

Differences = Mapping[float, int]  # How many units show each difference between two tools.


def wilson_interval(score: float, units: float) -> tuple[float, float]:
    """The 95% interval of a share seen on so many independent units."""
    if units <= 0:
        return 0.0, 1.0
    spread = Z_95**2 / units
    centre = (score + spread / 2) / (1 + spread)
    half = math.sqrt(max(0.0, score * (1 - score)) * spread + spread**2 / 4) / (1 + spread)
    return (0.0 if score <= 0 else centre - half), (1.0 if score >= 1 else centre + half)


def effective_units(sizes: Sequence[int]) -> float:
    """What units of unequal sizes are worth, when all the tasks of a unit may succeed or fail together."""
    return sum(sizes) ** 2 / sum(size * size for size in sizes) if sizes else 0.0


def mcnemar_p_value(only_a: int, only_b: int) -> float:
    """The exact two-sided test: how often fair coins split the discordant tasks at least this unevenly."""
    total, fewer = only_a + only_b, min(only_a, only_b)
    if total - 2 * fewer <= 1:
        return 1.0
    if total <= 100:
        return sum(math.comb(total, heads) for heads in range(fewer + 1)) / 2 ** (total - 1)
    ways = math.lgamma(total + 1) - math.lgamma(fewer + 1) - math.lgamma(total - fewer + 1)
    term = tail = 1.0
    for heads in range(fewer, 0, -1):
        term *= heads / (total - heads + 1)
        tail += term
        if term < 1e-14:
            break
    return min(1.0, tail * math.exp(ways - (total - 1) * math.log(2)))


def paired_p_value(differences: Differences) -> float:
    """The two-sided test that flips each difference's sign. With differences of one size, it is McNemar's."""
    steps = _in_whole_steps(differences)
    if all(abs(step) == 1 for step in steps):
        return mcnemar_p_value(steps[1], steps[-1])
    units = sum(steps.values())
    total = sum(abs(step) * count for step, count in steps.items())
    observed = abs(sum(step * count for step, count in steps.items()))
    if units > ALWAYS_EXACT_UNITS and units * units * total > EXACT_WORK:
        # Sums lie two steps apart, so one step is the continuity correction.
        variance = sum(step * step * count for step, count in steps.items())
        return math.erfc(max(0, observed - 1) / math.sqrt(2 * variance))
    # Digit i of `ways`, in base 2**width, counts the subsets of the differences whose sizes add up to i.
    width, ways = units + 1, 1
    for step, count in steps.items():
        for _ in range(count):
            ways += ways << (abs(step) * width)
    lower_digits = ways & ((1 << (((total - observed) // 2 + 1) * width)) - 1)
    digit_sum = lower_digits % ((1 << width) - 1)
    return min(1.0, digit_sum / 2 ** (units - 1))


def _in_whole_steps(differences: Differences) -> Counter[int]:
    """The differences that are not zero, as multiples of their largest common measure."""
    largest = max(map(abs, differences), default=0.0)
    scale: float = math.lcm(*map(_denominator, differences))
    if scale * largest > FINEST_STEPS:
        scale = FINEST_STEPS / largest
    measure = math.gcd(*(round(difference * scale) for difference in differences))
    steps: Counter[int] = Counter()
    for difference, count in differences.items():
        if count and (step := round(difference * scale)):
            steps[step // measure] += count
    return steps


@lru_cache(maxsize=4096)
def _denominator(value: float) -> int:
    return Fraction(value).limit_denominator(1_000_000).denominator


def holm(p_values: Sequence[float]) -> list[float]:
    """Raise p-values so that the chance of any false finding among them all stays within the level."""
    adjusted = [1.0] * len(p_values)
    highest = 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - place)))
        adjusted[index] = highest
    return adjusted


def difference_interval(differences: Sequence[float], sizes: Sequence[int]) -> tuple[float, float]:
    """The 95% interval of sum(differences) / sum(sizes), over paired units.

    One won and one lost unit are added first, so that tools that never differed still get a width. For
    single attempts on single tasks, that is Bonett and Price's interval.
    """
    if not sizes:
        return -1.0, 1.0
    typical = sum(sizes) / len(sizes)
    units = [*zip(differences, sizes, strict=True), (typical, typical), (-typical, typical)]
    tasks = sum(size for _, size in units)
    centre = math.fsum(differences) / tasks
    half = Z_95 * math.sqrt(sum((difference - centre * size) ** 2 for difference, size in units)) / tasks
    return max(-1.0, centre - half), min(1.0, centre + half)


def units_to_tell_apart(differences: Sequence[float]) -> int | None:
    """How many units in all would show a gap like this one four times in five. None where there is no gap."""
    if not differences or abs(math.fsum(differences)) < 1e-9:
        return None
    gap = abs(math.fsum(differences)) / len(differences)
    square = sum(difference**2 for difference in differences) / len(differences)
    normal = (Z_95 * math.sqrt(square) + Z_POWER_80 * math.sqrt(max(0.0, square - gap**2))) ** 2 / gap**2
    # An exact test is more cautious than the normal curve, by about one step.
    steps = [abs(difference) for difference in differences if abs(difference) > 1e-9]
    return math.ceil(max(normal + min(steps) / gap, FEWEST_TELLING_UNITS * len(differences) / len(steps)))
