"""Queues work that should have been queued, in case a process died between a change and what follows it."""

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q

from evaluations.models import Run, Submission, Task, Validation
from evaluations.models.assistants import Episode, Launch
from evaluations.run_kinds import RunKind
from evaluations.services.assistants import episodes, launches
from evaluations.services.grading import counting, regrading, validating
from evaluations.services.tasks import pending_changes
from evaluations.verdicts import Verdict


def sweep() -> None:
    """Safe at any time and from many hosts at once. It never undoes what a person cancelled.

    The exception is a recipe change, since benchmark.toml is saved and no task may be left behind it.
    """
    pending_changes.request_lost_runs()
    for task_id in sorted(_tasks_left_behind()):
        _catch_up(task_id)
    left_behind = Episode.objects.filter(
        Q(run__verdict=Verdict.ERROR) | Q(launch=None, run__started_at__isnull=False),
        submission=None,
        run__version__question_digest=F("task__version__question_digest"),
    ).exclude(run__status__in=Run.OPEN)
    for episode in left_behind.select_related("run"):
        episodes.episode_ended(episode.run)
    for launch_id in Launch.objects.filter(state=Launch.State.RUNNING).values_list("pk", flat=True):
        launches.advance(launch_id)


def _tasks_left_behind() -> set[int]:
    running = Validation.objects.filter(state=Validation.State.RUNNING)
    open_references = Run.objects.filter(kind=RunKind.REFERENCE, status__in=Run.OPEN)
    unconcluded = running.exclude(Exists(open_references.filter(validation=OuterRef("pk"))))
    stranded = Run.objects.filter(status=Run.Status.WAITING).exclude(version__in=running.values("version"))
    unvalidated = Task.objects.filter(state=Task.State.PENDING, was_ready=True).exclude(
        Exists(Validation.objects.filter(version=OuterRef("version")))
    )
    graded = (
        Submission.objects.standing().filter(run__kind=RunKind.GRADE).exclude(task__state__in=Task.SET_ASIDE)
    )
    other_validation = Q(run__validation=None) | ~Q(run__validation=F("task__validation"))
    stale = graded.filter(
        ~Q(run__version=F("task__version")) | (Q(task__validation__isnull=False) & other_validation)
    )
    return {
        *unconcluded.values_list("version__task", flat=True),
        *stranded.values_list("version__task", flat=True),
        *unvalidated.values_list("pk", flat=True),
        *stale.values_list("task", flat=True),
    }


@transaction.atomic
def _catch_up(task_id: int) -> None:
    counting.lock_task(task_id)
    for validation in Validation.objects.filter(version__task=task_id, state=Validation.State.RUNNING):
        validating.conclude(validation)
    task = Task.objects.get(pk=task_id)
    if task.version is None:
        return
    regrading.regrade_stale(task)
    never_tried = task.is_in_use and task.was_ready and not task.version.validations.exists()
    if never_tried or task.version.runs.filter(status=Run.Status.WAITING).exists():
        validating.request_validation(task, turn=1)
