"""What the task types that fix a real repository have in common."""

from __future__ import annotations

import datetime
import posixpath
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evaluations import judging, quarantines
from evaluations.errors import InputError, NotApplied
from evaluations.patches.applying import apply_patch
from evaluations.patches.protection import is_runner_config, mixes_runner_config
from evaluations.recipes import keeping
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.manifests import is_manifest
from evaluations.recipes.prepared import is_prepared, switches_user
from evaluations.recipes.recipe import REGRESSION_SECONDS, Recipe
from evaluations.records import TaskRecord
from evaluations.run_kinds import ReferenceRole
from evaluations.sandbox import Sandbox, SandboxSpec
from evaluations.task_types.base import Content, Importing, Reference, RunContext, TaskType
from evaluations.task_types.repository.checks import run_checks
from evaluations.task_types.repository.ownership import Ownership, changed_paths
from evaluations.trees.files import File
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Findings, Judgement, Outcome, QuarantineCause, Verdict
from evaluations.wording import some

if TYPE_CHECKING:
    from evaluations.recipes.config import Config
    from evaluations.trees.mirror import Mirror

REPEATS = 2
FAILURES_ONLY = (
    "The console names only the tests that fail. "
    "Have the recipe write a report file: put {report} in `test`, or set `reports`."
)

# `python -m pytest` would run a new module of that name in place of the runner.
RUNNER_MODULES = ("pytest", "_pytest", "pluggy", "unittest")

# The record's fields that are kept in a version's data, for detecting its recipe again and for export.
KEPT_FIELDS = ("key", "repo", "task_num", "commit", "repo_version", "fail_to_pass", "pass_to_pass", "recipe")
PATCH_FIELDS = ("gold_patch", "test_patch", "part_patch")
# The key of what detection takes from the repository's history: the `date` to install as of, and a `tag`.
HISTORY = "history"

# No other way to install or to run the tests would mend these.
BEYOND_FALLBACKS = (QuarantineCause.PAST_LIMIT, QuarantineCause.FLAKY, QuarantineCause.NO_TEST_COMMAND)


