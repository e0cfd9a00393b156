"""The kinds of run, and the traits by which the rest of Goldrun tells them apart."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum


class RunKind(StrEnum):
    """The values are stored in `Run.kind`."""

    GRADE = "grade"
    REFERENCE = "reference"
    TRIAL = "trial"
    PROBE = "probe"
    IMPORT = "upload"
    MINE = "mine"
    RECONFIGURE = "reconfigure"
    ASSISTANT = "assistant"
    EPISODE = "episode"


class Queue(StrEnum):
    """The queues that every worker serves. A launch may have one of its own."""

    RUNS = "runs"
    EPISODES = "episodes"


class ReferenceRole(StrEnum):
    """Which tree a reference run tests. A task type may add roles of its own."""

    BASELINE = "baseline"
    GOLD = "gold"
    GAPS = "gaps"  # Gold, and then gold with wrong code in each of the task's gaps.


UNTESTED_GAPS = "untested_gaps"  # In that run's `Outcome.data`: the gaps, by index, that no test noticed.


class StepRole(StrEnum):
    """What a step is for, where it is not simply the run's own work. The values are stored in `Step.role`."""

    OWN = ""
    BASELINE = "baseline"  # Of a recipe trial, on the start tree, where tests are meant to fail.
    GOLD = "gold"  # Of a recipe trial, on the gold tree.
    GOLD_CONTROL = "gold_control"  # Gold, run again before a submission is blamed.
    WIDER = "wider_suite"  # The repository's other tests, on the submission.
    BASE_CONTROL = "base_control"  # The base commit, run to see that a test passed before it broke.
    OWN_INSTALL = "own_install"  # The submission again, without what only gold's manifests install.
    MEASURE = "measure"  # Taken beside the verdict, such as a lint check.
    KEPT_SANDBOX = "kept_sandbox"  # Its log says where the sandbox was left.


@dataclass(frozen=True)
class RunTraits:
    label: str
    queue: Queue = Queue.RUNS
    needs_sandbox: bool = True
    is_episode: bool = False  # An assistant works live in its sandbox.
    can_retry: bool = True  # False where a second try would be a second attempt, or be paid for again.
    grades_patch: bool = False  # The stored patch alone decides its verdict, so it can be graded again.
    validates: bool = False  # It is part of a validation, for which submissions may be waiting.
    ends_with_version: bool = False  # A new version of its task cancels it.


RUN_TRAITS: dict[str, RunTraits] = {
    RunKind.GRADE: RunTraits("Grade run", grades_patch=True, ends_with_version=True),
    RunKind.REFERENCE: RunTraits("Reference run", validates=True, ends_with_version=True),
    RunKind.TRIAL: RunTraits("Recipe trial"),
    RunKind.PROBE: RunTraits("Probe", ends_with_version=True),
    RunKind.IMPORT: RunTraits("Import", needs_sandbox=False),
    RunKind.MINE: RunTraits("Mining", needs_sandbox=False),
    RunKind.RECONFIGURE: RunTraits("Reconfigure run", needs_sandbox=False),
    RunKind.ASSISTANT: RunTraits("Assistant run", Queue.EPISODES, is_episode=True, can_retry=False),
    RunKind.EPISODE: RunTraits("Episode", Queue.EPISODES, is_episode=True, can_retry=False),
}


def traits_of(kind: str) -> RunTraits:
    """A kind that another program added by name has the default traits."""
    return RUN_TRAITS.get(kind) or RunTraits(f"{kind} run".capitalize())


def kinds_where(test: Callable[[RunTraits], bool]) -> tuple[str, ...]:
    """For queries: `kind__in=kinds_where(lambda traits: traits.is_episode)`."""
    return tuple(kind for kind, traits in RUN_TRAITS.items() if test(traits))
