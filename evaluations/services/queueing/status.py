"""What the queue holds, how far a benchmark's work has come, and why each run waits."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from evaluations.models import Benchmark, Run, Submission, Task, Validation, Worker
from evaluations.models.submissions import NEEDS_NEW_ATTEMPT
from evaluations.run_kinds import RunKind
from evaluations.services.queueing import queue
from evaluations.verdicts import Verdict
from evaluations.wording import count

PATIENCE = timedelta(seconds=15)
OUTLIVED = "Its task has changed since, and its sandbox is gone. The tool needs a new attempt."


def failed(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Those that ended without a result, leaving out what has been tried again since."""
    ended_badly = Q(verdict=Verdict.ERROR) | Q(status=Run.Status.CANCELLED)
    of_submission = Q(submission__run=F("pk"), submission__withdrawn=False, submission__outdated=False)
    of_task = Q(kind=RunKind.REFERENCE, validation__gold_run=F("pk"), version__task__version=F("version"))
    later = Validation.objects.filter(version=OuterRef("version"), pk__gt=OuterRef("validation"))
    unvalidated = Q(version__task__validation=None) & ~Exists(later)
    spent = Submission.objects.filter(NEEDS_NEW_ATTEMPT, counted=True).exclude(
        task__state=Task.State.QUARANTINED
    )
    return runs.filter(
        (ended_badly & (of_submission | (of_task & unvalidated))) | Q(pk__in=spent.values("run"))
    ).exclude(version__task__state=Task.State.RETIRED)


def answering_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - timedelta(seconds=queue.lease_seconds()))


def obstacle_to(runs: QuerySet[Run]) -> str:
    """Why none of the workers that answer can take some of these runs. Empty if one can, or none answers."""
    obstacle, held_up = _held_up(runs)
    return obstacle if held_up.exists() else ""


def _held_up(runs: QuerySet[Run]) -> tuple[str, QuerySet[Run]]:
    """The least hindered worker's obstacle, and those of the runs that it keeps waiting."""
    workers = list(answering_workers().order_by("-takes_sample", "name"))
    if not workers or not all(worker.obstacle for worker in workers):
        return "", runs.none()
    best = workers[0]
    waiting = runs.filter(status__in=[Run.Status.WAITING, Run.Status.QUEUED])
    return best.obstacle, waiting.exclude(queue.within_reach(best.obstacle, best.takes_sample))


def explain(runs: Iterable[Run]) -> list[tuple[Run, str]]:
    """Each run with a sentence on where it stands."""
    runs = list(runs)
    staffed = answering_workers().exists()
    _, held_up = _held_up(Run.objects.filter(pk__in=[run.pk for run in runs]))
    held_up_ids = set(held_up.values_list("pk", flat=True))
    places: dict[str, dict[int, int]] = {}

    def why(run: Run) -> str:
        if run.status == Run.Status.WAITING:
            return "Its task is being validated first."
        if run.status == Run.Status.RUNNING:
            return f"On {run.worker}" + (f", try {run.tries} of {run.max_tries}." if run.tries > 1 else ".")
        if run.status != Run.Status.QUEUED:
            if run.verdict not in ("", Verdict.ERROR):
                return OUTLIVED
            return run.reason
        if not staffed:
            return "No worker is answering. Start one with `goldrun worker`."
        if run.pk in held_up_ids:
            return "No worker can start its sandbox."
        if run.not_before and run.not_before > timezone.now():
            return f"It will be tried again shortly. {run.reason}"
        if run.queue not in places:
            places[run.queue] = {
                pk: at for at, pk in enumerate(queue.claimable(run.queue).values_list("pk", flat=True))
            }
        ahead = places[run.queue].get(run.pk, 0)
        return f"Behind {count(ahead, 'run')}." if ahead else "Next, once a worker has a free slot."

    return [(run, why(run)) for run in runs]


@dataclass(frozen=True)
class Progress:
    tasks: int
    ready: int
    quarantined: int
    submissions: int
    waiting: int  # Submissions whose run has not ended.
    open_runs: int

    @property
    def graded(self) -> int:
        return self.submissions - self.waiting

    @property
    def validated(self) -> int:
        return self.ready + self.quarantined


@dataclass(frozen=True)
class Stall:
    obstacle: str  # What keeps the workers from some runs. Without one, no worker answers.


def progress_of(benchmark: Benchmark) -> Progress:
    runs = benchmark.runs.filter(status__in=Run.OPEN).aggregate(
        open_runs=Count("pk"), waiting=Count("submission", distinct=True)
    )
    tasks = benchmark.tasks.in_use().aggregate(
        tasks=Count("pk"),
        ready=Count("pk", filter=Q(state=Task.State.READY)),
        quarantined=Count("pk", filter=Q(state=Task.State.QUARANTINED)),
    )
    return Progress(submissions=Submission.objects.filter(task__benchmark=benchmark).count(), **tasks, **runs)


def running_scores(submissions: QuerySet[Submission]) -> list[dict[str, Any]]:
    """For each tool, how many of its counted submissions have a verdict so far, and how many resolved."""
    rows = (
        submissions.filter(counted=True)
        .values("tool", "tool__name")
        .annotate(
            resolved=Count("pk", filter=Q(verdict=Verdict.RESOLVED)),
            graded=Count("pk", filter=~Q(verdict__in=["", Verdict.ERROR])),
            total=Count("pk"),
        )
        .order_by("-resolved", "tool__name")
    )
    return [{**row, "open": row["total"] - row["graded"]} for row in rows]


def runs_ahead(run: Run) -> int:
    return queue.claimable(run.queue).filter(Q(turn__lt=run.turn) | Q(turn=run.turn, pk__lt=run.pk)).count()


def stall_of(runs: QuerySet[Run]) -> Stall | None:
    obstacle = obstacle_to(runs)
    return Stall(obstacle) if obstacle or is_stalled(runs) else None


def is_stalled(runs: QuerySet[Run]) -> bool:
    """Whether some of these runs have waited a while, with nobody there to take them."""
    now = timezone.now()
    return (
        runs.filter(status__in=Run.OPEN, created_at__lt=now - PATIENCE).exists()
        and not answering_workers().exists()
        and not Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__gt=now).exists()
    )
