"""The jobs that grade a submission and run a task's references."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from django.db import transaction

from evaluations import judging
from evaluations.configuration import configured
from evaluations.digests import digest_of
from evaluations.errors import PlatformError
from evaluations.limits import limits
from evaluations.models import Run, Submission, Task, Validation, Version
from evaluations.payloads import GradePayload, ReferencePayload
from evaluations.run_kinds import ReferenceRole, StepRole
from evaluations.services.grading import reviewing, solutions, submitting
from evaluations.services.grading.solutions import Checked
from evaluations.services.grading.validating import FALLBACK_ROLE
from evaluations.services.storage import mirrors
from evaluations.services.tasks import auditing
from evaluations.trees.mirror import Mirror
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, Verdict
from workers.busy_host import rule_out_busy_host
from workers.claims import Claim
from workers.context import WorkerContext
from workers.jobs.fallbacks import try_fallbacks
from workers.jobs.gap_checks import check_gaps
from workers.jobs.measuring import measures_of

# Raise it whenever the same tree could give another outcome, so that no older outcome is reused.
GRADER_VERSION = 3

MANUAL_REASON = "This task is under manual review: a person reads the log and gives the verdict."

# Validations and snapshots on which this process has seen gold pass.
_controlled: set[tuple[int, datetime, str]] = set()


def run_reference(claim: Claim) -> None:
    """Run the start tree or the gold tree exactly as a submission's would be, never from the cache."""
    if claim.run.role == FALLBACK_ROLE:
        return try_fallbacks(claim)
    if claim.run.role == ReferenceRole.GAPS:
        check_gaps(claim)
    else:
        _run_tree(claim)
    validated = Task.objects.filter(version=claim.run.version, validation=claim.run.validation)
    if task := validated.first():
        auditing.audit_quietly(task)  # This run was the validation's last.


def _run_tree(claim: Claim) -> None:
    version = claim.run.version
    assert version
    task_type, content = version.task.type, version.content
    context = WorkerContext(claim, mirrors.open_mirror(version))
    asked = ReferencePayload.from_json(claim.run.payload)
    tree = task_type.graded_tree(context.mirror, content, asked.tree)
    if asked.controls:
        outcome = task_type.try_controls(context, content, tree)
    else:
        outcome = task_type.execute(context, content, tree, None)
    claim.finish(outcome, tree=tree, **context.run_fields(task_type.sandbox_spec(context.mirror, content)))


def grade(claim: Claim) -> None:
    run = claim.run
    version, submission, validation = run.version, run.submission, run.validation
    assert version and submission and validation
    validation.version = version
    if validation.state == Validation.State.QUARANTINED:
        claim.finish(reason=f"The task is quarantined, so nothing is graded. {validation.reason}")
        return
    mirror = mirrors.open_mirror(version)
    checked = _solution(run, submission, version, mirror)
    outcome, in_doubt = None, False
    if unrun := version.task.type.judge_unrun(checked.judgement):
        fields = unrun.run_fields()
    else:
        outcome, fields = _test(claim, version, validation, mirror, checked.solution_tree)
        fields["metrics"] = fields["metrics"] | measures_of(
            claim, version, mirror, checked, fields["verdict"], fields["cached_from"]
        )
        if version.task.manual_review and fields["verdict"] in (Verdict.RESOLVED, Verdict.UNRESOLVED):
            fields |= {"verdict": "", "cause": "", "reason": MANUAL_REASON}
        in_doubt = not fields["verdict"] or fields["cause"] == Cause.CONTRADICTION
    with transaction.atomic():
        claim.finish(outcome, **fields)
        if submission.override:  # As it is now: ending the run has read it under the task's lock.
            in_doubt |= reviewing.questions_override(submission, run, fields["verdict"])
        applied = checked.submission_fields()
        is_new = any(value != getattr(submission, name) for name, value in applied.items())
        if is_new or in_doubt or checked.flags or fields.get("flags"):
            submitting.record_applying(submission, version, checked, in_doubt=in_doubt)