class RepositoryType(TaskType):
    has_repository_recipe = True
    where_to_work = "The repository is in the working folder."
    asks_for_whole_fix = False  # Otherwise the start tree has all of the fix but one part.

    @abstractmethod
    def pose(self, mirror: Mirror, record: TaskRecord, content: Content) -> Content:
        """Give `content`, which so far starts at the base commit, this type's start tree and prompt."""

    def build(self, record: TaskRecord, importing: Importing) -> Content:
        mirror = importing.mirror
        base = (
            mirror.make_tree(record.files["base"]) if "base" in record.files else importing.base_tree(record)
        )
        gold = _apply(mirror, base, record.gold_patch, "gold patch")
        try:
            tests = _apply(mirror, gold, record.test_patch, "test patch")
        except InputError:
            tests = mirror.edit(
                gold, mirror.changes(base, _apply(mirror, base, record.test_patch, "test patch"))
            )
        content = Content(
            start_tree=base,
            prompt=record.prompt,
            recipe=Recipe(regression_seconds=REGRESSION_SECONDS),
            gold_tree=gold if gold != base else "",
            tests_tree=tests,
            base_tree=base,
            data={name: getattr(record, name) for name in KEPT_FIELDS}
            | {"date": record.date.isoformat() if record.date else None}
            | _history(record, importing)
            | record.data,
            trees={
                "snapshot": _snapshot_tree(mirror, base, tests),
                "patches": mirror.make_tree({name: File(getattr(record, name)) for name in PATCH_FIELDS}),
            },
        )
        return self.pose(mirror, record, self.reconfigure(mirror, content, importing.config))

    def record_of(self, mirror: Mirror, content: Content) -> TaskRecord:
        """The record that a version was built from, as far as it was kept."""
        fields: dict[str, Any] = {name: content.data[name] for name in KEPT_FIELDS}
        fields |= {name: mirror.read_file(content.trees["patches"], name) for name in PATCH_FIELDS}
        date = datetime.date.fromisoformat(content.data["date"]) if content.data["date"] else None
        return TaskRecord(
            origin=fields["key"], task_type=self.name, prompt=content.prompt, date=date, **fields
        )

    def export_record(self, mirror: Mirror, content: Content) -> TaskRecord:
        record = self.record_of(mirror, content)
        entries = {} if record.commit else mirror.entries(content.base_tree)
        base = {path: File(mirror.read(entry.oid), entry.mode) for path, entry in entries.items()}
        return replace(
            record,
            files={"base": base} if base else {},
            data={name: value for name, value in content.data.items() if name == "swebench"},
        )

    def base_commit(self, content: Content) -> str:
        return content.data["commit"]

    def listed_tests(self, content: Content) -> tuple[list[str], list[str]]:
        return content.data["fail_to_pass"] or [], content.data["pass_to_pass"] or []

    def aliases_of_tests(self, outcome: Outcome) -> dict[str, list[str]]:
        return outcome.data.get("aliases", {})

    def reconfigure(self, mirror: Mirror, content: Content, config: Config) -> Content:
        return self._under(mirror, content, config, Fallback.NONE)

    def carry_over(
        self, mirror: Mirror, stored: Content, fresh: Content, then: Config, now: Config
    ) -> Content:
        if stored.recipe.regression_seconds is None:
            asked = self.reconfigure(
                mirror, replace(fresh, recipe=stored.recipe), now
            ).recipe.regression_seconds
            fresh = replace(fresh, recipe=replace(fresh.recipe, regression_seconds=asked))
        if (stored.tests_tree, stored.data["date"]) != (fresh.tests_tree, fresh.data["date"]):
            return fresh
        # Tags come and go, and earlier releases noted no history.
        data = {key: value for key, value in fresh.data.items() if key != HISTORY}
        kept = replace(fresh, data=data | {key: stored.data[key] for key in stored.data.keys() & {HISTORY}})
        if stored.recipe == fresh.recipe:
            return kept
        try:
            before = self.reconfigure(mirror, stored, then).recipe
        except InputError:  # A Dockerfile that the old text named has gone.
            return fresh
        after = self.reconfigure(mirror, kept, now).recipe
        if not keeping.same_set_up(before, after):
            return fresh
        return replace(kept, recipe=keeping.with_set_up_of(stored.recipe, after))

    def may_fall_back(self, content: Content, findings: Findings) -> bool:
        # Without gold, nothing tells a set-up that works from one that fails every test.
        is_detected = bool({"install", "test"} & set(content.recipe.detected))
        return is_detected and bool(content.gold_tree) and findings.quarantine_cause not in BEYOND_FALLBACKS

    def fallbacks(self, mirror: Mirror, content: Content, config: Config) -> list[Content]:
        # With no fallback yet, the first is today's detection, which a task stored long ago may differ from.
        ladder, reached = list(Fallback), content.recipe.fallback
        left = ladder[ladder.index(Fallback(reached)) + 1 :] if reached else ladder
        return [self._under(mirror, content, config, fallback) for fallback in left]

    def _under(self, mirror: Mirror, content: Content, config: Config, fallback: str) -> Content:
        from evaluations.recipes.resolving import resolve_recipe

        history = content.data.get(HISTORY, {})
        recipe = resolve_recipe(
            config,
            self.record_of(mirror, content),
            mirror.entries(content.tests_tree).keys(),
            lambda path: mirror.read_file(content.tests_tree, path),
            sorted(hidden_paths(mirror, content)),
            date=datetime.date.fromisoformat(history["date"]) if history else None,
            tag=history.get("tag", ""),
            fallback=fallback,
        )
        # A task that was stored before there was a wider suite goes without one until someone asks for it.
        if recipe.regression_seconds is None and content.recipe.regression_seconds is not None:
            recipe = replace(recipe, regression_seconds=REGRESSION_SECONDS)
        return replace(content, recipe=replace(recipe, fallback=str(fallback)))

    def is_protected(self, mirror: Mirror, content: Content) -> Callable[[str], bool]:
        is_the_tasks = self._ownership(mirror, content).is_the_tasks
        folders = {posixpath.normpath(suite.workdir) for suite in content.recipe.suites}
        modules = [posixpath.normpath(f"{folder}/{name}") for folder in folders for name in RUNNER_MODULES]
        shadows = tuple(
            module + ending
            for module in modules
            if not mirror.lookup(content.tests_tree, module)
            and not mirror.entry(content.tests_tree, f"{module}.py")
            for ending in (".py", "/__init__.py")
        )
        return lambda path: (
            path in shadows or is_runner_config(path, content.recipe.protect) or is_the_tasks(path)
        )

    def _ownership(self, mirror: Mirror, content: Content) -> Ownership:
        return Ownership(mirror, content, self.asks_for_whole_fix)

    def upstream_base(self, mirror: Mirror, content: Content) -> str:
        return content.trees.get("upstream_base", "")

    def flags(self, mirror: Mirror, content: Content, solution_tree: str) -> list[str]:
        changed = sorted(mirror.changes(content.start_tree, solution_tree))
        ownership = self._ownership(mirror, content)
        graded = ownership.test_files - ownership.source_among_hidden
        concerns = {
            "can also hold test-runner settings": [path for path in changed if mixes_runner_config(path)],
            "holds tests that grade it": [path for path in changed if path in graded],
        }
        return [f"Changes a file that {what}: {some(paths)}." for what, paths in concerns.items() if paths]

    def flags_if_resolved(self, mirror: Mirror, content: Content, solution_tree: str) -> list[str]:
        from evaluations.task_types.repository import copied_literals

        ownership = self._ownership(mirror, content)
        copied = copied_literals.copies_hidden_tests(ownership, solution_tree)
        return ownership.doubts(solution_tree) + [copied_literals.FLAG] * copied

    def graded_tree(self, mirror: Mirror, content: Content, solution_tree: str) -> str:
        protected = self.is_protected(mirror, content)
        to_gold = mirror.changes(solution_tree, content.tests_tree)
        restored = {path: entry for path, entry in to_gold.items() if protected(path)}
        return mirror.edit(solution_tree, self._ownership(mirror, content).edits(solution_tree) | restored)

    def whole_gold(self, content: Content) -> str:
        # A dataset's test patch may hold source that is part of the fix.
        return content.tests_tree if content.gold_tree else ""

    def measure_in_sandbox(
        self, context: RunContext, content: Content, solution_tree: str, resolved: bool
    ) -> dict[str, Any]:
        spec = self.sandbox_spec(context.mirror, content)
        passed = run_checks(context, content, spec, solution_tree) if resolved else {}
        return {"checks": passed} if passed else {}

    def cache_parts(self, content: Content, findings: Findings) -> list[Any]:
        from evaluations.task_types.repository import hidden_run

        # The checks beyond the hidden tests compare with gold and the base commit.
        beyond = [content.tests_tree, content.base_tree, content.data["fail_to_pass"]]
        return [*hidden_run.cache_parts(findings), *beyond]

    def sandbox_spec(self, mirror: Mirror, content: Content) -> SandboxSpec:
        spec = SandboxSpec(
            content.recipe, content.trees["snapshot"], switch_users=switches_user(content.recipe)
        )
        if is_prepared(content.recipe):
            return replace(spec, prepared_tree=content.base_tree, prepared_commit=content.data["commit"])
        return spec

    def live_spec(
        self, mirror: Mirror, content: Content, start_tree: str, limits: Mapping[str, Any]
    ) -> SandboxSpec:
        # The grading snapshot may have been installed from gold's manifests, so it is never used here.
        installed_from = start_tree if content.data["repo"] else EMPTY_TREE
        return SandboxSpec(replace(content.recipe, **limits), installed_from, live=True)

    def references(self, content: Content) -> list[Reference]:
        if self.unfit(content):
            return []
        golds = [Reference(ReferenceRole.GOLD, self.whole_gold(content))] if content.gold_tree else []
        references = [*golds, Reference(ReferenceRole.BASELINE, content.start_tree)] * REPEATS
        return [replace(references[0], controls=bool(golds)), *references[1:]]

    def unfit(self, content: Content) -> str:
        """Why the task cannot open, where that is plain without running anything."""
        if not content.recipe.suites:
            return "No test command was given or detected: set `test` for this repository in benchmark.toml."
        return ""

    def execute(self, bench: RunContext, content: Content, tree: str, findings: Findings | None) -> Outcome:
        from evaluations.task_types.repository import hidden_run

        spec, hidden = self.sandbox_spec(bench.mirror, content), hidden_paths(bench.mirror, content)
        if findings:
            return self._run_as_declared(bench, content, spec, tree, findings)
        with bench.sandbox(spec, tree) as sandbox:
            outcome = hidden_run.run(bench, sandbox, content.recipe, tree, hidden, None)
        return _with_new_tests(bench.mirror, content, outcome)

    def _run_as_declared(
        self, bench: RunContext, content: Content, spec: SandboxSpec, tree: str, findings: Findings
    ) -> Outcome:
        from evaluations.task_types.repository import hidden_run
        from evaluations.task_types.repository.installs.concerns import run_as_declared

        hidden = hidden_paths(bench.mirror, content)

        def run(sandbox: Sandbox) -> Outcome:
            return hidden_run.run(bench, sandbox, content.recipe, tree, hidden, findings)

        return run_as_declared(bench, content, spec, tree, hidden, run)

    def look_further(
        self, bench: RunContext, content: Content, tree: str, findings: Findings, outcome: Outcome
    ) -> Outcome:
        from evaluations.task_types.repository import beyond_hidden

        def passes(found: Outcome) -> bool:
            return self.judge(content, findings, found).verdict == Verdict.RESOLVED

        def passes_on(installed_from: str) -> bool:
            other = replace(spec, tree=installed_from)
            return passes(self._run_as_declared(bench, content, other, tree, findings))

        if not passes(outcome):
            return outcome
        spec = self.sandbox_spec(bench.mirror, content)
        return beyond_hidden.check(bench, content, spec, tree, outcome, passes_on)

    def broken_elsewhere(self, outcome: Outcome) -> dict[str, list[str]]:
        from evaluations.task_types.repository.regressions.coverage import Wider

        return (Wider.of(outcome) or Wider()).broken

    def try_controls(self, bench: RunContext, content: Content, tree: str) -> Outcome:
        from evaluations.task_types.repository import hidden_run

        spec, hidden = self.sandbox_spec(bench.mirror, content), hidden_paths(bench.mirror, content)
        outcome = hidden_run.try_controls(
            bench, lambda: bench.sandbox(spec, tree), content.recipe, tree, hidden
        )
        return _with_new_tests(bench.mirror, content, outcome)

    def names_of_controls(self, outcome: Outcome) -> list[str]:
        from evaluations.task_types.repository.control_tests import names_in

        return names_in(outcome)

    def validate(self, content: Content, outcomes: Mapping[str, Sequence[Outcome]]) -> Findings:
        from evaluations.task_types.repository import hidden_run

        if reason := self.unfit(content):
            return quarantines.quarantined(QuarantineCause.NO_TEST_COMMAND, reason)
        golds = outcomes.get(ReferenceRole.GOLD, [])
        if any(gold.data.get("failures_only") for gold in golds):
            return Findings(quarantine=FAILURES_ONLY, cause=QuarantineCause.NO_RESULTS)
        aliases = self.aliases_of_tests(golds[0]) if golds else {}
        listed = None
        if content.data["fail_to_pass"] or content.data["pass_to_pass"]:
            listed = judging.Listed(
                content.data["fail_to_pass"],
                content.data["pass_to_pass"],
                lambda theirs, ours: _match_ids(content.recipe, theirs, ours, aliases),
            )
        findings = hidden_run.validate(content.recipe, outcomes[ReferenceRole.BASELINE], golds, listed)
        if golds and findings.quarantine_cause != QuarantineCause.GOLD_FAILS:
            findings.warnings += quarantines.gold_failure_warnings(golds[0])
        return findings

    def judge(self, content: Content, findings: Findings, outcome: Outcome) -> Judgement:
        from evaluations.task_types.repository import beyond_hidden, hidden_run

        judgement = hidden_run.judge(content.recipe, findings, outcome)
        return beyond_hidden.judge(judgement, content, findings, outcome)


