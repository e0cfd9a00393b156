"""Opens or quarantines tasks, and lets the submissions that waited for that go on."""

from collections import defaultdict
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from evaluations.configuration import configured
from evaluations.models import Benchmark, Run, StoredOutcome, Task, Validation, Version
from evaluations.payloads import ReferencePayload
from evaluations.quarantines import quarantined
from evaluations.run_kinds import ReferenceRole, RunKind, kinds_where
from evaluations.services.grading import counting, regrading, run_endings
from evaluations.services.queueing import queue
from evaluations.verdicts import ErrorCause, Findings, Outcome, QuarantineCause, Verdict

FALLBACK_ROLE = "fallback"  # Of the last reference run, which tries other recipes before a quarantine.


@transaction.atomic(savepoint=False)
def request_validation(task: Task, *, again: bool = False, turn: int = 0) -> Validation:
    """The task's validation: the one under way, else the finished one, else (or with `again`) a new one."""
    task = counting.lock_task(task.pk)
    version = task.version
    assert version, "a task known only from reported scores has nothing to run"
    if under_way := version.validations.filter(state=Validation.State.RUNNING).first():
        under_way.runs.filter(status=Run.Status.QUEUED, turn__gt=turn).update(turn=turn)
        return under_way
    if task.validation and not again:
        return task.validation
    validation = Validation.objects.create(version=version)
    references = task.type.references(version.content)
    for reference in references:
        queue.enqueue(
            task.benchmark,
            RunKind.REFERENCE,
            ReferencePayload(reference.tree, reference.controls),
            version=version,
            validation=validation,
            role=reference.role,
            turn=turn,
        )
    if not references:
        conclude(validation)
    return validation


def conclude(validation: Validation) -> None:
    """Decide, once every reference run has ended or one has failed. The caller holds the task's lock."""
    validation.refresh_from_db(fields=["state"])
    if validation.state != Validation.State.RUNNING:
        return
    runs = list(validation.runs.filter(kind=RunKind.REFERENCE).order_by("pk"))
    if runs and runs[-1].role == FALLBACK_ROLE:
        _conclude_fallbacks(validation, runs[-1])
        return
    broken = next(filter(_is_broken, runs), None)
    if broken is None and any(run.is_open for run in runs):
        return
    run_endings.cancel_all(
        validation.runs.filter(kind=RunKind.REFERENCE), "Another run of this validation failed."
    )
    task = Task.objects.get(pk=validation.version.task_id)
    validation.gold_run = broken or next((run for run in runs if run.role == ReferenceRole.GOLD), None)
    validation.baseline_run = next((run for run in runs if run.role == ReferenceRole.BASELINE), None)
    if broken and broken.cause != ErrorCause.RECIPE:
        validation.reason = broken.reason
        _end(validation, Validation.State.FAILED)
        return
    findings = _recipe_fault(broken) if broken else _findings(task, validation, runs)
    validation.stored_findings, validation.reason = findings.to_json(), findings.quarantine
    validation.gold_run = broken or _gold_to_show(findings, runs)
    falls_short = findings.quarantine or findings.listed_misses
    if falls_short and runs and _may_fall_back(task, validation.version, findings):
        validation.save()
        queue.enqueue(
            task.benchmark,
            RunKind.REFERENCE,
            version=validation.version,
            validation=validation,
            role=FALLBACK_ROLE,
            turn=runs[0].turn,
        )
    else:
        _end(validation, Validation.State.QUARANTINED if findings.quarantine else Validation.State.READY)


def followed(validation: Validation) -> Validation:
    """The validation as it stands now, or the one that took its place when its own run made a new version."""
    validation = Validation.objects.select_related("version").get(pk=validation.pk)
    ladder = validation.runs.filter(role__in=(FALLBACK_ROLE, ReferenceRole.GAPS)).order_by("pk").last()
    if validation.state == Validation.State.RUNNING or not (ladder and ladder.metrics.get("works")):
        return validation
    later = Validation.objects.filter(version__task=validation.version.task_id, pk__gt=validation.pk)
    return followed(later.earliest("pk"))


def _is_broken(run: Run) -> bool:
    return run.status == Run.Status.CANCELLED or run.verdict == Verdict.ERROR


def _may_fall_back(task: Task, version: Version, findings: Findings) -> bool:
    """A recipe that has opened its task before stays, since verdicts may rest on it."""
    return (
        task.version_id == version.pk
        and task.state != Task.State.RETIRED
        and task.type.may_fall_back(version.content, findings)
        and not version.validations.filter(state=Validation.State.READY).exists()
    )