def _solution(run: Run, submission: Submission, version: Version, mirror: Mirror) -> Checked:
    """What the patch gave when it was handed in, if that still holds and this host has it.

    A second try applies the patch afresh, in case the first failed on a mirror that lacks part of its tree.
    """
    tree = submission.solution_tree
    if GradePayload.from_json(run.payload).apply or run.tries > 1 or not tree or not mirror.has(tree):
        return solutions.reapply(submission, version, mirror, lenient=run.benchmark.lenient)
    return Checked(b"", **{name: getattr(submission, name) for name in solutions.SUBMISSION_FIELDS})


def _test(
    claim: Claim, version: Version, validation: Validation, mirror: Mirror, solution_tree: str
) -> tuple[Outcome | None, dict[str, Any]]:
    """The outcome to store, which is None when it came from the cache, and the run's fields."""
    task_type, content, findings = version.task.type, version.content, validation.findings
    context = WorkerContext(claim, mirror)
    tree = task_type.graded_tree(mirror, content, solution_tree)
    fields = context.run_fields(task_type.sandbox_spec(mirror, content))
    key = digest_of(
        GRADER_VERSION,
        tree,
        version.recipe,
        fields,
        limits().report_mb,
        task_type.cache_parts(content, findings),
    )
    earlier = _cached(claim.run, key) if task_type.cacheable else None
    outcome = (earlier and earlier.outcome) or task_type.execute(context, content, tree, findings)
    doubts = rule_out_busy_host(context, validation, outcome)
    if not version.task.manual_review:
        findings = _controlled_findings(
            claim, context, validation, outcome, fields["environment"]["snapshot"]
        )
        if (further := task_type.look_further(context, content, tree, findings, outcome)) is not outcome:
            outcome, earlier = further, None
    judgement = task_type.judge(content, findings, outcome)
    judgement = replace(judgement, flags=[*judgement.flags, *doubts])
    judgement = _with_metrics(judgement, task_type.measure(mirror, content, solution_tree))
    if judgement.verdict == Verdict.RESOLVED:
        doubts = task_type.flags_if_resolved(mirror, content, solution_tree)
        judgement = replace(judgement, flags=[*judgement.flags, *doubts])
    cacheable = not (earlier or outcome.limit) and judgement.verdict in (Verdict.RESOLVED, Verdict.UNRESOLVED)
    fields |= judgement.run_fields() | {
        "tree": tree,
        "cached_from": earlier,
        "cache_key": key if cacheable else "",
    }
    return (None if earlier else outcome), fields


def _with_metrics(judgement: Judgement, more: dict[str, Any]) -> Judgement:
    return replace(judgement, metrics=judgement.metrics | more)


def _cached(run: Run, key: str) -> Run | None:
    asked = GradePayload.from_json(run.payload)
    if not configured().result_cache or asked.fresh or asked.keep:
        return None
    return Run.objects.filter(cache_key=key, benchmark_id=run.benchmark_id).order_by("pk").last()


def _controlled_findings(
    claim: Claim, context: WorkerContext, validation: Validation, outcome: Outcome, snapshot: str
) -> Findings:
    """Run gold again before blaming a tool for what another snapshot, or another day, may have caused."""
    version, findings = claim.run.version, validation.findings
    assert version
    task_type, content = version.task.type, version.content
    moved = judging.ids_may_have_moved(findings, outcome)
    passes = task_type.judge(content, findings, outcome).verdict == Verdict.RESOLVED
    if (passes and not moved) or not (gold := validation.gold_run):
        return findings
    control_key = validation.pk, validation.created_at, snapshot  # A restore can use an id again.
    proven = gold.environment.get("snapshot") == snapshot or control_key in _controlled
    if proven and not moved:
        return findings
    tree = task_type.graded_tree(
        context.mirror,
        content,
        task_type.whole_gold(content) or ReferencePayload.from_json(gold.payload).tree,
    )
    with claim.steps_as(StepRole.GOLD_CONTROL):
        # Where the tree is not the whole answer, only a reference run knows what gold does beside it.
        control = task_type.execute(context, content, tree, findings if task_type.cacheable else None)
    findings = judging.without_moved_ids(findings, control)
    if task_type.judge(content, findings, control).verdict != Verdict.RESOLVED:
        raise PlatformError(
            "Gold itself fails here and now, though it passed when the task was validated. "
            "Mend the recipe, or run `goldrun validate --again`."
        )
    _controlled.add(control_key)
    return findings
