"""Runs the wider suite on a patch, and confirms each failure against gold before it is blamed."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache

from evaluations.digests import digest_of
from evaluations.errors import PlatformError
from evaluations.judging import FAILURES
from evaluations.recipes.commands import module_name
from evaluations.recipes.project import Project
from evaluations.recipes.recipe import Suite
from evaluations.run_kinds import StepRole
from evaluations.sandbox import Sandbox
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.repository.regressions import choosing
from evaluations.task_types.repository.regressions.coverage import Wider
from evaluations.task_types.repository.suites import id_prefix, run_suites
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Outcome, TestStatus

CONFIRMATIONS = 2  # Rounds of gold and then the patch that a failure must survive.
SLOWER_FACTOR, SLACK_SECONDS = 5, 30  # How much longer than gold a patch may take.
MAX_COMMAND_CHARS = 50_000  # Of the file names in one command.
MAX_BATCH_FILES = 64
MAX_BATCHES = 24
MISSING = "missing"
GOLD_FAILS = "Gold does not finish the repository's other tests here and now, though it did before."


@dataclass
class _Known:
    """What gold did with one batch of files. It is remembered for as long as the task's validation holds."""

    passed: list[str]
    failures: int
    clean_exit: bool
    seconds: float
    not_loaded: list[str] = field(default_factory=list)  # The files that failed as a whole.


@dataclass(frozen=True)
class _Batch:
    suite: Suite
    paths: list[str]
    known: _Known


@lru_cache(maxsize=16)
def _project(mirror: Mirror, tree: str) -> Project:
    return Project(frozenset(mirror.entries(tree)), lambda path: mirror.read_file(tree, path))


def _passed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status == TestStatus.PASSED}


def _failed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status in FAILURES}


def _not_loaded(suite: Suite, outcome: Outcome) -> list[str]:
    failed = _failed(outcome)
    return [choosing.in_tree(suite, path) for path in suite.test_files if {path, module_name(path)} & failed]


