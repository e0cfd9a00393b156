"""The reference run that tries wrong code in each gap of an autocomplete task."""

from typing import Any

from evaluations.audit.wrong_code import wrong_versions
from evaluations.errors import Stopped
from evaluations.services.tasks import gap_checks
from evaluations.task_types.base import Content
from evaluations.task_types.repository import UNTESTED_GAPS
from evaluations.verdicts import Outcome, TestStatus
from workers.claims import Claim
from workers.context import WorkerContext
from workers.jobs.probing import hurried


def check_gaps(claim: Claim, context: WorkerContext, gold: Outcome, gold_seconds: float) -> None:
    """Note in gold's outcome which gaps no test notices. Raises `Stopped` if the task got rid of them."""
    version = claim.run.version
    assert version
    task_type, content, mirror = version.task.type, version.content, context.mirror
    if not (passing := _passed(gold)):
        return  # Validating says what is wrong with gold.
    gaps, quick = task_type.gaps(content), hurried(content, gold_seconds)

    def is_tested(number: int, gap: dict[str, Any], under: Content) -> bool:
        earlier = (each for each in gaps if each["path"] == gap["path"] and each["line"] < gap["line"])
        first = gap["line"] - 1 + sum(len(each["added"]) for each in earlier)
        source = mirror.read_file(content.gold_tree, gap["path"]) or b""
        claim.step_prefix = f"Wrong code in hunk {number + 1}: "
        for mutant in wrong_versions(gap["path"], source, first, len(gap["added"])):
            with claim.open("Diff") as log:
                log.write(mutant.finding().evidence.diff.encode())
            tree = task_type.graded_tree(mirror, content, mutant.applied_to(mirror, content.gold_tree))
            if passing - _passed(task_type.execute(context, under, tree, None)):
                return True
        return False

    untested = [number for number, gap in enumerate(gaps) if not is_tested(number, gap, quick)]
    gold.data[UNTESTED_GAPS] = untested
    claim.check()
    if 0 < len(untested) < len(gaps) and gap_checks.drop_gaps(version, untested):
        raise Stopped


def _passed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status == TestStatus.PASSED}
