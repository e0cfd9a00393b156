"""What a report says of a benchmark beside its results."""

from evaluations.models import Benchmark, Submission, Task
from evaluations.models.audits import StoredFinding
from evaluations.scoring.doubts import Circumstances


def circumstances_of(benchmark: Benchmark, task_type: str) -> Circumstances:
    """As of now, also for a release: a doubt that came up after it was frozen is still a doubt about it."""
    tasks = benchmark.tasks.filter(task_type=task_type)
    unreviewed = Submission.objects.filter(task__in=tasks, counted=True, needs_review=True)
    return Circumstances(
        quarantined=tasks.filter(state=Task.State.QUARANTINED).count(),
        retired=tasks.filter(state=Task.State.RETIRED).count(),
        questioned_tasks=set(
            StoredFinding.objects.open().filter(task__in=tasks).values_list("task", flat=True)
        ),
        unreviewed_tasks=set(unreviewed.values_list("task", flat=True)),
    )
