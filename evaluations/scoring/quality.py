"""Measures of the patches that resolved their tasks. They stand beside a score, and are never part of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from evaluations.scoring.sheet import Footprint, Sheet, Votes
from evaluations.scoring.statistics import wilson_interval


@dataclass(frozen=True)
class MergeRate:
    """Each patch weighs the same, however many people reviewed it."""

    rate: float
    low: float
    high: float
    patches: int
    reviews: int


@dataclass(frozen=True)
class Agreement:
    rate: float  # How often two reviewers of one patch gave the same answer.
    patches: int


@dataclass(frozen=True)
class TypicalFootprint:
    patches: int
    lines_to_gold: float  # The median ratio.
    files_to_gold: float
    outside_gold: float  # The share of patches that change a file which gold does not.
    adds_tests: float
    checked: int = 0  # The patches on which a lint or type check counts.
    passes_checks: float | None = None


@dataclass(frozen=True)
class Quality:
    """By tool id. What was not measured is missing, never zero."""

    would_merge: dict[int, MergeRate]
    gold_would_merge: MergeRate | None
    agreement: Agreement | None
    sample_reviews: bool
    footprints: dict[int, TypicalFootprint]


NOTHING_MEASURED = Quality({}, None, None, False, {})


def quality_of(sheet: Sheet, known: Mapping[int, TypicalFootprint] | None = None) -> Quality:
    """Of the results in view. `known` holds the footprints, by tool id, that need no working out."""
    places = {task.id: place for place, task in enumerate(sheet.tasks)}
    results = {tool.id: line.results for tool, line in sheet.lines.items()}

    def in_view(tool_id: int | None, task_id: int) -> bool:
        if task_id not in places:
            return False
        return tool_id is None or (tool_id in results and results[tool_id][places[task_id]] is not None)

    votes: dict[int | None, list[Votes]] = {}
    for vote in sheet.votes:
        if in_view(vote.tool_id, vote.task_id):
            votes.setdefault(vote.tool_id, []).append(vote)
    footprints = dict(known or {})
    for tool, patches in sheet.footprints_by_tool.items():
        if tool not in footprints and (shown := [each for each in patches if in_view(tool, each.task_id)]):
            footprints[tool] = _typical(shown)
    everyone = [vote for each in votes.values() for vote in each]
    return Quality(
        would_merge={tool: _merge_rate(each) for tool, each in votes.items() if tool is not None},
        gold_would_merge=_merge_rate(votes[None]) if None in votes else None,
        agreement=_agreement(everyone),
        sample_reviews=any(vote.is_sample for vote in everyone),
        footprints=footprints,
    )


def _merge_rate(patches: Sequence[Votes]) -> MergeRate:
    rate = fmean(each.yes / (each.yes + each.no) for each in patches)
    reviews = sum(each.yes + each.no for each in patches)
    return MergeRate(rate, *wilson_interval(rate, len(patches)), len(patches), reviews)


def _agreement(patches: Iterable[Votes]) -> Agreement | None:
    shares = [
        (each.yes * (each.yes - 1) + each.no * (each.no - 1)) / (reviews * (reviews - 1))
        for each in patches
        if (reviews := each.yes + each.no) > 1
    ]
    return Agreement(fmean(shares), len(shares)) if shares else None


def _typical(patches: Sequence[Footprint]) -> TypicalFootprint:
    checks = [each.passes_checks for each in patches if each.passes_checks is not None]
    return TypicalFootprint(
        patches=len(patches),
        lines_to_gold=median(each.lines / max(each.gold_lines, 1) for each in patches),
        files_to_gold=median(each.files / max(each.gold_files, 1) for each in patches),
        outside_gold=fmean(each.outside_gold > 0 for each in patches),
        adds_tests=fmean(each.adds_tests for each in patches),
        checked=len(checks),
        passes_checks=fmean(checks) if checks else None,
    )