def hidden_paths(mirror: Mirror, content: Content) -> frozenset[str]:
    """The test patch's paths: added, changed, deleted, and both sides of a rename."""
    return changed_paths(mirror, content.gold_tree or content.base_tree, content.tests_tree)


def _history(record: TaskRecord, importing: Importing) -> dict[str, Any]:
    if "base" in record.files or not (facts := importing.commit_facts(record)):
        return {}
    # A dataset dates a pull request by its opening, and the commit under it can be much later.
    day = max(facts[0], record.date or facts[0])
    return {HISTORY: {"date": day.isoformat(), "tag": facts[1]}}


def _with_new_tests(mirror: Mirror, content: Content, outcome: Outcome) -> Outcome:
    test_patch = mirror.read_file(content.trees["patches"], "test_patch")
    outcome.data[quarantines.NEW_TESTS] = quarantines.tests_named_in(test_patch, outcome.tests)
    return outcome


def _apply(mirror: Mirror, tree: str, patch: bytes, what: str) -> str:
    try:
        return apply_patch(mirror, tree, patch).tree
    except NotApplied as error:
        raise InputError(f"The {what} does not apply. {error}") from error


def _snapshot_tree(mirror: Mirror, base: str, tests: str) -> str:
    """The base commit, with gold's manifests where they differ, and the new files that those name."""
    changes = mirror.changes(base, tests)
    needed = {path: entry for path, entry in changes.items() if is_manifest(path)}
    text = b"".join(mirror.read(entry.oid) for entry in needed.values() if entry).decode(errors="replace")
    for path, entry in changes.items():
        if posixpath.basename(path) in text and not mirror.entry(base, path):
            needed[path] = entry
    return mirror.edit(base, needed)


def _match_ids(
    recipe: Recipe, theirs: Sequence[str], ours: Collection[str], aliases: dict[str, list[str]]
) -> dict[str, list[str]]:
    from evaluations.reports.ids import match_ids
    from evaluations.task_types.repository import identity
    from evaluations.task_types.repository.suites import id_prefix

    matches: dict[str, list[str]] = {test: [] for test in theirs}
    for suite in recipe.suites:
        prefix = id_prefix(recipe, suite)
        bare = [test.removeprefix(prefix) for test in ours if test.startswith(prefix)]
        for test, found in match_ids(theirs, bare, aliases).items():
            found = found or identity.like_moving(test, bare)
            matches[test] += identity.with_repeats([prefix + match for match in found], ours)
    return matches
