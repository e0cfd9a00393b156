"""Blind review. No response to a reviewer names a tool, an author or a submission."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Tool
from evaluations.models.merge_reviews import MergeReview
from evaluations.services.evaluating import blind_review
from evaluations.services.people import permissions
from evaluations.task_types import TASK_TYPES
from webapp.access import Request, allow
from webapp.forms.blind_review import MergeForm
from webapp.presenters.blind_diffs import blind_files

PAGE_SIZE = 50


@allow(Role.EVALUATOR)
@require_http_methods(["GET", "HEAD", "POST"])
def start(request: Request, benchmark: Benchmark) -> HttpResponse:
    if request.method == "POST":
        return _next(request, benchmark, request.POST.get("type", ""))
    present = set(blind_review.reviewable_tasks(benchmark).values_list("task_type", flat=True))
    mine = MergeReview.objects.filter(task__benchmark=benchmark, user=request.user)
    context = {
        "open": blind_review.open_review(benchmark, request.user),
        "types": [
            (each, len(blind_review.patches_for(benchmark, request.user, name)))
            for name, each in TASK_TYPES.items()
            if name in present
        ],
        "done": mine.filter(would_merge__isnull=False).count(),
        "maintainer": permissions.may_maintain(request.user, benchmark),
    }
    return render(request, "blind/start.html", context)


@allow(Role.EVALUATOR)
@require_http_methods(["GET", "HEAD", "POST"])
def patch(request: Request, benchmark: Benchmark, key: UUID) -> HttpResponse:
    review = get_object_or_404(MergeReview, key=key, task__benchmark=benchmark, user=request.user)
    if review.finished_at:
        messages.info(request, "You have finished that review, and an answer cannot be changed.")
        return redirect("blind_review", benchmark.slug)
    tools = (
        Tool.objects.filter(submissions__task__benchmark=benchmark).distinct().values_list("name", "model")
    )
    files = blind_files(*blind_review.trees_under(review), [name for names in tools for name in names])
    form = MergeForm(files, request.POST if request.method == "POST" else None)
    try:
        if "skip" in request.POST:
            blind_review.skip(review)
            return _next(request, benchmark, review.task.task_type)
        if form.is_valid():
            blind_review.answer(
                review, form.cleaned_data["reason"], form.cleaned_data["note"], form.comments()
            )
            messages.success(request, "Your review is saved.")
            if "stop" in request.POST:
                return redirect("blind_review", benchmark.slug)
            return _next(request, benchmark, review.task.task_type)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("blind_review", benchmark.slug)
    context = {
        "prompt": review.version.prompt,
        "form": form,
        "files": [
            (file, [(name, row, form.data.get(name, ""), form.errors.get(name)) for name, row in file.rows])
            for file in files
        ],
    }
    return render(request, "blind/review.html", context, status=400 if form.is_bound else 200)


@allow(Role.MAINTAINER)
@require_safe
def findings(request: Request, benchmark: Benchmark) -> HttpResponse:
    """Every answer, with the tool's name."""
    answered = MergeReview.objects.filter(task__benchmark=benchmark, would_merge__isnull=False)
    rows = answered.select_related("task", "submission__tool").order_by("-finished_at", "-pk")
    return render(
        request, "blind/findings.html", {"page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))}
    )


def _next(request: Request, benchmark: Benchmark, task_type: str) -> HttpResponse:
    if review := blind_review.take_next(benchmark, request.user, task_type):
        return redirect(review)
    messages.info(request, "No such patch is left for you to review.")
    return redirect("blind_review", benchmark.slug)
