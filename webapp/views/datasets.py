"""Creating a benchmark, importing into it and exporting from it."""

import tempfile
from dataclasses import asdict
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db import transaction
from django.http import FileResponse, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role
from evaluations.payloads import ImportPayload
from evaluations.run_kinds import RunKind
from evaluations.services.boards.reported_scores import DISAGREES, compare, scores_of, totals_of
from evaluations.services.people import permissions
from evaluations.services.tasks import browser_imports, exporting
from webapp.access import Request, Rule, allow
from webapp.forms.datasets import BenchmarkForm, ExportForm, ImportForm, ImportOptionsForm
from webapp.middleware.limits import large_upload

ROWS_A_PAGE = 100


@allow(Rule.ADMINISTRATOR)
def new_benchmark(request: Request) -> HttpResponse:
    form = BenchmarkForm(request.POST if request.method == "POST" else None)
    if not form.is_valid():
        return render(request, "datasets/new.html", {"form": form}, status=400 if form.is_bound else 200)
    with transaction.atomic():
        benchmark = form.save()
        benchmark.memberships.create(user=request.user, role=Role.MAINTAINER)
    return redirect("mine" if request.POST.get("then") == "mine" else "import", benchmark.slug)


@large_upload
@allow(Role.MAINTAINER)
def import_files(request: Request, benchmark: Benchmark) -> HttpResponse:
    posted = (request.POST, request.FILES) if request.method == "POST" else ()
    form = ImportForm(benchmark, request.user, *posted)
    if form.is_valid():
        files = [(each.name, each.size, each) for each in form.cleaned_data["files_given"]]
        try:
            source = browser_imports.keep_files(files) if files else {"dataset": form.cleaned_data["dataset"]}
        except InputError as error:
            form.add_error("files_given", str(error))
        else:
            run = browser_imports.preview(benchmark, request.user, form.payload() | source)
            return redirect("import_run", benchmark.slug, run.pk)
    context = {
        "form": form,
        "recent": benchmark.runs.filter(kind=RunKind.IMPORT).order_by("-pk")[:8],
        "has_scores": benchmark.tasks.filter(reported_scores__isnull=False).exists(),
    }
    return render(request, "datasets/import.html", context, status=400 if form.is_bound else 200)


@allow(Role.MAINTAINER)
@never_cache
def import_run(request: Request, benchmark: Benchmark, run_id: int) -> HttpResponse:
    """Follows a preview or an import. Its files are kept, so the options can be corrected."""
    run = get_object_or_404(benchmark.runs, pk=run_id, kind=RunKind.IMPORT)
    form = ImportOptionsForm(benchmark, request.user, initial=asdict(ImportPayload.from_json(run.payload)))
    if run.verdict and form.initial["seen"] != form.stored_digest:
        form.show_stored_text()
    if "confirm" in request.POST:
        try:
            run = browser_imports.confirm(run, request.user)
        except InputError as error:
            messages.error(request, str(error))
        return redirect("import_run", benchmark.slug, run.pk)
    if request.method == "POST":
        form = ImportOptionsForm(benchmark, request.user, request.POST)
        if form.is_valid():
            again = browser_imports.preview(benchmark, request.user, run.payload | form.payload())
            return redirect("import_run", benchmark.slug, again.pk)
    context = {"run": run, "form": form}
    return render(request, "datasets/import_run.html", context, status=400 if form.is_bound else 200)


@allow(Role.MAINTAINER)
@never_cache
def progress(request: Request, benchmark: Benchmark, run_id: int) -> HttpResponse:
    """The fragment that a page polls. When the run ends, the whole page is loaded again."""
    run = get_object_or_404(benchmark.runs, pk=run_id, kind__in=[RunKind.IMPORT, RunKind.MINE])
    return (
        render(request, "datasets/progress.html", {"run": run})
        if run.is_open
        else HttpResponseClientRefresh()
    )


@allow(Role.VIEWER)
def reported_scores(request: Request, benchmark: Benchmark) -> HttpResponse:
    scores = scores_of(benchmark, request.role)
    maintainer = permissions.may_maintain(request.user, benchmark) and not benchmark.archived
    show_all = request.GET.get("show") == "all"
    shown = scores if show_all else scores.filter(DISAGREES)
    page: Page[Any] = Paginator(shown, ROWS_A_PAGE).get_page(request.GET.get("page"))
    page.object_list = compare(benchmark, request.role, only=page)
    context = {
        "page": page,
        "show_all": show_all,
        **totals_of(scores),
        "section": "leaderboards",
        "maintainer": maintainer,
        "imports": benchmark.score_imports.all() if maintainer else [],
    }
    return render(request, "datasets/reported.html", context)


@allow(Role.MAINTAINER)
@never_cache
def export(request: Request, benchmark: Benchmark) -> HttpResponseBase:
    form = ExportForm(request.GET if "format" in request.GET else None)
    if form.is_valid():
        out = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        said = form.cleaned_data
        try:
            name = exporting.export_file(benchmark, said["format"], out, said["task_type"], zipped=False)
        except InputError as error:
            out.close()
            form.add_error(None, str(error))
        else:
            out.seek(0)
            return FileResponse(out, as_attachment=True, filename=name)
    present = exporting.types_in(benchmark)
    types: Any = form.fields["task_type"]
    types.choices = [choice for choice in types.choices if choice[0] in ("", *present)]
    formats = {name: each for name, each in exporting.FORMATS.items() if any(map(each.takes, present))}
    context = {"form": form, "formats": formats}
    return render(request, "datasets/export.html", context, status=400 if form.is_bound else 200)
