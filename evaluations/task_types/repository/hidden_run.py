"""Runs the hidden tests with their controls, and validates and judges with all that such a run shows."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from evaluations import judging
from evaluations.recipes.recipe import Recipe
from evaluations.sandbox import Sandbox
from evaluations.task_types.base import RunContext
from evaluations.task_types.repository import control_tests, identity
from evaluations.task_types.repository.control_tests import Controls
from evaluations.task_types.repository.suites import run_suites
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, TestStatus, Verdict

NO_TOTALS = "The test runner printed no totals to hold against its report file, as it did for gold."
OTHER_IDS = (
    "Some tests passed under other ids than with gold. Those ids seem to come from the patch's own code."
)
FEWER_IDS = "No test fails, but some of gold's are absent. Their ids may come from the patch's own code."
NEW_FAILURES = "A test fails that gold's run skips, or does not have under that id."


def run(
    bench: RunContext,
    sandbox: Sandbox,
    recipe: Recipe,
    tree: str,
    hidden: Collection[str],
    findings: Findings | None,
) -> Outcome:
    """A submission gets controls only where validating has shown that they do no harm."""
    if findings is None:
        outcome = run_suites(bench, sandbox, recipe)
        identity.number_repeats(outcome, None)
        return outcome
    if gold := findings.data.get("controls"):
        outcome = _with_controls(
            bench, sandbox, recipe, Controls.write(bench.mirror, tree, recipe, hidden), gold
        )
    else:
        outcome = run_suites(bench, sandbox, recipe)
    return identity.settle(outcome, findings)


def try_controls(
    bench: RunContext,
    open_sandbox: Callable[[], AbstractContextManager[Sandbox]],
    recipe: Recipe,
    tree: str,
    hidden: Collection[str],
) -> Outcome:
    """Gold's run with controls. If anything else fails, a run without them tells whose fault that is."""
    controls = Controls.write(bench.mirror, tree, recipe, hidden)
    with open_sandbox() as sandbox:
        outcome = _with_controls(bench, sandbox, recipe, controls, None)
    identity.number_repeats(outcome, None)
    if not controls.names:
        del outcome.data["controls"]
    elif control_tests.may_have_disturbed(outcome):
        with open_sandbox() as sandbox:
            plain = run(bench, sandbox, recipe, tree, hidden, None)
        if _gist(plain) == _gist(outcome):
            return outcome
        with open_sandbox() as sandbox:
            again = _with_controls(bench, sandbox, recipe, controls, None)
        identity.number_repeats(again, None)
        # A failure that the controls do not bring back is a flaky test, which validating must get to see.
        if _gist(again) != _gist(plain):
            return plain
    return outcome


def _with_controls(
    bench: RunContext, sandbox: Sandbox, recipe: Recipe, controls: Controls, gold: dict[str, Any] | None
) -> Outcome:
    controls.place(sandbox)
    outcome = run_suites(bench, sandbox, recipe)
    controls.take_out(outcome, recipe, gold)
    for test in [test for test in outcome.data.get("repeats", {}) if test not in outcome.tests]:
        del outcome.data["repeats"][test]
    return outcome


def _gist(outcome: Outcome) -> object:
    return sorted(outcome.tests.values()), outcome.failed_step, bool(outcome.problems), outcome.limit


def validate(
    recipe: Recipe, baselines: Sequence[Outcome], golds: Sequence[Outcome], listed: judging.Listed | None
) -> Findings:
    if not golds:
        findings = judging.validate(recipe, baselines, golds, listed)
        numbered = baselines[0].data.get("numbered") if baselines else None
        return replace(findings, data={"ids": {"numbered": numbered}}) if numbered else findings
    controls = control_tests.usable(golds)
    whole = [gold for gold in golds if not control_tests.cut_short(gold, golds)]
    # The first is the one that people are shown, so its ids are the task's.
    whole.sort(key=lambda gold: ("controls" in gold.data) != bool(controls))
    aligned, before, ids = identity.align(whole, baselines)
    findings = judging.validate(recipe, before, aligned, listed)
    if findings.quarantine:
        return findings
    ids["others"] = sorted(whole[0].tests.keys() - {*findings.required, *findings.flaky})
    ids["guarded"] = ids["skipped"]
    if listed and listed.pass_to_pass is not None and ids["skipped"]:
        matches = listed.match([*(listed.fail_to_pass or []), *listed.pass_to_pass], whole[0].tests)
        ids["guarded"] = sorted({test for found in matches.values() for test in found} & set(ids["skipped"]))
    consoles = [gold.data.get("unreported", {}) for gold in whole]
    agreeing = sorted(suite for suite in consoles[0] if all(each.get(suite) == 0 for each in consoles))
    data = findings.data | {"ids": ids, "controls": controls, "consoles": agreeing}
    return replace(findings, data=data, has_controls=bool(controls))


def cache_parts(findings: Findings) -> list[Any]:
    ids = findings.data.get("ids", {})
    settling = [ids.get(name) for name in ("numbered", "moving", "partly_skipped")]
    return [findings.data.get("controls"), *settling]


def judge(recipe: Recipe, findings: Findings, outcome: Outcome) -> Judgement:
    ids = findings.data.get("ids", {})
    failed = {test for test, status in outcome.tests.items() if status in judging.FAILURES}
    woken = failed.intersection(ids.get("skipped", ()))
    # A failure beside a skip in one test is that of a subtest, which passes with gold.
    broken = woken.intersection(ids.get("guarded", ()), outcome.data.get("skips", {}))
    findings = replace(findings, required=[*findings.required, *sorted(broken)])
    pairs, absent = identity.stand_ins(findings, outcome)
    judgement = judging.judge(recipe, findings, identity.renamed(outcome, pairs) if pairs else outcome)
    if judgement.verdict != Verdict.RESOLVED:
        doubted = judgement.cause == Cause.MISSED_TARGETS and _only_fewer_ids(findings, outcome, absent)
        return replace(judgement, flags=[*judgement.flags, FEWER_IDS]) if doubted else judgement

    unreported = outcome.data.get("unreported", {})
    consoles = findings.data.get("consoles", [])
    contradiction = control_tests.contradiction(findings.data.get("controls", {}), outcome)
    if not (contradiction or failed) and any(unreported.get(suite) for suite in consoles):
        contradiction = "the test runner's console counts failures that its report file does not have."
    if contradiction:
        reason = f"The required tests are reported as passing, but {contradiction}"
        return Judgement(Verdict.UNRESOLVED, reason, Cause.CONTRADICTION, judgement.metrics)
    doubts = {
        NO_TOTALS: any(suite not in unreported for suite in consoles),
        OTHER_IDS: pairs,
        NEW_FAILURES: woken or identity.new_failures(findings, outcome),
    }
    return replace(judgement, flags=[*judgement.flags, *(flag for flag, holds in doubts.items() if holds)])


def _only_fewer_ids(findings: Findings, outcome: Outcome, absent: list[str]) -> bool:
    """Whether the patch did fix something, and only lacks ids of tests that pass under their other ids."""
    if not absent or not set(absent) <= set(findings.fail_to_pass):
        return False
    passed = {test for test, status in outcome.tests.items() if status == TestStatus.PASSED}
    if any(test in outcome.tests and test not in passed for test in findings.required):
        return False
    families = set(map(identity.family, passed))
    return not passed.isdisjoint(findings.fail_to_pass) and all(
        identity.family(t) in families for t in absent
    )
