"""Takes the measures that stand beside a verdict. One that cannot be taken is left out, and fails no run."""

import logging
from typing import Any

from evaluations.errors import InputError, PlatformError, RecipeError
from evaluations.models import Run, Version
from evaluations.run_kinds import StepRole
from evaluations.services.grading.footprint import footprint_of
from evaluations.services.grading.solutions import Checked
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Verdict
from workers.claims import Claim
from workers.context import WorkerContext

logger = logging.getLogger(__name__)

TAKEN = "measured"  # Lists the metrics that took a sandbox, so that a cached result can reuse them.


def measures_of(
    claim: Claim, version: Version, mirror: Mirror, checked: Checked, verdict: str, cached_from: Run | None
) -> dict[str, Any]:
    task_type, resolved = version.task.type, verdict == Verdict.RESOLVED
    measures: dict[str, Any] = {}
    try:
        if resolved and task_type.has_repository_recipe and version.gold_tree:
            trees = checked.start_tree, version.gold_tree, checked.solution_tree
            measures["footprint"] = footprint_of(mirror, *trees, checked.ignored_paths)
        if cached_from and TAKEN in cached_from.metrics:
            taken = {name: cached_from.metrics[name] for name in cached_from.metrics[TAKEN]}
        else:
            with claim.steps_as(StepRole.MEASURE):
                context = WorkerContext(claim, mirror)
                taken = task_type.measure_in_sandbox(
                    context, version.content, checked.solution_tree, resolved
                )
        measures |= (taken | {TAKEN: list(taken)}) if taken else {}
    except (InputError, PlatformError, RecipeError) as error:
        logger.warning("%s: a measure could not be taken (%s).", claim.run, type(error).__name__)
    return measures
