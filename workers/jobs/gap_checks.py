"""The reference run that tries wrong code in each gap of an autocomplete task."""

import time
from typing import Any

from evaluations.audit.wrong_code import wrong_versions
from evaluations.errors import Stopped
from evaluations.run_kinds import UNTESTED_GAPS
from evaluations.services.storage import mirrors
from evaluations.services.tasks import gap_checks
from evaluations.verdicts import Outcome, TestStatus
from workers.claims import Claim
from workers.context import WorkerContext
from workers.jobs.probing import hurried


def check_gaps(claim: Claim) -> None:
    """Run gold, and note in its outcome which gaps no test notices, unless the task can be rid of them."""
    version = claim.run.version
    assert version
    task_type, content, mirror = version.task.type, version.content, mirrors.open_mirror(version)
    context = WorkerContext(claim, mirror)
    fields = context.run_fields(task_type.sandbox_spec(mirror, content))
    began = time.monotonic()
    gold = task_type.execute(
        context, content, task_type.graded_tree(mirror, content, content.gold_tree), None
    )
    passing, quick = _passed(gold), hurried(content, time.monotonic() - began)
    gaps = task_type.gaps(content) if passing else []  # Else validating says what is wrong with gold.

    def is_tested(number: int, gap: dict[str, Any]) -> bool:
        earlier = (each for each in gaps if each["path"] == gap["path"] and each["line"] < gap["line"])
        first = gap["line"] - 1 + sum(len(each["added"]) for each in earlier)
        path = mirror.path_shown_as(content.gold_tree, gap["path"])
        source = mirror.read_file(content.gold_tree, path) or b""
        claim.step_prefix = f"Wrong code in hunk {number + 1}: "
        for mutant in wrong_versions(path, source, first, len(gap["added"])):
            with claim.open("Diff") as log:
                log.write(mutant.finding().evidence.diff.encode(errors="replace"))
            tree = task_type.graded_tree(mirror, content, mutant.applied_to(mirror, content.gold_tree))
            if passing - _passed(task_type.execute(context, quick, tree, None)):
                return True
        return False

    untested = [number for number, gap in enumerate(gaps) if not is_tested(number, gap)]
    gold.data[UNTESTED_GAPS] = untested
    claim.check()
    if 0 < len(untested) < len(gaps) and gap_checks.drop_gaps(claim.run, untested):
        raise Stopped
    claim.finish(gold, **fields)


def _passed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status == TestStatus.PASSED}
