"""The benchmarks that a reader may see."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.services.access import visible_benchmarks
from webapp.access import Rule, allow


@allow(Rule.ANYONE)
def home(request: HttpRequest) -> HttpResponse:
    return render(request, "pages/home.html", {"benchmarks": visible_benchmarks(request.user)})