class WiderRun:
    """Every batch has a fresh sandbox from `open_sandbox`, so that gold and the patch meet the same state."""

    def __init__(
        self,
        bench: RunContext,
        content: Content,
        tree: str,
        open_sandbox: Callable[[str], AbstractContextManager[Sandbox]],
    ) -> None:
        self.bench, self.content, self.recipe, self.open_sandbox = (
            bench,
            content,
            content.recipe,
            open_sandbox,
        )
        mirror, self.gold = bench.mirror, content.tests_tree
        self.project = _project(mirror, self.gold)
        self.others = choosing.other_files(self.recipe, self.project)
        files = {path for paths in self.others.values() for path in paths}
        # The tests are gold's, or a patch could delete the one that it breaks.
        to_gold = mirror.changes(tree, self.gold)
        self.tree = mirror.edit(tree, {path: to_gold[path] for path in files & to_gold.keys()})
        hidden = mirror.changes(content.gold_tree or content.base_tree, self.gold)
        self.changed = mirror.changes(content.base_tree, self.tree).keys() - hidden.keys()
        self.result = Wider(fixed_command=not all(suite.test_files for suite in self.recipe.suites))

    def run(self, unlisted: Outcome | None = None) -> Wider:
        """`unlisted` is the task's own outcome, where it has failures that a dataset's lists leave out."""
        suites = [suite for suite in self.recipe.suites if self.others[suite.name]]
        for suite in suites:
            paths = self.others[suite.name]
            whole = choosing.pointed_at(self.recipe, suite, self.project, paths)
            if whole == suite:
                continue
            self.result.all_files += len(paths)
            self.result.fixed_command |= whole is None
            budget = (self.recipe.regression_seconds or 0) / len(suites)
            counted: set[str] = set()  # A command may name a file of its own, which every batch then runs.
            for batch in self._batches(suite, paths, budget) if whole else ():
                passed = _passed(self._check(batch)).intersection(batch.known.passed)
                self.result.tests += len(passed - counted)
                counted |= passed
                self.result.files += len(batch.paths)
                if self.result.broken or self.result.limit:
                    return self.result
        for suite in self.recipe.suites if unlisted else ():
            assert unlisted
            prefix = id_prefix(self.recipe, suite)
            own = {test.removeprefix(prefix): status for test, status in unlisted.tests.items()}
            known = self._known(suite, self.recipe.timeout_seconds)
            if _failed(Outcome(own)).intersection(known.passed):
                self._check(_Batch(suite, [], known))
        return self.result

    def _batches(self, suite: Suite, paths: list[str], budget: float) -> Iterator[_Batch]:
        """All files at once if gold runs them within the budget, else the nearest, in growing batches."""

        def measured(chosen: list[str], seconds: float) -> _Batch:
            pointed = choosing.pointed_at(self.recipe, suite, self.project, chosen)
            known = self._known(pointed, seconds) if pointed else _Known([], 0, False, 0)
            return _Batch(pointed or suite, chosen, known)

        if sum(map(len, paths)) <= MAX_COMMAND_CHARS:
            whole = measured(paths, budget)
            loading = [path for path in paths if path not in whole.known.not_loaded]
            # Unless it is told otherwise, pytest runs nothing when one file does not load.
            if not whole.known.passed and 0 < len(loading) < len(paths):
                whole = measured(loading, budget)
            if whole.known.passed:
                yield whole
                return
        ranked = choosing.nearest_first(paths, self.changed, self.project) if len(paths) > 1 else []
        waiting, size = deque[list[str]](), 1
        while ranked:
            waiting.append(ranked[:size])
            ranked, size = ranked[size:], min(2 * size, MAX_BATCH_FILES)
        left, wasted = budget, 0.0
        for _ in range(MAX_BATCHES):
            if not waiting or wasted >= budget:
                return
            batch = measured(waiting.popleft(), budget / 2)
            if batch.known.passed and batch.known.seconds <= left:
                left -= batch.known.seconds
                yield batch
                continue
            wasted += batch.known.seconds
            # One file that is slow, or that stops the runner, should not cost the others their turn.
            if half := len(batch.paths) // 2:
                waiting.extendleft([batch.paths[half:], batch.paths[:half]])

    def _known(self, suite: Suite, seconds: float) -> _Known:
        if stored := self.bench.recall(digest_of(asdict(suite))):
            return _Known(**stored)
        gold = self._run(StepRole.GOLD_CONTROL, self.gold, suite, seconds)
        passed = [] if gold.limit else sorted(_passed(gold))
        clean_exit = not any(gold.exit_codes.values())
        known = _Known(passed, len(_failed(gold)), clean_exit, gold.seconds, _not_loaded(suite, gold))
        self.bench.remember(digest_of(asdict(suite)), asdict(known))
        return known

    def _run(self, role: str, tree: str, suite: Suite, seconds: float) -> Outcome:
        recipe = replace(self.recipe, suites=[suite], timeout_seconds=max(round(seconds), 1))
        with self.bench.steps_as(role), self.open_sandbox(tree) as sandbox:
            began = time.monotonic()
            outcome = run_suites(self.bench, sandbox, recipe)
            return replace(outcome, seconds=time.monotonic() - began)

    def _allowed(self, gold_seconds: float) -> float:
        return min(SLOWER_FACTOR * gold_seconds + SLACK_SECONDS, self.recipe.timeout_seconds)

    def _check(self, batch: _Batch) -> Outcome:
        """Note what the patch breaks in a batch, and return its last run."""
        suite, known = batch.suite, batch.known
        mine = self._run(StepRole.WIDER, self.tree, suite, self._allowed(known.seconds))
        lost = _lost(known, mine)
        for _ in range(CONFIRMATIONS):
            if not lost:
                return mine
            gold = self._run(StepRole.GOLD_CONTROL, self.gold, suite, self.recipe.timeout_seconds)
            allowed = self._allowed(gold.seconds)
            if gold.limit or not gold.tests or (mine.limit == "time" and 2 * gold.seconds > allowed):
                raise PlatformError(GOLD_FAILS)
            known.passed = sorted(_passed(gold).intersection(known.passed))
            self.bench.remember(digest_of(asdict(suite)), asdict(known))
            if not lost.intersection(known.passed):
                return mine
            earlier, mine = mine, self._run(StepRole.WIDER, self.tree, suite, allowed)
            lost &= _lost(known, mine)
            if earlier.limit and mine.limit:
                break
        if lost and mine.limit:
            self.result.limit = mine.limit
        elif lost:
            self._blame(batch, mine, lost)
        return mine

    def _blame(self, batch: _Batch, mine: Outcome, lost: set[str]) -> None:
        """A test that did not pass at the base commit either was not broken by the patch."""
        seconds = self._allowed(batch.known.seconds)
        suite, mirror, base_tree = batch.suite, self.bench.mirror, self.content.base_tree
        there = [path for path in suite.test_files if mirror.entry(base_tree, choosing.in_tree(suite, path))]
        if not (there or batch.paths) and suite.test_files:
            return
        suite = replace(suite, test_files=there or suite.test_files)
        base = self._run(StepRole.BASE_CONTROL, base_tree, suite, seconds)
        if base.tests and not base.limit:
            lost &= _passed(base)
        crashed = _crashed(batch.known, mine)
        for test in sorted(lost):
            if test not in mine.tests and not crashed:
                self.result.vanished += 1
                continue
            self.result.broken[test] = [mine.tests.get(test, MISSING), mine.messages.get(test, "")]
            if test in base.tests:
                self.result.public.append(test)


def _crashed(known: _Known, mine: Outcome) -> bool:
    """Whether something went wrong that explains absent tests, such as a file that did not load."""
    unexplained = known.clean_exit and any(mine.exit_codes.values()) and not _failed(mine)
    strange = len(_failed(mine).difference(known.passed)) > known.failures
    return bool(mine.limit or mine.failed_step or not mine.tests or unexplained or strange)


def _lost(known: _Known, mine: Outcome) -> set[str]:
    """Gold's passes that the patch lacks. Absent ones with as many new passes beside them were renamed."""
    passed = _passed(mine)
    lost = set(known.passed) - passed
    absent = lost - mine.tests.keys()
    renamed = not _crashed(known, mine) and len(passed.difference(known.passed)) >= len(absent)
    return lost - absent if renamed else lost
