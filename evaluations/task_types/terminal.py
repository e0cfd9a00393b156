"""Terminal tasks: any work in a container, after which `tests/test.sh` writes a reward."""

from __future__ import annotations

import json
import math
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict

from evaluations.errors import LimitError, PlatformError
from evaluations.limits import MB
from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord
from evaluations.run_kinds import ReferenceRole
from evaluations.sandbox import Command, Sandbox, SandboxSpec
from evaluations.task_types.base import (
    DEFAULT_WORK_SECONDS,
    Content,
    Importing,
    Reference,
    RunContext,
    TaskType,
)
from evaluations.task_types.placing import place_tree, run_as_root
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, TestStatus, Verdict

if TYPE_CHECKING:
    from evaluations.recipes.config import Config
    from evaluations.trees.mirror import Mirror

TERMINAL_NAME = "terminal"
REWARDS = "/logs/verifier"


class TerminalMetrics(TypedDict):
    rewards: dict[str, float]


class TerminalTasks(TaskType):
    """The start tree holds only what lies on top of the image, whose own files are never read."""

    name = TERMINAL_NAME
    label = "Terminal"
    summary = "The assistant does any work in a container, and the task's own script then scores it."
    cacheable = False
    where_to_work = ""  # The instruction stands alone, as it does under Harbor.
    judged_in_place = True

    def build(self, record: TaskRecord, importing: Importing) -> Content:
        from evaluations.trees.mirror import EMPTY_TREE

        tree = {name: importing.mirror.make_tree(files) for name, files in record.files.items()}
        content = Content(
            start_tree=tree["given"],
            prompt=record.prompt,
            recipe=Recipe(**record.recipe | {"folder": record.recipe.get("folder", "")}),
            gold_tree=tree["gold"] if "solve.sh" in record.files["gold"] else "",
            tests_tree=tree["tests"],
            data=record.data,
            trees={"context": tree["context"]} if tree["context"] != EMPTY_TREE else {},
        )
        return self.reconfigure(importing.mirror, content, importing.config)

    def reconfigure(self, mirror: Mirror, content: Content, config: Config) -> Content:
        network = content.data["wants_network"] and config.terminal_network
        return replace(content, data=content.data | {"network": network})

    def sandbox_spec(self, mirror: Mirror, content: Content) -> SandboxSpec:
        from evaluations.trees.mirror import EMPTY_TREE

        return SandboxSpec(
            content.recipe,
            EMPTY_TREE,
            network=content.data["network"],
            live=True,
            context=content.trees.get("context", ""),
            administer=True,
        )

    def live_spec(
        self, mirror: Mirror, content: Content, start_tree: str, limits: Mapping[str, Any]
    ) -> SandboxSpec:
        # The verdict is reached here, so the limits are those that the task was validated with.
        return self.sandbox_spec(mirror, content)

    def work_user(self, content: Content) -> str:
        return content.data["work_user"]

    def work_seconds(self, content: Content) -> float:
        return content.data["work_seconds"] or DEFAULT_WORK_SECONDS

    def references(self, content: Content) -> list[Reference]:
        baseline = Reference(ReferenceRole.BASELINE, content.start_tree)
        return (
            [baseline, Reference(ReferenceRole.GOLD, content.gold_tree)] if content.gold_tree else [baseline]
        )

    def execute(self, bench: RunContext, content: Content, tree: str, findings: Findings | None) -> Outcome:
        is_gold = findings is None and tree == content.gold_tree
        spec = self.sandbox_spec(bench.mirror, content)
        with bench.sandbox(spec, content.start_tree if is_gold else tree) as sandbox:
            self.prepare(sandbox)
            if is_gold:
                place_tree(bench.mirror, sandbox, tree, "/solution")
                command = Command(
                    "/solution/solve.sh",
                    self.work_seconds(content),
                    env={"DEBIAN_FRONTEND": "noninteractive"} | content.data["gold_env"],
                    user=self.work_user(content),
                )
                if limit := bench.run(sandbox, "Reference solution", command).limit:
                    return Outcome(limit=limit)
            return self.verify(bench, sandbox, content)

    def prepare(self, sandbox: Sandbox) -> None:
        """Make the folders that Harbor tasks expect."""
        if not run_as_root(sandbox, f"mkdir -p -m 777 /logs/agent /logs/artifacts {REWARDS}"):
            raise PlatformError("The folder /logs could not be made in the task's container.")

    def verify(self, bench: RunContext, sandbox: Sandbox, content: Content) -> Outcome:
        """Bring in the hidden tests and read their reward. The work must have ended."""
        # Whatever the work left at these paths could pass for a test or a reward.
        if not run_as_root(sandbox, f"rm -rf /tests {REWARDS} && mkdir -p -m 777 {REWARDS}"):
            return Outcome(problems=["The work left the container unable to take the tests."])
        place_tree(bench.mirror, sandbox, content.tests_tree, "/tests")
        data = content.data
        command = Command(
            "/tests/test.sh", content.recipe.timeout_seconds, env=data["test_env"], user=data["test_user"]
        )
        ended = bench.run(sandbox, "Tests", command)
        outcome = Outcome(limit=ended.limit, seconds=ended.seconds, source="reward file")
        if ended.limit:
            return outcome
        try:
            found = sandbox.get([f"{REWARDS}/reward.json", f"{REWARDS}/reward.txt"], MB)
            rewards = read_rewards({posixpath.basename(path): file.read() for path, file in found})
        except (ValueError, LimitError) as error:
            outcome.problems.append(str(error))
            return outcome
        outcome.data["rewards"] = rewards
        for name, value in _deciding(rewards).items():
            outcome.tests[name] = TestStatus.PASSED if value >= 1 else TestStatus.FAILED
        return outcome

    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        golds, baselines = outcomes.get(ReferenceRole.GOLD, []), outcomes[ReferenceRole.BASELINE]
        offline = content.data["wants_network"] and not content.data["network"]
        hint = (
            " The task declares a network and ran without one: set terminal_network = true in benchmark.toml"
            " to allow one."
            if offline
            else ""
        )
        for gold in golds:
            if not _full_reward(gold):
                return Findings(quarantine=f"With the reference solution: {_shortfall(gold)}{hint}")
        if any(map(_full_reward, baselines)):
            return Findings(quarantine="The tests give the full reward when nothing has been done.")
        required = sorted({name for outcome in golds or baselines for name in outcome.tests})
        if not required:
            return Findings(quarantine=f"There is no solution/solve.sh. {_shortfall(baselines[0])}{hint}")
        if required != ["reward"] and any(_above_one(gold) for gold in golds):
            return Findings(quarantine='Some rewards are above 1, and none is named "reward" to decide by.')
        return Findings(
            required=required,
            fail_to_pass=[n for n in required if all(b.tests.get(n) != TestStatus.PASSED for b in baselines)],
            no_gold=not golds,
            warnings=[hint.strip()] if hint and not golds else [],
        )

    def judge(self, content: Content, findings: Findings, outcome: Outcome) -> Judgement:
        rewards = outcome.data.get("rewards", {})
        metrics = dict(TerminalMetrics(rewards=rewards))
        if outcome.limit:
            verdict = {"time": Verdict.TIMED_OUT, "memory": Verdict.OUT_OF_MEMORY}.get(outcome.limit)
            return Judgement(verdict or Verdict.UNRESOLVED, _shortfall(outcome), Cause.PAST_LIMIT)
        if not rewards:
            return Judgement(Verdict.UNRESOLVED, _shortfall(outcome), Cause.NO_RESULTS)
        if _full_reward(outcome) and set(findings.required) <= outcome.tests.keys():
            return Judgement(Verdict.RESOLVED, f"The tests gave {_spelled(rewards)}.", metrics=metrics)
        return Judgement(Verdict.UNRESOLVED, _shortfall(outcome), Cause.MISSED_TARGETS, metrics)


