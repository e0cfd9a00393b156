"""What follows once a patch has passed the hidden tests. Each check has sandboxes of its own."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace

from evaluations.judging import FAILURES
from evaluations.sandbox import Sandbox, SandboxSpec
from evaluations.task_types.base import Content, RunContext
from evaluations.task_types.repository.installs import concerns
from evaluations.task_types.repository.installs.installing import Differences, OwnInstall
from evaluations.task_types.repository.regressions import coverage
from evaluations.task_types.repository.regressions.checking import WiderRun
from evaluations.verdicts import Findings, Judgement, Outcome


def check(
    bench: RunContext,
    content: Content,
    spec: SandboxSpec,
    tree: str,
    outcome: Outcome,
    passes_on: Callable[[str], bool],
) -> Outcome:
    """The outcome with what the checks found. One from the cache has that already.

    `passes_on` says whether the patch passes on a snapshot that is installed from another tree.
    """
    if concerns.BORROWED in outcome.data:
        return outcome
    found: dict[str, object] = {
        concerns.BORROWED: concerns.borrowed_from_gold(bench, content, tree, outcome, passes_on)
    }
    if content.recipe.regression_seconds:
        with closing(OwnInstall(bench, spec, Differences(bench.mirror, content, tree).plan())) as own:

            def open_sandbox(each: str) -> AbstractContextManager[Sandbox]:
                is_reference = each in (content.tests_tree, content.base_tree)
                return bench.sandbox(spec, each) if is_reference else own.sandbox(each)

            unlisted = _has_lists(content) and any(status in FAILURES for status in outcome.tests.values())
            wider = WiderRun(bench, content, tree, open_sandbox).run(outcome if unlisted else None)
        found[coverage.KEY] = wider.to_json()
    return replace(outcome, data=outcome.data | found)


def judge(judgement: Judgement, content: Content, findings: Findings, outcome: Outcome) -> Judgement:
    """A dataset's own lists keep their published meaning, and without gold no break can be confirmed."""
    decides = not (_has_lists(content) or findings.no_gold)
    judgement = concerns.with_install_flags(judgement, findings, outcome)
    return coverage.with_wider(judgement, content.recipe, outcome, decides=decides)


def _has_lists(content: Content) -> bool:
    return bool(content.data["fail_to_pass"] or content.data["pass_to_pass"])
