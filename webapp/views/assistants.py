"""Launching headless assistants, and watching them work."""

from django.core.paginator import Paginator
from django.db.models import Count, Q, Sum
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django.views.decorators.vary import vary_on_headers
from django_htmx.http import HttpResponseClientRefresh

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role
from evaluations.services.assistants import launches, ors_sessions, repeating
from evaluations.task_types import live_task_types
from evaluations.verdicts import Verdict
from webapp.access import Request, allow
from webapp.forms.assistants import LaunchForm, ResumeForm
from webapp.redirects import refuse

ATTEMPTS_A_PAGE = 100


@allow(Role.MAINTAINER)
def assistants(request: Request, benchmark: Benchmark) -> HttpResponse:
    form = LaunchForm(request.POST if request.method == "POST" else None, benchmark, request.user)
    if form.is_valid():
        try:
            ors_sessions.check_workers()
            return redirect(form.launch())
        except InputError as error:
            form.add_error(None, str(error))
    resolved = Count("episodes", filter=Q(episodes__submission__verdict=Verdict.RESOLVED))
    rows = benchmark.launches.select_related("tool").annotate(
        resolved=resolved, cost=Sum("episodes__cost_usd")
    )
    context = {
        "form": form,
        "launches": rows.order_by("-pk"),
        "has_tasks": launches.open_tasks(benchmark).exists(),
        "no_tasks_text": f"They take tasks of the types {', '.join(live_task_types())}. "
        "Import some, or mend the quarantined ones.",
        "no_docker": ors_sessions.workers_problem(),
        "address": request.build_absolute_uri("/").rstrip("/"),
    }
    return render(request, "assistants/assistants.html", context)


@allow(Role.MAINTAINER)
@vary_on_headers("HX-Request")
def launch(request: Request, benchmark: Benchmark, launch_id: int) -> HttpResponse:
    launch = get_object_or_404(benchmark.launches.select_related("tool"), pk=launch_id)
    busy, polled = launches.is_busy(launch), request.headers.get("HX-Target") == "progress"
    if polled and not busy:
        return HttpResponseClientRefresh()
    attempts = launches.attempts_of(launch)
    results = [each.episode.submission for each in attempts if each.done and each.episode]
    context = {
        "launch": launch,
        "busy": busy,
        "page": Paginator(attempts, ATTEMPTS_A_PAGE).get_page(request.GET.get("page")),
        "done": len(results),
        "resolved": sum(each.verdict == Verdict.RESOLVED for each in results if each),
        "totals": launch.episodes.aggregate(
            cost=Sum("cost_usd"), input=Sum("input_tokens"), output=Sum("output_tokens")
        ),
    }
    return render(request, "assistants/progress.html" if polled else "assistants/launch.html", context)


@allow(Role.MAINTAINER)
@require_POST
def cancel(request: Request, benchmark: Benchmark, launch_id: int) -> HttpResponse:
    launch = get_object_or_404(benchmark.launches, pk=launch_id)
    if "repeats" in request.POST:
        repeating.stop(launch)
    else:
        launches.cancel(launch)
    return redirect(launch)


@allow(Role.MAINTAINER)
@require_POST
def resume(request: Request, benchmark: Benchmark, launch_id: int) -> HttpResponse:
    launch, form = get_object_or_404(benchmark.launches, pk=launch_id), ResumeForm(request.POST)
    try:
        if not form.is_valid():
            raise InputError("The budget must be a number.")
        ors_sessions.check_workers()
        launches.resume(launch, form.cleaned_data["budget_usd"])
    except InputError as error:
        return refuse(request, error, redirect(launch))
    return redirect(launch)