def _conclude_fallbacks(validation: Validation, run: Run) -> None:
    """The findings are those of the task's own recipe, which were stored before the fallbacks were tried."""
    if run.is_open:
        return
    validation.refresh_from_db()
    if _is_broken(run):
        validation.stored_findings, validation.reason = {}, run.reason
        _end(validation, Validation.State.FAILED)
        return
    findings = Findings.from_json(validation.stored_findings)
    findings.warnings += filter(None, [run.reason])
    validation.stored_findings = findings.to_json()
    if run.metrics["works"]:
        # Its job stores the new version in this transaction, and submissions go on waiting.
        validation.reason = validation.reason or run.reason
        _end(validation, Validation.State.QUARANTINED, decides=False)
    else:
        _end(validation, Validation.State.QUARANTINED if findings.quarantine else Validation.State.READY)


def _end(validation: Validation, state: Validation.State, *, decides: bool = True) -> None:
    validation.state, validation.finished_at = state, timezone.now()
    validation.save()
    task = Task.objects.get(pk=validation.version.task_id)
    if decides and task.version_id == validation.version_id:
        _open_task(task, validation)


@transaction.atomic
def set_manual_review(task: Task, manual: bool) -> None:
    """Under manual review a task opens whatever its runner prints, and a person gives each verdict."""
    counting.lock_task(task.pk)
    Task.objects.filter(pk=task.pk).update(manual_review=manual)
    task.manual_review = manual
    request_validation(task, again=True)


def revalidate_old() -> None:
    """Run gold again on ready tasks, every GOLDRUN_REVALIDATE_DAYS days if that is set."""
    if days := configured().revalidate_days:
        recent = Validation.objects.filter(created_at__gte=timezone.now() - timedelta(days=days))
        due = Task.objects.filter(state=Task.State.READY).exclude(version__in=recent.values("version"))
        for turn, task in enumerate(due.filter(benchmark__archived=False), start=1):
            request_validation(task, again=True, turn=turn)


def start_over(task: Task) -> None:
    """Follows a new version: drop the work on older ones, and queue what this one needs. Needs the lock."""
    assert task.version
    reason = "The task got a new version."
    give_up(task, reason)
    same_question = Q(version__question_digest=task.version.question_digest)
    moved = task.submissions.filter(~same_question, outdated=False).update(outdated=True)
    moved += task.submissions.filter(same_question, outdated=True).update(outdated=False)
    kinds = kinds_where(lambda traits: traits.ends_with_version)
    run_endings.cancel_all(Run.objects.filter(version__task=task, kind__in=kinds), reason)
    regrading.regrade_stale(task)
    for submission in task.submissions.exclude(run__version=task.version):
        counting.refresh(submission)
    for tool_id in set(task.submissions.values_list("tool_id", flat=True)) if moved else ():
        counting.recount(task.pk, tool_id)
    if task.state != Task.State.RETIRED:
        resume(task)


def resume(task: Task) -> None:
    """Validate a task that was validated or answered before, if its version has not been. Needs the lock."""
    if Validation.objects.filter(version__task=task).exists() or task.submissions.standing().exists():
        request_validation(task, turn=1)


def give_up(task: Task, reason: str) -> None:
    """End the validations of a task that are under way, with no result. Needs the lock."""
    Validation.objects.filter(version__task=task, state=Validation.State.RUNNING).update(
        state=Validation.State.FAILED, reason=reason, finished_at=timezone.now()
    )
    run_endings.cancel_all(Run.objects.filter(version__task=task, kind=RunKind.REFERENCE), reason)


def _recipe_fault(run: Run) -> Findings:
    return quarantined(
        QuarantineCause(run.metrics.get("quarantine_cause", QuarantineCause.OTHER)), run.reason
    )


def _gold_to_show(findings: Findings, runs: list[Run]) -> Run | None:
    """The gold run that is most like a submission's: with control tests if those get them."""
    wanted = findings.has_controls
    golds = [run for run in runs if run.role == ReferenceRole.GOLD]
    return min(
        golds, key=lambda run: ReferencePayload.from_json(run.payload).controls != wanted, default=None
    )


def _findings(task: Task, validation: Validation, runs: list[Run]) -> Findings:
    stored = dict(StoredOutcome.objects.filter(run__in=runs).values_list("run_id", "data"))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for run in runs:
        outcomes[run.role].append(Outcome.from_json(stored[run.pk]))
    findings = task.type.validate(validation.version.content, dict(outcomes))
    if task.manual_review and findings.quarantine and runs:
        findings.warnings.append(findings.quarantine)
        findings.quarantine = ""
    return findings


def _open_task(task: Task, validation: Validation) -> None:
    if validation.state == Validation.State.FAILED:
        reason = f"The task could not be validated. {validation.reason}"
        for run in Run.objects.filter(version=validation.version, status=Run.Status.WAITING):
            run_endings.end(run, Run.Status.FINISHED, verdict=Verdict.ERROR, reason=reason)
        return
    task.validation, task.was_ready = validation, validation.state == Validation.State.READY
    if task.is_in_use:
        task.state = validation.state
    task.save(update_fields=["validation", "state", "was_ready"])
    regrading.regrade_stale(task)
    Benchmark.touch(task.benchmark_id)
