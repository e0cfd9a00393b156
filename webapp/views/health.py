"""The task health page."""

from collections import Counter
from statistics import median_low
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from evaluations.models import Benchmark, Role
from evaluations.services.tasks import health, recipes, regression_checks
from evaluations.task_types import TASK_TYPES
from evaluations.wording import count
from webapp.access import Request, allow

PAGE_SIZE = 100
FILTERS = {
    "ready": "Ready",
    "quarantined": "Quarantined",
    "pending": "Not validated",
    "flaky": "Flaky tests",
    "thin": f"Under {health.FEW_TESTS} tests",
    "warnings": "Warnings",
}


@allow(Role.MAINTAINER)
@require_http_methods(["GET", "HEAD", "POST"])
def task_health(request: Request, benchmark: Benchmark) -> HttpResponse:
    if request.POST.get("action") == "regressions":
        changed = count(regression_checks.turn_on(benchmark), "task")
        messages.success(request, f"Regression checks are now on for {changed} more.")
        return redirect(request.get_full_path())
    if request.method == "POST":
        messages.success(request, f"Validating {count(health.validate_unready(benchmark), 'task')}.")
        return redirect(request.get_full_path())
    present = set(benchmark.tasks.exclude(version=None).values_list("task_type", flat=True))
    types = [name for name in TASK_TYPES if name in present]
    task_type = request.GET.get("type", "") if request.GET.get("type") in types else ""
    show = request.GET.get("show", "") if request.GET.get("show") in FILTERS else ""
    overview = health.overview_of(benchmark, task_type, show)
    page: Page[Any] = Paginator(overview.shown_ids, PAGE_SIZE).get_page(request.GET.get("page"))
    page.object_list = health.health_of(benchmark, task_type, list(page))
    found = overview.concerns
    context = {
        "page": page,
        "total": overview.total,
        "found": dict(found),
        "filters": [(name, label, found[name]) for name, label in FILTERS.items()],
        "show": show,
        "types": types,
        "task_type": task_type,
        "recipe_types": recipes.recipe_types(),
        "without_regression_checks": regression_checks.tasks_without(benchmark).count(),
        "busy": overview.states["validating"],
        "unready": overview.states["pending"] or overview.states["quarantined"],
        "median_tests": _median(overview.required_tests),
        "median_lines": _median(overview.gold_lines),
        "median_prompt": _median(overview.prompt_chars),
    }
    return render(request, "recipes/health.html", context)


def _median(values: Counter[int | None]) -> int | None:
    known = [value for value in values.elements() if value is not None]
    return median_low(known) if known else None
