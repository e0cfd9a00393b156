"""The seam between a task type and the one pipeline that they all share."""

from __future__ import annotations

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, TYPE_CHECKING, Any, Protocol

from evaluations.errors import InputError, NotApplied
from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord
from evaluations.sandbox import Command, Exit, Sandbox, SandboxSpec, Sink, Steps
from evaluations.trees.files import Files
from evaluations.verdicts import Findings, Judgement, Outcome

if TYPE_CHECKING:
    from evaluations.recipes.config import Config
    from evaluations.scoring.layout import Layout
    from evaluations.trees.mirror import Mirror

DEFAULT_WORK_SECONDS = 30 * 60


@dataclass(frozen=True)
class Content:
    """A version's content. Every tree is in the task's mirror; one that does not exist is ""."""

    start_tree: str
    prompt: str
    recipe: Recipe
    gold_tree: str = ""  # The start tree with the real fix, and no hidden test.
    tests_tree: str = ""  # Holds the hidden tests. For a repository task: gold with the test patch.
    base_tree: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    trees: dict[str, str] = field(default_factory=dict)  # Further trees to store, by the type's own names.


@dataclass(frozen=True)
class Importing:
    """What a task type may use to build a version."""

    mirror: Mirror
    config: Config
    base_tree: Callable[[TaskRecord], str]  # Reads the record's commit from its repository.
    # The day of that commit and the last version tag before it, once `base_tree` has read it.
    commit_facts: Callable[[TaskRecord], tuple[datetime.date, str] | None] = lambda record: None


@dataclass(frozen=True)
class Reference:
    """One run that validating needs."""

    role: str  # A `ReferenceRole`.
    tree: str  # A solution tree, graded as a submission's would be.
    controls: bool = False  # Whether it goes to `try_controls` in place of `execute`.


class RunContext(Protocol):
    """A worker's side of one run."""

    mirror: Mirror
    steps: Steps

    def sandbox(
        self, spec: SandboxSpec, tree: str = "", shared: bool = False
    ) -> AbstractContextManager[Sandbox]:
        """A sandbox of the spec's snapshot, its folder brought to `tree` if that is given.

        A `shared` one may have served the same tool before, and may again: the caller leaves it clean.
        """

    def run(self, sandbox: Sandbox, name: str, command: Command, tee: Sink | None = None) -> Exit:
        """Run a command as a logged step. `tee` gets all of the output, however much is stored."""

    def spend(self, sandbox: Sandbox) -> None:
        """Keep a shared sandbox from being used again. An exception or a limit in `run` does that too."""

    def save_asset(self, content: IO[bytes]) -> str:
        """Store bytes of any size for every worker, and return their digest."""

    def open_asset(self, digest: str) -> IO[bytes]: ...

    def steps_as(self, role: str) -> AbstractContextManager[None]:
        """The steps opened meanwhile have this `StepRole`."""

    def recall(self, key: str) -> dict[str, Any] | None:
        """What any run under the task's current validation gave to `remember`."""

    def remember(self, key: str, data: dict[str, Any]) -> None: ...