def read_rewards(files: Mapping[str, bytes]) -> dict[str, float]:
    """Read reward.json, else reward.txt. Raises `ValueError` unless that gives finite numbers."""
    name = next((name for name in ("reward.json", "reward.txt") if name in files), None)
    if name is None:
        raise ValueError("The tests wrote no reward file.")
    try:
        rewards: Any = json.loads(files[name]) if name.endswith(".json") else {"reward": float(files[name])}
        if rewards and all(math.isfinite(value) for value in rewards.values()):
            return {key: float(value) for key, value in rewards.items()}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        pass
    raise ValueError(f"The tests wrote a {name} that holds no usable reward.")


def _deciding(rewards: dict[str, float]) -> dict[str, float]:
    return {"reward": rewards["reward"]} if "reward" in rewards else rewards


def _full_reward(outcome: Outcome) -> bool:
    return set(outcome.tests.values()) == {TestStatus.PASSED}


def _above_one(outcome: Outcome) -> bool:
    return max(outcome.data["rewards"].values()) > 1


def _spelled(rewards: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in _deciding(rewards).items())


def _shortfall(outcome: Outcome) -> str:
    if outcome.limit:
        return f"The run reached its {outcome.limit} limit."
    if outcome.problems:
        return outcome.problems[0]
    return f"The tests gave {_spelled(outcome.data['rewards'])}, short of the full reward."


TERMINAL = TerminalTasks()
