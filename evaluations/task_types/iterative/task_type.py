"""Iterative tasks: a program grown over a chain of checkpoints, each on top of the tool's own last tree."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evaluations import judging
from evaluations.recipes.recipe import Recipe
from evaluations.records import TaskRecord
from evaluations.run_kinds import ReferenceRole
from evaluations.sandbox import SandboxSpec
from evaluations.task_types.base import Content, Importing, Reference, RunContext, TaskType
from evaluations.task_types.iterative import ITERATIVE_NAME
from evaluations.task_types.iterative.code_health import measure_health
from evaluations.task_types.iterative.languages import LANGUAGES, Language
from evaluations.task_types.iterative.runs import TESTS_FOLDER, CheckpointRun, grading_spec
from evaluations.task_types.iterative.scores import (
    LAYOUT,
    SCRIPT_TEST,
    CheckpointMetrics,
    CodeMetrics,
    checkpoint_metrics,
    count_regressions,
)
from evaluations.task_types.own_recipes import own_recipe
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, Verdict
from evaluations.wording import count

if TYPE_CHECKING:
    from evaluations.recipes.config import Config
    from evaluations.trees.mirror import Mirror

SUGGESTED_IMAGE = "python:3.12"  # The tests are Python in every language.


def _how_it_runs(language: Language, entry: str) -> str:
    """Many specifications never name the source file, and a tool cannot guess it."""
    build = language.build_command(entry)
    packages = {
        "python": "List the packages that it needs in `requirements.txt`.",
        "js": "List the packages that it needs under `dependencies` in `package.json`.",
    }
    lines = [
        f"Write it in {language.label}, with `{language.source(entry)}` as its entry file, "
        "from the top of the workspace.",
        *([f"It is built with `{build}`."] if build else []),
        f"It is started as `{language.shown_command(entry)}`, from any folder and with no network.",
        packages.get(language.name, "It can use the standard library only."),
    ]
    return "\n\n## How the program is run\n\n" + "".join(f"- {line}\n" for line in lines)


def _installs(data: Mapping[str, Any], folder: str) -> list[str]:
    """A missing compiler must stop the task here, or it would count against every tool."""
    language = LANGUAGES[data["language"]]
    steps = []
    if language.debian_packages:
        # Only a container has the tree at `folder`, so the local sandbox never installs on its host.
        steps.append(
            f'{language.program} --version || ([ "$PWD" = {shlex.quote(folder)} ] && apt-get update'
            f" && apt-get install -y --no-install-recommends {language.debian_packages})"
        )
    if data["test_packages"]:
        steps.append(shlex.join(["python3", "-m", "pip", "install", "--", *data["test_packages"]]))
    return steps


def _tally(metrics: CheckpointMetrics) -> str:
    failing = [
        f"{total - good} {group}" for group, (good, total) in metrics["groups"].items() if good < total
    ]
    return (
        f"{metrics['passed']:,} of {count(metrics['total'], 'test')} passed. Failing: {', '.join(failing)}."
    )


class IterativeType(TaskType):
    name = ITERATIVE_NAME
    label = "Iterative"
    summary = "The assistant grows one program in steps, called checkpoints, each on top of its own code."
    layout = LAYOUT
    where_to_work = "Write the program in the working folder, building on whatever is already there."

    def build(self, record: TaskRecord, importing: Importing) -> Content:
        trees = {name: importing.mirror.make_tree(files) for name, files in record.files.items() if files}
        data = record.data | {"key": record.key, "language": record.language, "recipe": record.recipe}
        entry = data.get("entry")
        return Content(
            start_tree=EMPTY_TREE,
            prompt=record.prompt + (_how_it_runs(LANGUAGES[record.language], entry) if entry else ""),
            recipe=self._recipe(importing.config, data),
            gold_tree=trees.pop("gold", ""),
            tests_tree=trees.pop("tests"),
            trees=trees,
            data=data,
        )

    def reconfigure(self, mirror: Mirror, content: Content, config: Config) -> Content:
        return replace(content, recipe=self._recipe(config, content.data))

    def _recipe(self, config: Config, data: dict[str, Any]) -> Recipe:
        recipe = own_recipe(config, self.name, data["key"], data["recipe"], SUGGESTED_IMAGE)
        return replace(recipe, install=[*recipe.install, *_installs(data, recipe.folder)])

    def is_protected(self, mirror: Mirror, content: Content) -> Callable[[str], bool]:
        return lambda path: path.partition("/")[0] == TESTS_FOLDER

    def measure(self, mirror: Mirror, content: Content, solution_tree: str) -> dict[str, Any]:
        endings = LANGUAGES[content.data["language"]].endings
        sources = [
            mirror.read(entry.oid)
            for path, entry in mirror.entries(solution_tree).items()
            if path.endswith(endings) and not {"node_modules", "site-packages"} & set(path.split("/"))
        ]
        lines = sum(bool(line.strip()) for source in sources for line in source.splitlines())
        return dict(CodeMetrics(code_lines=lines, code_files=len(sources)))

    def measure_in_sandbox(
        self, context: RunContext, content: Content, solution_tree: str, resolved: bool
    ) -> dict[str, Any]:
        return dict(measure_health(context, content, solution_tree))

    def assets_tree(self, content: Content) -> str:
        return content.trees.get("assets", "")

    def count_regressions(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> int | None:
        return count_regressions(before, after)

    def judge_unrun(self, judgement: Judgement | None) -> Judgement | None:
        # Code left as it was at the last checkpoint is still an answer to this one.
        return None if judgement and judgement.verdict == Verdict.EMPTY else judgement

    def sandbox_spec(self, mirror: Mirror, content: Content) -> SandboxSpec:
        return grading_spec(content)

    def references(self, content: Content) -> list[Reference]:
        golds = [Reference(ReferenceRole.GOLD, content.gold_tree)] * 2 if content.gold_tree else []
        return [Reference(ReferenceRole.BASELINE, content.start_tree), *golds]

    def execute(self, bench: RunContext, content: Content, tree: str, findings: Findings | None) -> Outcome:
        return CheckpointRun(bench, content, tree).execute()

    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        [baseline], golds = outcomes[ReferenceRole.BASELINE], outcomes.get(ReferenceRole.GOLD, [])
        if baseline.limit and not golds:
            limit = judging.limit_phrase(content.recipe, baseline.limit)
            return Findings(quarantine=f"With no solution at all, the run {limit}.")
        if not baseline.limit and (baseline.problems or not baseline.tests):
            problem = next(iter(baseline.problems), "the baseline run's log says why")
            return Findings(quarantine=f"The hidden tests cannot be listed: {problem}.")
        if baseline.tests.get(SCRIPT_TEST) == "passed" and not golds:
            return Findings(quarantine="The test script exits with 0 when there is no solution at all.")
        findings = judging.validate(content.recipe, [baseline], golds)
        listing = golds[0] if golds else baseline
        findings.data |= {"tests": sorted(listing.tests), "markers": listing.data.get("markers", {})}
        failing = {
            test for gold in golds for test, status in gold.tests.items() if status in judging.FAILURES
        }
        if failing := failing - {SCRIPT_TEST, *findings.flaky}:
            findings.warnings.append(
                f"The reference solution fails {count(len(failing), 'test')}, which no tool has to pass."
            )
        if content.data.get("specification_differs"):
            findings.warnings.append(
                "The row's instruction differs from the specification in the problems checkout, "
                "so the tests may be for another version of the problem."
            )
        return findings

    def judge(self, content: Content, findings: Findings, outcome: Outcome) -> Judgement:
        metrics = checkpoint_metrics(content.data, findings, outcome)
        strict = judging.judge(content.recipe, findings, outcome)
        verdict, reason, cause = strict.verdict, strict.reason, strict.cause
        if outcome.data.get("empty") and not outcome.limit:
            verdict, reason, cause = Verdict.EMPTY, "The solution has no files.", None
        elif missing := outcome.data.get("missing"):
            verdict, reason, cause = Verdict.UNRESOLVED, f"The solution has no {missing}.", Cause.BROKE_BUILD
        elif verdict == Verdict.RESOLVED:
            skipped = f", and {metrics['skipped']:,} skipped" if metrics["skipped"] else ""
            reason = f"{metrics['passed']:,} of {count(metrics['total'], 'test')} passed{skipped}."
        elif cause in (Cause.MISSED_TARGETS, Cause.BROKE_TESTS) and metrics["passed"] < metrics["total"]:
            reason, cause = (
                _tally(metrics),
                Cause.BROKE_TESTS if metrics["isolated"] else Cause.MISSED_TARGETS,
            )
        elif cause in (Cause.MISSED_TARGETS, Cause.BROKE_TESTS):
            reason, cause = "The tests are reported as passing, but their script failed.", Cause.CONTRADICTION
        if cause == Cause.CONTRADICTION:
            metrics["isolated"] = metrics["core"] = False
        return Judgement(verdict, reason, cause, dict(metrics))


ITERATIVE = IterativeType()
