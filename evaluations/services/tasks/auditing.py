"""Audits stored tasks, and keeps their findings. Callers show those to maintainers only."""

import logging
from collections.abc import Iterable
from functools import lru_cache

from django.contrib.auth.models import User
from django.db import DatabaseError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluations.audit import material
from evaluations.audit.checking import RULES_VERSION, Auditor
from evaluations.audit.findings import PROMPT_KINDS, Finding, FindingKind
from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Task, Version
from evaluations.models.audits import Audit, StoredFinding
from evaluations.payloads import ProbePayload
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting
from evaluations.services.queueing import queue
from evaluations.services.storage import mirrors
from evaluations.task_types import TASK_TYPES
from evaluations.trees.mirror import Mirror

logger = logging.getLogger(__name__)

CATCH_UP_TASKS = 20


def is_audited(task: Task) -> bool:
    """Whether an audit applies to it at all."""
    return task.type.has_repository_recipe and task.version_id is not None


def audit_task(task: Task) -> list[StoredFinding]:
    """Bring the task's findings up to date, and give the open ones. That is quick if they are already.

    The reading is done before anything is locked, so call this outside a transaction.
    """
    this = Task.objects.filter(pk=task.pk)
    if stale := unaudited(this).first() or this.filter(audit__problem__gt="").first():
        assert stale.version
        _store(stale, _auditor(stale).findings(stale.version.prompt))
    return list(open_findings(task))


def audit_quietly(task: Task) -> None:
    """For work that must go on whatever the audit meets. `Audit.problem` says if it failed."""
    try:
        audit_task(task)
    except DatabaseError:
        logger.warning("The audit of %s was not stored, and will be done again.", task)
    except Exception as error:
        logger.exception("%s could not be audited", task)
        _store(Task.objects.get(pk=task.pk), [], f"The audit failed with {type(error).__name__}.")


def catch_up() -> None:
    """Audit a few of the validated tasks that have no audit yet, such as those of an earlier release."""
    for task in unaudited(Task.objects.exclude(validation=None))[:CATCH_UP_TASKS]:
        audit_quietly(task)


