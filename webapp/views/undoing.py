"""Taking back an import of scores, a mined repository or a release."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, ReportedScore, Role, Submission
from evaluations.services.boards import releases, score_imports
from evaluations.services.cleaning import deleting
from webapp.access import Request, allow
from webapp.forms.cleaning import ReleaseForm


@allow(Role.MAINTAINER)
@require_POST
def undo_import(request: Request, benchmark: Benchmark, import_id: int) -> HttpResponse:
    try:
        messages.success(request, score_imports.undo(score_imports.find(benchmark, import_id), request.user))
    except InputError as error:
        messages.error(request, str(error))
    return redirect("reported", benchmark.slug)


@allow(Role.MAINTAINER)
@require_POST
def remove_score(request: Request, benchmark: Benchmark, score_id: int) -> HttpResponse:
    if score := ReportedScore.objects.filter(task__benchmark=benchmark, pk=score_id).first():
        messages.success(request, score_imports.remove_score(score, request.user))
    else:
        messages.info(request, "That score has been removed already.")
    return redirect(f"{reverse('reported', args=[benchmark.slug])}?show=all")


@allow(Role.MAINTAINER)
def remove_repository(request: Request, benchmark: Benchmark, repository_id: int) -> HttpResponse:
    repository = get_object_or_404(benchmark.mined_repositories, pk=repository_id)
    if request.method == "POST":
        try:
            went = deleting.remove_repository(repository, request.user, with_tasks="tasks" in request.POST)
        except InputError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, f"Removed {repository}, with its {went}.")
        return redirect("mine", benchmark.slug)
    tasks = deleting.tasks_mined_from(repository)
    context = {
        "repository": repository,
        "candidates": repository.candidates.count(),
        "tasks": tasks.count(),
        "submissions": Submission.objects.filter(task__in=tasks).count(),
    }
    return render(request, "cleaning/remove_repository.html", context)


@allow(Role.MAINTAINER)
def release_page(request: Request, benchmark: Benchmark, release_id: int) -> HttpResponse:
    release = get_object_or_404(benchmark.releases, pk=release_id)
    stored = {"note": release.note, "withdrawal": release.withdrawal}
    form = ReleaseForm(request.POST if request.method == "POST" else None, initial=stored)
    shown_at = f"{reverse('leaderboards', args=[benchmark.slug])}?{urlencode({'release': release.name})}"
    if form.is_valid():
        changed = releases.annotate(release, request.user, **form.cleaned_data)
        messages.success(request, "Saved." if changed else "Nothing was changed.")
        return redirect(shown_at)
    context = {"form": form, "release": release, "shown_at": shown_at, "section": "leaderboards"}
    return render(request, "cleaning/release.html", context, status=400 if form.is_bound else 200)
