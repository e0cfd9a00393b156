"""The recipe editor, with its trial runs."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Task
from evaluations.payloads import TrialPayload
from evaluations.recipes.writing import recipe_keys, repo_table
from evaluations.run_kinds import RunKind
from evaluations.services.grading import solutions
from evaluations.services.tasks import importing, pending_changes, recipes, versions
from evaluations.wording import count
from webapp.access import Request, allow
from webapp.forms.recipes import ConfigForm

STOP_POLLING = 286


@allow(Role.MAINTAINER)
@require_http_methods(["GET", "HEAD", "POST"])
def editor(request: Request, benchmark: Benchmark) -> HttpResponse:
    tasks = recipes.tasks_with_recipes(benchmark).select_related("version__store")
    trials = benchmark.runs.filter(kind=RunKind.TRIAL).select_related("version__task")
    trial = trials.filter(pk=_number(request, "trial")).first()
    task = tasks.filter(
        pk=trial.version.task_id if trial and trial.version else _number(request, "task")
    ).first()
    task = task or tasks.filter(state=Task.State.QUARANTINED).first() or tasks.first()
    tried = TrialPayload.from_json(trial.payload) if trial else TrialPayload(benchmark.config)
    text = tried.config
    initial = {"task": task, "config": text, "seen": tried.seen}
    form = ConfigForm(benchmark, request.user, request.POST or None, initial=initial)
    if form.is_valid():
        task, text = form.cleaned_data["task"] or task, form.cleaned_data["config"]
        try:
            if "save" in request.POST:
                return _save(request, form, task)
            if "try" in request.POST and task:
                run = recipes.start_trial(task, text, request.user, form.cleaned_data["seen"])
                return redirect(f"{request.path}?trial={run.pk}#trial")
        except InputError as error:
            form.refuse(error)
    context = {"form": form, "task": task, "unsaved": text != benchmark.config}
    if task and not form.errors:
        context |= _shown_recipe(task, text)
    if trial and not form.is_bound:
        context |= {"trial": trial, "steps": recipes.trial_steps(trial)}
    return render(request, "recipes/editor.html", context, status=400 if form.errors else 200)


@allow(Role.MAINTAINER)
@require_GET
def trial_status(request: Request, run: Run) -> HttpResponse:
    trial = get_object_or_404(Run.objects.select_related("version__task"), pk=run.pk, kind=RunKind.TRIAL)
    context = {"trial": trial, "steps": recipes.trial_steps(trial)}
    return render(request, "recipes/trial.html", context, status=200 if trial.is_open else STOP_POLLING)


def _number(request: Request, name: str) -> int:
    value = request.GET.get(name, "")
    return int(value) if value.isdecimal() and len(value) < 10 else 0


def _save(request: Request, form: ConfigForm, task: Task | None) -> HttpResponse:
    form.check_not_overtaken()
    benchmark = request.benchmark
    before = versions.coming_digests(benchmark.tasks.all())
    importing.configure(benchmark, form.cleaned_data["config"], form.cleaned_data["seen"], in_background=True)
    changed = len(versions.coming_digests(benchmark.tasks.all()).items() - before.items())
    got = "will get" if pending_changes.are_many(benchmark) else "got"
    effect = (
        f"{count(changed, 'task')} {got} a new version, to be validated." if changed else "No recipe changed."
    )
    edited = form.is_change(form.cleaned_data["config"])
    messages.success(request, f"Saved. {effect}" if edited else "You changed nothing, so nothing was saved.")
    return redirect(reverse("recipes", args=[benchmark.slug]) + (f"?task={task.pk}" if task else ""))


def _shown_recipe(task: Task, text: str) -> dict[str, Any]:
    try:
        saved = text == task.benchmark.config
        version = solutions.current_version(task)
        recipe = (versions.coming_content(version) if saved else recipes.content_under(version, text)).recipe
    except InputError as error:
        return {"recipe_error": str(error)}
    return {"recipe": recipe, "as_toml": repo_table(task.repo, recipe_keys(recipe))}
