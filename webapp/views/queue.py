"""The queue page, and the health check."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import DatabaseError, InterfaceError
from django.db.models import Count, Max, Q, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from evaluations.models import Role, Run, Tool, Worker
from evaluations.run_kinds import RUN_TRAITS
from evaluations.services.grading import bulk
from evaluations.services.people import permissions, visibility
from evaluations.services.people.roles import benchmarks_with_role, visible_tools
from evaluations.services.queueing import status
from evaluations.wording import count
from webapp.access import Request, Rule, allow
from webapp.parameters import whole_number, words
from webapp.views.cancelling import ask_about_dependents

PAGE_SIZE = 50
FILTERS = ("benchmark", "kind", "tool")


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
    in_view = _filtered(request, managed)
    tabs = {
        "open": in_view.filter(status__in=Run.OPEN).order_by("-lease", "status", "turn", "pk"),
        "failed": status.failed(in_view).order_by("-pk"),
    }
    tab = "failed" if request.GET.get("show") == "failed" else "open"
    if request.method == "POST":
        chosen = _chosen(request, tabs[tab])
        if tab == "open" and (question := ask_about_dependents(request, chosen, request.get_full_path())):
            return question
        _act(request, chosen, retry=tab == "failed")
        return redirect(request.get_full_path())
    # The buttons for all runs carry the newest one's id, so that they leave alone what comes later.
    named = tabs[tab].aggregate(number=Count("pk"), newest=Max("pk"))
    unsettled = managed.filter(Q(status__in=Run.OPEN) | Q(pk__in=status.failed(managed).values("pk")))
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
        "named": named,
        "filtered": any(words(request, name) for name in FILTERS),
        "benchmarks": benchmarks_with_role(request.user, Role.MAINTAINER),
        "kinds": [(kind, traits.label) for kind, traits in RUN_TRAITS.items()],
        "tools": Tool.objects.filter(
            Q(pk__in=unsettled.values("submission__tool"))
            | Q(pk__in=unsettled.values("episode__tool"))
            | Q(pk__in=visible_tools(request.user).filter(pk=whole_number(request, "tool")))
        ),
        "counts": {name: each.count() for name, each in tabs.items()},
        "obstacle": status.obstacle_to(managed),
        "page": page,
        "rows": status.explain(page),
        "workers": [(worker, worker in answering, busy.get(worker.name, 0)) for worker in workers],
    }
    return render(request, "queue/queue.html", context)


def _filtered(request: Request, runs: QuerySet[Run]) -> QuerySet[Run]:
    if slug := words(request, "benchmark"):
        runs = runs.filter(benchmark__slug=slug)
    if kind := words(request, "kind"):
        runs = runs.filter(kind=kind)
    if words(request, "tool"):
        tool = whole_number(request, "tool")
        runs = runs.filter(Q(submission__tool=tool) | Q(episode__tool=tool))
    return runs


def _chosen(request: Request, shown: QuerySet[Run]) -> QuerySet[Run]:
    def ids(name: str) -> list[str]:
        return [pk for pk in request.POST.getlist(name) if pk.isdecimal() and len(pk) < 18]

    if "all" not in request.POST:
        return shown.filter(pk__in=ids("run"))
    return shown.filter(pk__lte=ids("all")[0]) if ids("all") else shown


def _act(request: Request, shown: QuerySet[Run], *, retry: bool) -> None:
    if not shown.exists():
        messages.info(request, "No run was chosen, or those chosen have moved on since.")
        return
    if not retry:
        messages.success(request, f"Cancelled {count(bulk.cancel(shown, request.user), 'run')}.")
        return
    retried, refusals = bulk.retry(shown, request.user)
    messages.success(request, f"Retrying {count(retried, 'run')}.")
    for reason, times in refusals.items():
        messages.warning(request, f"{count(times, 'run')} left out. {reason}")
