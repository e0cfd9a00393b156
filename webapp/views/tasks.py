from django.http import HttpResponse
from django.shortcuts import render

from evaluations.models import Benchmark, Role
from webapp.access import Request, allow


@allow(Role.VIEWER)
def task_list(request: Request, benchmark: Benchmark) -> HttpResponse:
    return render(request, "pages/tasks.html", {"tasks": benchmark.tasks.all()[:50]})
