"""Everything that one task type's leaderboard is computed from."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from evaluations.verdicts import Verdict


class Source(StrEnum):
    """Where a result came from. Of a task's several attempts, the last in this order names them all."""

    PRODUCED = "produced"
    GRADED = "graded"
    REPORTED = "reported"
    OVERRIDDEN = "overridden"

    @property
    def label(self) -> str:
        return self.capitalize() + (" here" if self in (Source.PRODUCED, Source.GRADED) else "")


@dataclass(frozen=True, slots=True)
class TaskFacts:
    id: int
    key: str
    repo: str = ""
    language: str = ""
    difficulty: str = ""
    category: str = ""
    subset: str = ""
    chain: str = ""
    position: int = 0
    gold_lines: int | None = None
    date: datetime.date | None = None
    tags: Sequence[str] = ()
    has_findings: bool = False  # Its audit has an open finding.


@dataclass(frozen=True, slots=True)
class ToolFacts:
    id: int
    name: str
    model: str = ""
    version: str = ""
    mode: str = ""
    cutoff: datetime.date | None = None
    web_access: bool | None = None


@dataclass(frozen=True, slots=True)
class Attempt:
    """A counted submission. Its verdict is "" until it is graded."""

    verdict: str
    cause: str = ""
    source: Source = Source.GRADED
    saw_gold: bool = False
    open_network: bool = False
    metrics: Mapping[str, Any] = field(default_factory=dict)  # Those that the type's `Layout` names.

    @property
    def resolved(self) -> bool:
        return self.verdict == Verdict.RESOLVED

    @property
    def pending(self) -> bool:
        return self.verdict in ("", Verdict.ERROR)

    @property
    def outcome(self) -> str:
        """The verdict, or the cause where it is unresolved."""
        return (self.verdict == Verdict.UNRESOLVED and self.cause) or self.verdict or "grading"


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """One tool on one task. Equal results are one shared object, so that they can be counted quickly."""

    score: float
    source: Source
    attempts: tuple[Attempt, ...] = ()  # None for a reported score.
    declared: int = 1
    pending: bool = False

    @property
    def undecided(self) -> float:
        """What its pending attempts could still add to its score."""
        return sum(attempt.pending for attempt in self.attempts) / self.declared

    @classmethod
    def of(cls, attempts: Sequence[Attempt], declared: int = 1) -> Self:
        """The mean of the declared attempts. One never made is unsolved, or stopping early would pay."""
        declared = max(declared, len(attempts))
        return cls(
            score=sum(attempt.resolved for attempt in attempts) / declared,
            source=max((attempt.source for attempt in attempts), key=list(Source).index),
            attempts=tuple(attempts),
            declared=declared,
            pending=any(attempt.pending for attempt in attempts),
        )


@dataclass(frozen=True, slots=True)
class Line:
    """One tool's results. Every list runs parallel to the sheet's tasks, with None for nothing known."""

    results: list[Result | None]
    submissions: list[tuple[int, ...] | None]  # The ids of a result's attempts.
    cost_usd: list[float | None]  # The mean of an attempt.
    seconds: list[float | None]
    not_counted: list[int]  # Later and withdrawn submissions.

    @classmethod
    def blank(cls, size: int) -> Self:
        return cls([None] * size, [None] * size, [None] * size, [None] * size, [0] * size)


class Votes(NamedTuple):
    """How many blind reviewers would merge one resolved patch, and how many would not."""

    tool_id: int | None  # None is gold.
    task_id: int
    yes: int
    no: int
    is_sample: bool


class Footprint(NamedTuple):
    """Of one resolved patch. See `metrics.FootprintMetrics`."""

    tool_id: int
    task_id: int
    files: int
    lines: int
    gold_files: int
    gold_lines: int
    outside_gold: int
    adds_tests: bool
    passes_checks: bool | None = None  # All of those that gold passes. None where there is no such check.


@dataclass(frozen=True, eq=False)
class Sheet:
    task_type: str
    tasks: list[TaskFacts]
    lines: dict[ToolFacts, Line]
    unisolated: bool = False  # Some of its verdicts came from the local sandbox.
    validating: int = 0  # Tasks whose validation, still to end, may change its results.
    # Narrowing a sheet leaves these whole. `quality_of` takes those in view.
    votes: Sequence[Votes] = ()
    footprints: Sequence[Footprint] = ()

    @cached_property
    def footprints_by_tool(self) -> dict[int, list[Footprint]]:
        grouped = defaultdict(list)
        for footprint in self.footprints:
            grouped[footprint.tool_id].append(footprint)
        return dict(grouped)
