"""The list of submissions, and their files."""

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import render

from evaluations.models import Benchmark, Role, Run, Submission, Tool
from evaluations.models.submissions import VERDICT_CHOICES
from evaluations.services.people.visibility import PATCH_HIDDEN, may_read_notes, may_see_patch, without_sealed
from evaluations.services.queueing.status import progress_of, running_scores, stall_of
from evaluations.services.storage.assets import open_asset
from evaluations.task_types import TASK_TYPES
from webapp.access import Request, allow
from webapp.parameters import whole_number, words

PAGE_SIZE = 50
SCORES_SHOWN = 12


@allow(Role.VIEWER)
def submission_list(request: Request, benchmark: Benchmark) -> HttpResponse:
    everything = submissions = Submission.objects.filter(task__benchmark=benchmark)
    task_type, verdict, query = (words(request, name) for name in ("task_type", "verdict", "q"))
    if task_type:
        submissions = submissions.filter(task__task_type=task_type)
    if tool := whole_number(request, "tool"):
        submissions = submissions.filter(tool=tool)
    if query:
        submissions = submissions.filter(task__key__icontains=query)
    scores = running_scores(without_sealed(submissions, request.role))
    if verdict == "open":
        submissions = submissions.filter(run__status__in=Run.OPEN)
    elif verdict:
        submissions = without_sealed(submissions, request.role).filter(verdict=verdict)
    by_task = request.GET.get("order") == "task"
    submissions = submissions.order_by(*(["task", "tool", "pk"] if by_task else ["-pk"]))
    present = set(benchmark.tasks.order_by().values_list("task_type", flat=True).distinct())
    progress = progress_of(benchmark)
    rows = submissions.select_related("task", "tool", "run")
    context = {
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "scores": scores[:SCORES_SHOWN],
        "more_scores": len(scores[SCORES_SHOWN:]),
        "types": [TASK_TYPES[name] for name in TASK_TYPES if name in present],
        "tools": Tool.objects.filter(pk__in=everything.values("tool")),
        "verdicts": [*VERDICT_CHOICES, ("open", "Being graded")],
        "chosen": {"task_type": task_type, "verdict": verdict, "tool": tool, "q": query, "by_task": by_task},
        "progress": progress,
        "busy": progress.open_runs,
        "stalled": stall_of(benchmark.runs.all()),
    }
    return render(request, "pages/submissions.html", context)


@allow(Role.VIEWER)
def patch_file(request: Request, submission: Submission) -> FileResponse:
    if not may_see_patch(request.user, submission):
        raise PermissionDenied(PATCH_HIDDEN)
    name = f"submission-{submission.pk}.patch"
    return FileResponse(
        open_asset(submission.patch), as_attachment=True, filename=name, content_type="text/x-diff"
    )


@allow(Role.EVALUATOR)
def transcript_file(request: Request, submission: Submission) -> FileResponse:
    if not may_read_notes(request.user, submission):
        raise PermissionDenied("This transcript shows a task that your own work has not reached.")
    if submission.transcript is None:
        raise Http404
    name = f"submission-{submission.pk}-transcript.txt"
    return FileResponse(open_asset(submission.transcript), as_attachment=True, filename=name)
