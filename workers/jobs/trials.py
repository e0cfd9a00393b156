"""The job behind "Try it": one gold run and one baseline run under a benchmark.toml that is not saved."""

from dataclasses import replace

from evaluations.metrics import TrialMetrics
from evaluations.payloads import TrialPayload
from evaluations.run_kinds import ReferenceRole
from evaluations.services.storage import mirrors
from evaluations.services.tasks import recipes
from evaluations.task_types.base import Content, TaskType
from evaluations.verdicts import Outcome
from evaluations.wording import count
from workers.claims import Claim
from workers.context import WorkerContext


def try_recipe(claim: Claim) -> None:
    run, version = claim.run, claim.run.version
    assert version
    task_type = version.task.type
    content = recipes.content_under(version, TrialPayload.from_json(run.payload).config)
    if content.recipe != version.content.recipe:
        # The sample may run outside a container only with its own commands. This is not saved.
        run.benchmark.bundled = False
    context = WorkerContext(claim, mirrors.open_mirror(version))
    runs = task_type.references(content)
    fields = context.run_fields(task_type.sandbox_spec(context.mirror, content)) if runs else {}
    findings = task_type.validate(content, run_references(claim, context, task_type, content))
    reason = findings.quarantine or (
        f"The recipe works: {count(len(findings.required), 'test')} would be required, "
        f"{len(findings.fail_to_pass):,} of them not passing before the fix."
    )
    metrics = TrialMetrics(works=not findings.quarantine, warnings=findings.warnings)
    claim.finish(reason=reason, metrics=metrics, **fields)


def run_references(
    claim: Claim, context: WorkerContext, task_type: TaskType, content: Content, only: str = ""
) -> dict[str, list[Outcome]]:
    """One run of each reference, or of those in `only` one role, where validating makes several."""
    outcomes: dict[str, list[Outcome]] = {ReferenceRole.BASELINE: []}
    references = [each for each in task_type.references(content) if only in ("", each.role)]
    for reference in dict.fromkeys(replace(each, controls=False) for each in references):
        tree = task_type.graded_tree(context.mirror, content, reference.tree)
        with claim.steps_as(reference.role):
            outcome = task_type.execute(context, content, tree, None)
        outcomes[reference.role] = [outcome]
        broken = outcome.limit or outcome.failed_step or not outcome.tests
        if reference.role == ReferenceRole.GOLD and broken:
            break
    return outcomes