class TaskType(ABC):
    """Decides the start tree and prompt, what runs, and how that is validated and judged.

    Code outside a type's folder asks these traits and methods. It never compares a type's name, tests its
    class, or reads the keys of its `Content.data` and `Content.trees`.
    """

    name: str
    label: str
    summary: str  # One sentence for pages.
    cacheable = True  # Whether the same graded tree always deserves the same outcome.
    has_repository_recipe = False  # Whether the recipe pages show, try and mend how its tests are run.
    has_upstream_base = False  # Whether `upstream_base` gives a tree, which exported patches are against.
    one_test_covers_many_inputs = False  # If so, a verdict that rests on few tests is no concern.
    takes_pasted_solution = False  # Whether an upload that is no diff goes to `files_from_text`.
    prompt_is_for_pasting = True  # Whether pages offer to copy the prompt, for an assistant's chat.
    # The type whose task of the same key this one shows most of the answer to. Evaluators do that one first,
    # and lists show its title in place of this one's.
    gives_away = ""
    open_to_assistants = True  # Whether headless assistants and ORS clients get it, in a live sandbox.
    where_to_work = "The task's files are in the working folder."  # Follows the prompt in a live sandbox.
    # Whether the work is the whole live container. If so, `prepare` and `verify` are called on it, and the
    # patch only shows the work. Otherwise the working folder's patch is graded in a fresh sandbox.
    judged_in_place = False

    @cached_property
    def layout(self) -> Layout:
        """Its own columns and units on a leaderboard. A type may set this like any other trait."""
        from evaluations.scoring.layout import Layout  # Here, so that commands start without it.

        return Layout()

    @abstractmethod
    def build(self, record: TaskRecord, importing: Importing) -> Content:
        """Make the version's trees. Raises `InputError` for a record that cannot be a task."""

    def title(self, record: TaskRecord, content: Content) -> str:
        """A line for lists."""
        return next((line.strip("# \t") for line in content.prompt.splitlines() if line.strip("# \t")), "")

    def written_prompt(self, content: Content) -> str:
        """The part of the prompt that a person wrote, without what the type adds to it."""
        return content.prompt

    def with_prompt(self, content: Content, prompt: str) -> Content:
        """The same task with that part replaced."""
        return replace(content, prompt=prompt)

    def reconfigure(self, mirror: Mirror, content: Content, config: Config) -> Content:
        """The same task under an edited benchmark.toml."""
        return content

    def carry_over(
        self, mirror: Mirror, stored: Content, fresh: Content, then: Config, now: Config
    ) -> Content:
        """`fresh`, made under `now`, with what must stay of the content that was stored under `then`."""
        return fresh

    def may_fall_back(self, content: Content, findings: Findings) -> bool:
        """Whether to try `fallbacks`, where these findings quarantine a task or miss listed tests."""
        return False

    def fallbacks(self, mirror: Mirror, content: Content, config: Config) -> list[Content]:
        """The same task under other recipes, in the order in which to try them. None leads back to it."""
        return []

    def files_from_text(self, content: Content, text: Mapping[str, str]) -> Files:
        """The whole solution tree for an answer that came as text."""
        raise NotApplied(f"{self.label} tasks take a patch or a folder, not a pasted solution.")

    def repair(self, mirror: Mirror, content: Content, solution_tree: str) -> tuple[str, list[str]]:
        """The solution tree without what came along with the answer, and a sentence for each repair."""
        return solution_tree, []

    def is_protected(self, mirror: Mirror, content: Content) -> Callable[[str], bool]:
        """Tells the paths at which a submission's changes are dropped."""
        return lambda path: False

    def upstream_base(self, mirror: Mirror, content: Content) -> str:
        """A second tree that patches from other harnesses are written against, or ""."""
        return ""

    def flags(self, mirror: Mirror, content: Content, solution_tree: str) -> list[str]:
        """Sentences that put a submission before a reviewer."""
        return []

    def flags_if_resolved(self, mirror: Mirror, content: Content, solution_tree: str) -> list[str]:
        """Flags that need no run, but matter only for a pass. Nobody sees them before handing in."""
        return []

    def measure(self, mirror: Mirror, content: Content, solution_tree: str) -> dict[str, Any]:
        """Figures that need no run, kept with the judgement's metrics."""
        return {}

    def measure_in_sandbox(
        self, context: RunContext, content: Content, solution_tree: str, resolved: bool
    ) -> dict[str, Any]:
        """Figures that take a run of their own, once the verdict is in. They cannot change it."""
        return {}

    def judge_unrun(self, judgement: Judgement | None) -> Judgement | None:
        """The last word on an empty or unapplied patch. None has an empty one run all the same."""
        return judgement

    def graded_tree(self, mirror: Mirror, content: Content, solution_tree: str) -> str:
        """The tree that `execute` gets."""
        return solution_tree

    def whole_gold(self, content: Content) -> str:
        """The solution tree of the real fix, where `gold_tree` may lack a part of it. Otherwise ""."""
        return ""

    def cache_parts(self, content: Content, findings: Findings) -> list[Any]:
        """All that an outcome depends on besides the graded tree, the recipe and the snapshot."""
        return [self.name, content.tests_tree, content.gold_tree, content.trees, content.data, findings.data]

    @abstractmethod
    def sandbox_spec(self, mirror: Mirror, content: Content) -> SandboxSpec:
        """The sandbox that grades. Its snapshot is part of the result cache's key."""

    @abstractmethod
    def references(self, content: Content) -> list[Reference]: ...

    @abstractmethod
    def execute(self, bench: RunContext, content: Content, tree: str, findings: Findings | None) -> Outcome:
        """Run a graded tree. `findings` is None in a reference run."""

    def try_controls(self, bench: RunContext, content: Content, tree: str) -> Outcome:
        """A reference run with control tests, which must fail. It shows whether submissions can have them."""
        return self.execute(bench, content, tree, None)

    def names_of_controls(self, outcome: Outcome) -> list[str]:
        """What a run's log calls its control tests, which is different in every run."""
        return []

    @abstractmethod
    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        """Conclude from the references' outcomes, grouped by role."""

    @abstractmethod
    def judge(self, content: Content, findings: Findings, outcome: Outcome) -> Judgement: ...

    def look_further(
        self, bench: RunContext, content: Content, tree: str, findings: Findings, outcome: Outcome
    ) -> Outcome:
        """Work that only some outcomes call for, before `judge`. With none, return `outcome` itself."""
        return outcome

    def ran_out_of_wall_time(self, outcome: Outcome) -> bool:
        """Whether the run was stopped by a limit that a busy host could have made it pass."""
        return outcome.limit == "time"

    # What people are shown.

    def broken_elsewhere(self, outcome: Outcome) -> dict[str, list[str]]:
        """Tests beyond the required ones that the patch breaks, each with its status and failure text."""
        return {}

    def base_commit(self, content: Content) -> str:
        """The commit that the task was cut from, or ""."""
        return ""

    def file_to_edit(self, content: Content) -> str:
        """The one file that an evaluator's editor opens for the assistant to change, or ""."""
        return ""

    def gaps(self, content: Content) -> list[dict[str, Any]]:
        """Additions that an evaluator begins by hand, each with its `path`, `line` and `snippets`."""
        return []

    def assets_tree(self, content: Content) -> str:
        """Data files that the assistant may read beside the start tree, or ""."""
        return ""

    def count_regressions(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> int | None:
        """How many tests broke between two tasks of a chain, by their metrics. None if those cannot tell."""
        return None

    # Work in a live sandbox.

    def live_spec(
        self, mirror: Mirror, content: Content, start_tree: str, limits: Mapping[str, Any]
    ) -> SandboxSpec:
        """The sandbox that an assistant works in. `limits` are keys of the recipe that it asks to have."""
        from evaluations.trees.mirror import EMPTY_TREE

        return SandboxSpec(replace(content.recipe, **limits), EMPTY_TREE, live=True)

    def work_user(self, content: Content) -> str:
        """Who the assistant's commands run as, or "" for the sandbox's usual user."""
        return ""

    def work_seconds(self, content: Content) -> float:
        """How long a headless assistant may work, where its launch does not say."""
        return DEFAULT_WORK_SECONDS

    def prepare(self, sandbox: Sandbox) -> None:
        """For a type that is judged in place: make the sandbox ready for the work."""
        return None

    def verify(self, bench: RunContext, sandbox: Sandbox, content: Content) -> Outcome:
        """For a type that is judged in place: test the sandbox once the work has ended."""
        raise NotImplementedError(f"{self.label} tasks are not judged in place.")

    # Exports.

    def export_record(self, mirror: Mirror, content: Content) -> TaskRecord:
        """The record from which `build` makes this content again."""
        raise InputError(f"{self.label} tasks cannot be exported.")

    def listed_tests(self, content: Content) -> tuple[list[str], list[str]]:
        """The dataset's own ids of the tests that a fix makes pass, and of those that it keeps passing."""
        return [], []

    def aliases_of_tests(self, outcome: Outcome) -> dict[str, list[str]]:
        """Other ids that the outcome's tests go by."""
        return {}
