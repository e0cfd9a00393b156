"""The queue page, and the health check."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import DatabaseError, InterfaceError
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from evaluations.models import Run, Worker
from evaluations.services.grading import bulk
from evaluations.services.people import permissions, visibility
from evaluations.services.queueing import status
from evaluations.wording import count
from webapp.access import Request, Rule, allow

PAGE_SIZE = 50


@allow(Rule.ANYONE)
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    """Ready means that the database answers: uploads are kept safe even while no worker does."""
    try:
        obstacles = list(status.answering_workers().values_list("obstacle", flat=True))
    except (DatabaseError, InterfaceError):
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok", "workers": len(obstacles), "held_up": sum(map(bool, obstacles))})


@allow(Rule.SIGNED_IN)
@require_http_methods(["GET", "HEAD", "POST"])
def queue(request: Request) -> HttpResponse:
    managed = permissions.managed_runs(request.user)
    tabs = {
        "open": managed.filter(status__in=Run.OPEN).order_by("-lease", "status", "turn", "pk"),
        "failed": status.failed(managed).order_by("-pk"),
    }
    tab = "failed" if request.GET.get("show") == "failed" else "open"
    if request.method == "POST":
        _act(request, tabs[tab], retry=tab == "failed")
        return redirect(request.get_full_path())
    listed = (
        tabs[tab]
        .select_related("benchmark", "version__task", "submission__tool")
        .defer("version__data", "version__prompt")
    )
    page = Paginator(listed, PAGE_SIZE).get_page(request.GET.get("page"))
    busy = dict(Run.objects.filter(status=Run.Status.RUNNING).values_list("worker").annotate(Count("pk")))
    answering = set(status.answering_workers())
    workers = Worker.objects.order_by("name") if visibility.sees_workers(request.user) else []
    context = {
        "tab": tab,
        "counts": {name: each.count() for name, each in tabs.items()},
        "obstacle": status.obstacle_to(managed),
        "page": page,
        "rows": status.explain(page),
        "workers": [(worker, worker in answering, busy.get(worker.name, 0)) for worker in workers],
    }
    return render(request, "queue/queue.html", context)


def _act(request: Request, shown: QuerySet[Run], *, retry: bool) -> None:
    if "all" not in request.POST:
        shown = shown.filter(
            pk__in=[pk for pk in request.POST.getlist("run") if pk.isdecimal() and len(pk) < 18]
        )
    if not retry:
        messages.success(request, f"Cancelled {count(bulk.cancel(shown, request.user), 'run')}.")
        return
    retried, refusals = bulk.retry(shown, request.user)
    messages.success(request, f"Retrying {count(retried, 'run')}.")
    for reason, times in refusals.items():
        messages.warning(request, f"{count(times, 'run')} left out. {reason}")
