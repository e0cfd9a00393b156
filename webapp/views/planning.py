"""The card that says how many tasks a comparison takes."""

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

from evaluations.models import Benchmark, Role
from evaluations.scoring.planning import make_plan
from evaluations.services.boards.leaderboards import board_of, scored_types
from evaluations.task_types import DEFAULT_TASK_TYPE, TASK_TYPES
from webapp.access import Request, allow
from webapp.forms.planning import USUAL_GAP_POINTS, PlanForm
from webapp.parameters import words


@allow(Role.EVALUATOR)
@require_safe
@vary_on_headers("HX-Request")
def plan(request: Request, benchmark: Benchmark) -> HttpResponse:
    scored = scored_types(benchmark)
    task_type = words(request, "type") or next(iter(scored), DEFAULT_TASK_TYPE)
    if task_type not in TASK_TYPES:
        raise Http404
    form = PlanForm({"gap": USUAL_GAP_POINTS} | request.GET.dict())
    context = {
        "form": form,
        "task_type": TASK_TYPES[task_type],
        "task_types": [TASK_TYPES[name] for name in dict.fromkeys([*scored, task_type])],
        "plan": form.is_valid() and make_plan(board_of(benchmark, task_type), *form.shares()),
    }
    part = "HX-Request" in request.headers
    return render(request, "boards/parts/plan.html" if part else "boards/plan.html", context)
