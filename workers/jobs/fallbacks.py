"""The job that climbs the ladder of fallbacks for a task whose detected recipe fell short."""

from dataclasses import replace

from django.db import transaction

from evaluations.configuration import configured
from evaluations.errors import RecipeError
from evaluations.metrics import TrialMetrics
from evaluations.recipes.fallbacks import Fallback
from evaluations.recipes.recipe import Recipe
from evaluations.run_kinds import ReferenceRole
from evaluations.services.grading import counting
from evaluations.services.storage import mirrors
from evaluations.services.tasks import versions
from evaluations.services.tasks.config_file import ConfigFile
from evaluations.task_types.base import Content, TaskType
from evaluations.verdicts import QuarantineCause
from evaluations.wording import count
from workers.claims import Claim
from workers.context import WorkerContext
from workers.jobs.trials import run_references

STOPS_EARLY = (
    "On the start tree the script stops before its tests, which pass there. "
    "So gold mends another of its steps, such as a linter."
)


def try_fallbacks(claim: Claim) -> None:
    """Give the task a new version with the first fallback that works, which is then validated in full."""
    version = claim.run.version
    assert version
    task = version.task
    context = WorkerContext(claim, mirrors.open_mirror(version))
    seen, tried = [_as_run(version.content.recipe, context)], []
    for content in task.type.fallbacks(
        context.mirror, version.content, ConfigFile.of(task.benchmark).parse()
    ):
        if (recipe := _as_run(content.recipe, context)) in seen:
            continue
        seen.append(recipe)
        name = content.recipe.fallback or "the recipe as it is detected now"
        try:
            context.snapshot(task.type.sandbox_spec(context.mirror, content))
            reason = _why_no_better(claim, context, task.type, content)
        except RecipeError as error:
            reason = str(error)
        with claim.open(f"Result with {name}") as log:
            log.write(f"{reason or 'The task opens.'}\n".encode())
        if not reason:
            with transaction.atomic():
                claim.finish(
                    reason=f"The task opens with {name}.", metrics=TrialMetrics(works=True, warnings=[])
                )
                versions.set_content(counting.lock_task(task.pk), content)
            return
        tried.append(name)
    reason = f"No fallback helped: {', '.join(tried)}." if tried else ""
    claim.finish(reason=reason, metrics=TrialMetrics(works=False, warnings=[]))


def _why_no_better(claim: Claim, context: WorkerContext, task_type: TaskType, content: Content) -> str:
    assert claim.run.validation
    before = claim.run.validation.findings
    outcomes = run_references(claim, context, task_type, content)
    findings = task_type.validate(content, outcomes)
    if not findings.quarantine:  # An id that differs from run to run looks like a test that gold has fixed.
        gold = ReferenceRole.GOLD
        outcomes[gold] += run_references(claim, context, task_type, content, only=gold)[gold]
        findings = task_type.validate(content, outcomes)
    if findings.quarantine:
        return findings.quarantine
    if not before.quarantine and findings.listed_misses >= before.listed_misses:
        return f"Gold does not pass {count(findings.listed_misses, 'test')} that the dataset lists."
    stops_early = (
        content.recipe.fallback == Fallback.OWN_SCRIPT
        and before.quarantine_cause == QuarantineCause.NO_BEHAVIOUR_CHANGE
        and not any(baseline.tests for baseline in outcomes[ReferenceRole.BASELINE])
    )
    return STOPS_EARLY if stops_early else ""


def _as_run(recipe: Recipe, context: WorkerContext) -> Recipe:
    """Without what makes no difference on this worker, so that no set-up is tried twice."""
    follows_image = context.backend.name == "docker" and not (recipe.dockerfile or configured().default_image)
    return replace(recipe, fallback="", suggested_image=recipe.suggested_image if follows_image else "")
