"""What a run produced, and what was made of it."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Self


class Verdict(StrEnum):
    RESOLVED = "resolved"
    UNRESOLVED = "unresolved"
    EMPTY = "empty"
    NOT_APPLIED = "not_applied"
    TIMED_OUT = "timed_out"
    OUT_OF_MEMORY = "out_of_memory"
    ERROR = "error"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


class TestStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    SKIPPED = "skipped"
    XFAILED = "xfailed"
    XPASSED = "xpassed"


class Cause(StrEnum):
    """Why a submission is unresolved, in kinds coarse enough to count."""

    MISSED_TARGETS = "missed_targets"
    BROKE_TESTS = "broke_tests"
    BROKE_BUILD = "broke_build"
    NO_RESULTS = "no_results"
    CONTRADICTION = "contradiction"
    PAST_LIMIT = "past_limit"


class ErrorCause(StrEnum):
    """Who has to act on a run that ended in an error, where it is not Goldrun. Also stored in `Run.cause`."""

    RECIPE = "recipe"
    INPUT = "input"
    NETWORK = "network"


class QuarantineCause(StrEnum):
    """Why a task is quarantined, in kinds that a program can act on and count. See `quarantines`."""

    NO_BEHAVIOUR_CHANGE = "no_behaviour_change"
    NEW_TESTS_SKIPPED = "new_tests_skipped"
    GOLD_FAILS = "gold_fails"
    NO_RESULTS = "no_results"  # The gold run reported no test that can be read.
    BUILD_FAILED = "build_failed"
    PAST_LIMIT = "past_limit"
    FLAKY = "flaky"
    NOT_LISTED = "not_listed"  # Gold fixes only tests that the dataset's lists leave out.
    NO_TEST_COMMAND = "no_test_command"
    INSTALL_FAILED = "install_failed"
    IMAGE_FAILED = "image_failed"  # It does not exist, or its Dockerfile does not build.
    OTHER = "other"  # Also every quarantine that was stored before causes were.

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


@dataclass
class Outcome:
    """What one execution of a tree showed, before any comparison. It is stored as JSON and cached."""

    tests: dict[str, str] = field(default_factory=dict)  # Test id to `TestStatus`.
    messages: dict[str, str] = field(default_factory=dict)  # Test id to its failure's text.
    exit_codes: dict[str, int] = field(default_factory=dict)  # By suite, from the runtime.
    failed_step: str = ""  # A step before the tests that failed, such as "build".
    limit: str = ""  # The limit that ended it: "time", "memory", "disk", "output" or "report".
    source: str = ""  # Where the statuses were read, such as "JUnit XML" or "pytest console".
    problems: list[str] = field(default_factory=list)  # Reasons to doubt the statuses.
    seconds: float = 0.0
    data: dict[str, Any] = field(default_factory=dict)  # The task type's own.

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


@dataclass
class Findings:
    """What validating a version found. An empty `quarantine` opens the task."""

    quarantine: str = ""
    required: list[str] = field(default_factory=list)
    fail_to_pass: list[str] = field(default_factory=list)
    flaky: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    no_gold: bool = False
    data: dict[str, Any] = field(default_factory=dict)  # The task type's own.
    cause: str = ""  # Read it through `quarantine_cause`.
    has_controls: bool = False  # Whether submissions get control tests, as one of the gold runs did.
    listed_misses: int = 0  # Tests that the dataset lists, and that no gold run passes.

    @property
    def quarantine_cause(self) -> QuarantineCause | None:
        return QuarantineCause(self.cause or QuarantineCause.OTHER) if self.quarantine else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    reason: str  # One sentence that names no hidden test: everyone who sees the verdict sees it.
    cause: Cause | None = None
    metrics: dict[str, Any] = field(default_factory=dict)  # Small figures for leaderboards.
    flags: list[str] = field(default_factory=list)  # Sentences for a reviewer. They name no hidden test.

    def run_fields(self) -> dict[str, Any]:
        return vars(self) | {"cause": self.cause or ""}
