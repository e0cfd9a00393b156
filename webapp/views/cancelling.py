"""The question that comes before cancelling runs for which submissions wait."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evaluations.digests import digest_of
from evaluations.models import Run
from evaluations.services.grading import bulk


def ask_about_dependents(request: HttpRequest, chosen: QuerySet[Run], back: str) -> HttpResponse | None:
    """The page that names them, unless there is none or this request answers that very page."""
    dependents = list(bulk.dependents(chosen).select_related("task", "tool"))
    shown = digest_of([each.pk for each in dependents])
    if not dependents or request.POST.get("dependents") == shown:
        return None
    fields = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in ("csrfmiddlewaretoken", "dependents")
    ]
    context = {"dependents": dependents, "fields": [*fields, ("dependents", shown)], "back": back}
    return render(request, "queue/dependents.html", context)
