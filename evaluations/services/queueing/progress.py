"""How far a benchmark's validating and grading have come."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.services.queueing import queue, status
from evaluations.verdicts import Verdict

PATIENCE = timedelta(seconds=15)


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
    tasks = benchmark.tasks.aggregate(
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
    obstacle = status.obstacle_to(runs)
    return Stall(obstacle) if obstacle or is_stalled(runs) else None


def is_stalled(runs: QuerySet[Run]) -> bool:
    """Whether some of these runs have waited a while, with nobody there to take them."""
    now = timezone.now()
    return (
        runs.filter(status__in=Run.OPEN, created_at__lt=now - PATIENCE).exists()
        and not status.answering_workers().exists()
        and not Run.objects.filter(status=Run.Status.RUNNING, lease_expires_at__gt=now).exists()
    )
