"""The function leaderboard's own columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from evaluations.scoring.layout import Figure, Layout
from evaluations.scoring.sheet import Result, TaskFacts

ALTERED_SUBSETS = ("difficult", "creative", "subtle", "combine", "tool_use")
SAMPLE_COUNTS = (5, 10, 100)

Tally = Counter[Result | None]


def pass_at(k: int, samples: int, passing: int) -> float:
    """The chance that k of a task's samples, drawn without replacement, hold one that passes."""
    return 1 - math.comb(samples - passing, k) / math.comb(samples, k)


def _score(tally: Tally) -> float | None:
    if not any(tally):
        return None
    return sum(result.score * count for result, count in tally.items() if result) / tally.total()


def _plus_score(tally: Tally) -> float | None:
    """None unless the subset has extra inputs. A reviewer's "unresolved" takes the plus pass with it."""
    attempts = [
        (attempt, count / result.declared)
        for result, count in tally.items()
        if result
        for attempt in result.attempts
    ]
    if all(attempt.metrics.get("plus") is None for attempt, _ in attempts):
        return None
    passes = sum(weight for attempt, weight in attempts if attempt.resolved and attempt.metrics.get("plus"))
    return passes / tally.total()


def _pass_at_figures(tally: Tally) -> list[Figure]:
    results = {result: count for result, count in tally.items() if result}
    fewest = min((result.declared for result in results), default=0)
    return [
        Figure(
            f"pass_at_{k}",
            f"pass@{k}",
            sum(
                count * pass_at(k, result.declared, sum(attempt.resolved for attempt in result.attempts))
                for result, count in results.items()
            )
            / tally.total(),
            f"The chance that at least one of {k} samples passes. It does not decide the rank.",
        )
        for k in SAMPLE_COUNTS
        if k <= fewest
    ]


def _published_figures(scores: Mapping[str, float | None]) -> list[Figure]:
    """EvoEval's own summary figures, when its five altered subsets and HumanEval are in view."""

    def named(prefix: str) -> list[float | None]:
        return [score for subset, score in scores.items() if subset.lower().startswith(prefix)]

    # The published HumanEval figure is the base score of HumanEval+.
    candidates = [named(f"evoeval_{name}") for name in ALTERED_SUBSETS]
    candidates.append(named("humanevalplus") + named("humaneval"))
    if not all(candidates):
        return []
    known = [score for found in candidates for score in [s for s in found if s is not None][:1]]
    complete = len(known) == len(candidates)
    return [
        Figure(
            "average",
            "EvoEval average",
            fmean(known) if complete else None,
            "The mean of six scores: difficult, creative, subtle, combine, tool use and HumanEval.",
        ),
        Figure(
            "drop",
            "Drop",
            1 - fmean(known[:-1]) / known[-1] if complete and known[-1] else None,
            "How far the mean of the five altered subsets falls below HumanEval, as a share of HumanEval.",
        ),
    ]


def figures(tasks: Sequence[TaskFacts], results: Sequence[Result | None]) -> list[Figure]:
    tallies: defaultdict[str, Tally] = defaultdict(Counter)
    for (subset, result), count in Counter(zip([t.subset for t in tasks], results, strict=True)).items():
        tallies[subset][result] = count
    scores = {subset: _score(tallies[subset]) for subset in sorted(tallies, key=str.lower)}
    columns = []
    for subset, score in scores.items():
        label = subset.removeprefix("EvoEval_").replace("_", " ")
        columns.append(Figure(f"subset:{subset}", label, score, f"pass@1 on {subset}.", subset=subset))
        if (plus := _plus_score(tallies[subset])) is not None:
            help_text = f"pass@1 on {subset}, with its extra inputs too."
            columns.append(Figure(f"plus:{subset}", f"{label} +", plus, help_text, subset=subset))
    return [*_published_figures(scores), *_pass_at_figures(Counter(results)), *columns]


LAYOUT = Layout(score_label="pass@1", task_noun="problem", metrics=("plus",), figures=figures)
