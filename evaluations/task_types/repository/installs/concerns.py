"""Runs a patch with its own install, and flags what that install leaves in doubt."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import replace

from evaluations.errors import RecipeError
from evaluations.run_kinds import StepRole
from evaluations.sandbox import Sandbox, SandboxSpec
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.repository.installs.declared import CARGO, GO, JVM, Requirement
from evaluations.task_types.repository.installs.installing import ENTRY_POINTS, Differences, OwnInstall
from evaluations.verdicts import Findings, Judgement, Outcome, Verdict
from evaluations.wording import some

# Keys of `Outcome.data`, each with a list of names.
SKIPPED, FAILED, BORROWED, TESTS_NEED = "not_installed", "install_failed", "borrowed", "tests_need"

# Their build tools refuse what the manifest does not declare, whatever the snapshot holds.
_ENFORCED = (GO, CARGO, JVM)

RunTests = Callable[[Sandbox], Outcome]


def run_as_declared(
    bench: RunContext, content: Content, spec: SandboxSpec, tree: str, hidden: Collection[str], run: RunTests
) -> Outcome:
    differences = Differences(bench.mirror, content, tree)
    on_base = spec.tree != content.trees["snapshot"]
    with closing(OwnInstall(bench, spec, differences.plan(on_base))) as own, own.sandbox(tree) as sandbox:
        outcome = Outcome(limit=own.limit) if own.limit else run(sandbox)
    lacking = [each for each in differences.only_gold if each.kind in _ENFORCED]
    tests = b"".join(bench.mirror.read_file(tree, path) or b"" for path in hidden if lacking)
    needed = {each.name for each in lacking if _imported_as(each).encode() in tests}
    for key, names in ((SKIPPED, own.skipped), (FAILED, own.failed), (TESTS_NEED, needed)):
        if names:
            outcome.data[key] = sorted(names)
    return outcome


def borrowed_from_gold(
    bench: RunContext,
    content: Content,
    tree: str,
    outcome: Outcome,
    passes_on: Callable[[str], bool],
) -> list[str]:
    """What only gold declares, if the tests fail on a snapshot installed without gold's manifests."""
    differences = Differences(bench.mirror, content, tree)
    missing = {*outcome.data.get(SKIPPED, []), *outcome.data.get(FAILED, [])}
    replaced = {each.name for each in differences.added} - missing
    names = {each.name for each in differences.only_gold if not (each.for_tests or each.kind in _ENFORCED)}
    names -= replaced
    if ENTRY_POINTS in missing and differences.gold.packaging != differences.base.packaging:
        names.add(ENTRY_POINTS)
    if names:
        try:
            with bench.steps_as(StepRole.OWN_INSTALL):
                if passes_on(content.base_tree):
                    return []
        except RecipeError:  # The recipe needs gold's manifests, so nothing clears the patch.
            pass
    return sorted(names)


def with_install_flags(judgement: Judgement, findings: Findings, outcome: Outcome) -> Judgement:
    """The flags name only what the patch declares. What gold declares would give the fix away."""
    data, resolved, flags = outcome.data, judgement.verdict == Verdict.RESOLVED, []
    if data.get(FAILED):
        flags.append(f"What the patch declares failed to install: {some(data[FAILED])}.")
    if data.get(SKIPPED) and not resolved:
        flags.append(f"It failed without what it declares, which was not installed: {some(data[SKIPPED])}.")
    if data.get(BORROWED) and resolved:
        flags.append("It passes with what gold's manifests install, but not with its own manifests alone.")
    if data.get(TESTS_NEED) and not outcome.tests.keys() >= set(findings.required):
        flags.append(
            "The hidden tests use a package that only gold declares, which may be why they did not run."
        )
    return replace(judgement, flags=[*judgement.flags, *flags])


def _imported_as(requirement: Requirement) -> str:
    name = requirement.name
    return name.replace("-", "_") if requirement.kind == CARGO else name.partition(":")[0]
