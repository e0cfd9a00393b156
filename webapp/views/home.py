"""The benchmarks that a reader may see, and for a newcomer, the sample being graded."""

from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.services.boards import leaderboards
from evaluations.services.people import permissions
from evaluations.services.people.roles import visible_benchmarks
from evaluations.services.queueing.status import progress_of, stall_of
from evaluations.task_types import TASK_TYPES
from evaluations.verdicts import Verdict
from webapp.access import Rule, allow

LEADERS = 3
RECENT = 5


@allow(Rule.ANYONE)
def home(request: HttpRequest) -> HttpResponse:
    benchmarks = list(visible_benchmarks(request.user))
    if not benchmarks and not request.user.is_authenticated:
        return redirect_to_login("/")
    open_runs = Run.objects.filter(benchmark__in=benchmarks, status__in=Run.OPEN)
    context: dict[str, Any] = {"busy": open_runs.exists(), "stalled": stall_of(open_runs)}
    context["archived"] = [benchmark for benchmark in benchmarks if benchmark.archived]
    only = benchmarks[0] if len(benchmarks) == 1 else None
    benchmarks = [benchmark for benchmark in benchmarks if not benchmark.archived]
    if only and only.bundled and not only.archived and permissions.may_administer(request.user):
        return render(request, "pages/welcome.html", context | _tour(only))
    benchmarks.sort(key=lambda benchmark: benchmark.bundled)
    context["cards"] = [
        (benchmark, progress_of(benchmark), leaderboards.scored_types(benchmark)) for benchmark in benchmarks
    ]
    return render(request, "pages/home.html", context)


def _tour(sample: Benchmark) -> dict[str, Any]:
    submissions = Submission.objects.filter(task__benchmark=sample).select_related("task", "tool", "run")
    running = list(submissions.filter(run__status=Run.Status.RUNNING)[:2])
    finished = submissions.filter(run__status=Run.Status.FINISHED).order_by("-run__finished_at")
    return {
        "sample": sample,
        "progress": progress_of(sample),
        "recent": [*running, *finished[: RECENT - len(running)]],
        "boards": [
            (TASK_TYPES[name], leaderboards.board_of(sample, name).rows[:LEADERS])
            for name in leaderboards.scored_types(sample)
        ],
        "failure": submissions.filter(verdict=Verdict.UNRESOLVED).order_by("pk").first(),
        "first_task": sample.tasks.in_use().exclude(state=Task.State.QUARANTINED).first(),
        "local": sample.runs.filter(sandbox="local").exists(),
    }
