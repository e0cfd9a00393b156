"""A benchmark's name, archiving and deletion, and the history of such changes."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role
from evaluations.services.cleaning import benchmark_settings, deleting
from evaluations.services.people.changes import visible_changes
from webapp.access import Request, Rule, allow
from webapp.forms.cleaning import SettingsForm
from workers.process import pruning

RECENT = 10
PAGE_SIZE = 50


@allow(Role.MAINTAINER)
def settings_page(request: Request, benchmark: Benchmark) -> HttpResponse:
    stored = {name: getattr(benchmark, name) for name in SettingsForm.base_fields}
    form = SettingsForm(request.POST if request.method == "POST" else None, initial=stored)
    if form.is_valid():
        try:
            changed = benchmark_settings.change(benchmark, request.user, **form.cleaned_data)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Saved." if changed else "Nothing was changed.")
            return redirect("benchmark_settings", benchmark.slug)
    context = {"form": form, "changes": benchmark.changes.all()[:RECENT]}
    return render(request, "cleaning/settings.html", context, status=400 if form.is_bound else 200)


@allow(Role.MAINTAINER)
@require_POST
def archive(request: Request, benchmark: Benchmark) -> HttpResponse:
    try:
        benchmark_settings.change(benchmark, request.user, archived=request.POST.get("archived") == "yes")
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{benchmark} is {'archived' if benchmark.archived else 'open'}.")
    return redirect("benchmark_settings", benchmark.slug)


@allow(Role.MAINTAINER)
def delete(request: Request, benchmark: Benchmark) -> HttpResponse:
    typed, contents = request.POST.get("slug", "").strip(), deleting.contents_of(benchmark)
    if typed == benchmark.slug:
        pruning.delete_benchmark(benchmark, request.user)
        messages.success(request, f"Deleted {benchmark}, with its {contents}.")
        return redirect("home")
    refused = request.method == "POST"
    context = {"contents": contents, "typed": typed, "refused": refused}
    return render(request, "cleaning/delete.html", context, status=400 if refused else 200)


@allow(Rule.SIGNED_IN)
@require_safe
def history(request: Request) -> HttpResponse:
    page = Paginator(visible_changes(request.user), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "cleaning/history.html", {"page": page, "changes": page, "everything": True})