def unaudited(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Those whose findings are missing, or were read from another version or validation."""
    audits = Audit.objects.filter(
        task=OuterRef("pk"), version=OuterRef("version"), rules_version=RULES_VERSION
    )
    same = Q(Exists(audits.filter(validation=OuterRef("validation"))))
    unvalidated = Q(Exists(audits.filter(validation=None)), validation=None)
    names = [name for name, task_type in TASK_TYPES.items() if task_type.has_repository_recipe]
    return tasks.filter(task_type__in=names).exclude(version=None).exclude(same | unvalidated)


def audit_prompt(task: Task, prompt: str) -> list[Finding]:
    """What the task's open findings about its prompt would be with this one. Nothing is stored."""
    if not is_audited(task):
        return []
    dismissed = set(task.audit_findings.exclude(dismissed_at=None).values_list("identity", flat=True))
    return [finding for finding in _auditor(task).findings(prompt) if finding.identity not in dismissed]


def interface_section(task: Task) -> str:
    """Markdown for `audit.interface.with_interface`, or "" where the tests need nothing new."""
    return _auditor(task).interface() if is_audited(task) else ""


def open_findings(task: Task) -> QuerySet[StoredFinding]:
    return StoredFinding.objects.open().filter(task=task)


def open_findings_in(benchmark: Benchmark, *, about_prompt: bool = False) -> QuerySet[StoredFinding]:
    found = StoredFinding.objects.open().filter(task__benchmark=benchmark)
    return found.filter(kind__in=PROMPT_KINDS) if about_prompt else found


@transaction.atomic
def dismiss(finding: StoredFinding, user: User | None, reason: str) -> None:
    """It stays dismissed in every later audit that finds the same thing."""
    if not reason.strip():
        raise InputError("Say why this finding does not matter.")
    _set_dismissal(finding, dismissed_at=timezone.now(), dismissed_by=user, dismissal_reason=reason.strip())


@transaction.atomic
def reopen(finding: StoredFinding) -> None:
    _set_dismissal(finding, dismissed_at=None, dismissed_by=None, dismissal_reason="")


def why_not_probed(task: Task) -> str:
    """Why the task cannot be probed, or "" if it can."""
    if not is_audited(task):
        return f"{task.type.label} tasks are not probed."
    if task.state_in_use != Task.State.READY or task.manual_review:
        return "Only a ready task that is graded by its tests can be probed."
    return "" if task.version and task.version.gold_tree else "The task has no gold to probe."


@transaction.atomic
def request_probe(task: Task, user: User | None = None, *, mutants: int | None = None, turn: int = 0) -> Run:
    """Queue a run that tries wrong versions of gold, unless one is open already."""
    task = counting.lock_task(task.pk)
    if reason := why_not_probed(task):
        raise InputError(reason)
    under_way = Run.objects.filter(version=task.version, kind=RunKind.PROBE, status__in=Run.OPEN).first()
    payload = ProbePayload(mutants) if mutants else ProbePayload()
    return under_way or queue.enqueue(
        task.benchmark, RunKind.PROBE, payload, user, version=task.version, turn=turn
    )


def latest_probe(task: Task) -> Run | None:
    """Its `reason` says how many mutants were tried. None if the task's code and tests were never probed."""
    if not (version := task.version):
        return None
    same = {f"version__{name}": getattr(version, name) for name in ("start_tree", "gold_tree", "tests_tree")}
    return Run.objects.filter(version__task=task, kind=RunKind.PROBE, **same).order_by("pk").last()


def record_probe(version: Version, findings: Iterable[Finding]) -> None:
    """Replace the findings of earlier probes. The caller holds the task's lock."""
    version.task.audit_findings.filter(kind=FindingKind.WEAK_TESTS).update(current=False, probed="")
    _save(version.task, findings, probed=_probed_code(version))
    Benchmark.touch(version.task.benchmark_id)


def _probed_code(version: Version) -> str:
    return digest_of(version.start_tree, version.gold_tree, version.tests_tree)


def _auditor(task: Task) -> Auditor:
    version = task.version
    assert version
    found = task.validation.findings.fail_to_pass if task.validation else []
    targets = tuple(found or task.type.listed_tests(version.content)[0])
    trees = version.base_tree, version.start_tree, version.gold_tree or version.start_tree, version.tests_tree
    return _read(mirrors.open_mirror(version), trees, targets, not task.type.prompt_is_for_pasting)


@lru_cache(maxsize=4)
def _read(
    mirror: Mirror, trees: tuple[str, str, str, str], targets: tuple[str, ...], holds_answer: bool
) -> Auditor:
    """Kept, since a prompt is checked again and again while it is typed."""
    base, start, gold, tests = trees
    read = material.from_trees(mirror, base=base, start=start, gold=gold, tests=tests, targets=targets)
    return Auditor(read, prompt_holds_answer=holds_answer)


@transaction.atomic
def _store(task: Task, findings: list[Finding], problem: str = "") -> None:
    now = counting.lock_task(task.pk)
    if not task.version or (now.version_id, now.validation_id) != (task.version_id, task.validation_id):
        return  # It changed while it was read, and is still among the unaudited.
    before = set(open_findings(task).values_list("identity", flat=True))
    task.audit_findings.update(current=Q(probed=_probed_code(task.version)))
    _save(task, findings)
    task.audit_findings.filter(current=False, dismissed_at=None, probed="").delete()
    read_from = {"version": task.version, "validation": task.validation, "rules_version": RULES_VERSION}
    _, is_first = Audit.objects.update_or_create(task=task, defaults=read_from | {"problem": problem})
    if is_first or before != set(open_findings(task).values_list("identity", flat=True)):
        Benchmark.touch(task.benchmark_id)


def _save(task: Task, findings: Iterable[Finding], probed: str = "") -> None:
    rows = {
        finding.identity: StoredFinding(
            task=task,
            identity=finding.identity,
            kind=finding.kind,
            subject=finding.subject,
            detail=finding.detail,
            stored_evidence=finding.evidence.to_json(),
            probed=probed,
        )
        for finding in findings
    }
    StoredFinding.objects.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["task", "identity"],
        update_fields=["detail", "stored_evidence", "current", "probed"],
    )


def _set_dismissal(finding: StoredFinding, **fields: object) -> None:
    task = counting.lock_task(finding.task_id)
    if not StoredFinding.objects.filter(pk=finding.pk).update(**fields):
        raise InputError("This finding is gone, since the task has changed.")
    finding.refresh_from_db()
    Benchmark.touch(task.benchmark_id)
