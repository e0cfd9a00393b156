"""What the wider suite showed, and what that does to a verdict."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from evaluations.judging import limit_phrase
from evaluations.metrics import WiderCounts
from evaluations.recipes.recipe import Recipe
from evaluations.verdicts import Cause, Judgement, Outcome, Verdict
from evaluations.wording import count, some

KEY = "wider"  # In `Outcome.data`.
MAX_NAME_CHARS = 200


@dataclass
class Wider:
    all_files: int = 0  # The test files that the task's own run left out.
    files: int = 0  # Those of them that were run.
    tests: int = 0  # Their tests that pass both with gold and with the patch.
    fixed_command: bool = False  # A suite's command could not be pointed at other files.
    broken: dict[str, list[str]] = field(default_factory=dict)  # By test: its status, and its failure's text.
    public: list[str] = field(default_factory=list)  # Broken tests that the base commit has: none is hidden.
    vanished: int = 0  # Tests that were absent from a run in which nothing else went wrong.
    limit: str = ""  # The limit that the patch passed where gold did not.

    @classmethod
    def of(cls, outcome: Outcome) -> Self | None:
        return cls(**outcome.data[KEY]) if KEY in outcome.data else None

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def with_wider(judgement: Judgement, recipe: Recipe, outcome: Outcome, *, decides: bool) -> Judgement:
    """Add the wider suite's say. Unless it `decides`, a break leaves the verdict alone and raises a flag."""
    if judgement.verdict != Verdict.RESOLVED:
        return judgement
    if not (wider := Wider.of(outcome)):
        return replace(judgement, reason=f"{judgement.reason} No other test was run.")
    counts = WiderCounts(
        other_files=wider.files,
        all_other_files=wider.all_files,
        other_tests=wider.tests,
        other_broken=len(wider.broken),
    )
    judgement = replace(judgement, metrics=judgement.metrics | counts)
    if wider.vanished:
        gone = f"{count(wider.vanished, 'test')} that gold passes elsewhere in the repository did not run."
        judgement = replace(judgement, flags=[*judgement.flags, gone])
    if not (harm := _harm(recipe, wider)):
        return replace(judgement, reason=f"{judgement.reason} {_covered(wider)}")
    if not decides:
        flag = f"Beyond the required tests, {harm}."
        return replace(judgement, reason=f"{judgement.reason} {flag}", flags=[*judgement.flags, flag])
    reason = f"The task's own tests pass, but {harm}. {_scope(wider)} run."
    return replace(judgement, verdict=Verdict.UNRESOLVED, cause=Cause.BROKE_TESTS, reason=reason)


def _harm(recipe: Recipe, wider: Wider) -> str:
    if wider.broken:
        names = [name[:MAX_NAME_CHARS] for name in wider.public]
        named = f": {some(names)}" if names else ""
        return f"the patch breaks {count(len(wider.broken), 'other test')}{named}"
    if wider.limit == "time":
        return "other tests do not finish with the patch, though they do with gold"
    return f"the run of other tests {limit_phrase(recipe, wider.limit)}" if wider.limit else ""


def _scope(wider: Wider) -> str:
    if wider.files == wider.all_files == 1:
        return "The only other test file was"
    if wider.files == wider.all_files > 1:
        return f"All {wider.files:,} other test files were"
    verb = "was" if wider.files == 1 else "were"
    return f"{wider.files:,} of {count(wider.all_files, 'other test file')} {verb}"


def _covered(wider: Wider) -> str:
    if wider.files:
        return f"{_scope(wider)} run too, with {count(wider.tests, 'more test')} passing."
    if wider.fixed_command:
        return "The recipe's command chooses its own tests, so no other was run."
    if wider.all_files:
        return "No other test was run, since gold passes none in the time allowed."
    return "There was no other test file to run."
