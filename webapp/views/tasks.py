"""A benchmark's tasks, and one task with its prompt."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Submission, Task, Validation
from evaluations.run_kinds import RunKind
from evaluations.services.people import permissions, visibility
from evaluations.services.queueing.status import progress_of, stall_of
from evaluations.services.tasks import retiring
from evaluations.task_types import TASK_TYPES, types_that_give_away
from evaluations.trees.mirror import EMPTY_TREE
from evaluations.verdicts import Verdict
from evaluations.wording import count
from webapp.access import Request, allow
from webapp.parameters import words
from webapp.redirects import refuse
from webapp.views.reviews import gate_context

PAGE_SIZE = 50
TABS = ("prompt", "submissions", "gold", "validation")


@allow(Role.VIEWER)
def task_list(request: Request, benchmark: Benchmark) -> HttpResponse:
    tasks = benchmark.tasks.accepted()
    counts = dict(tasks.order_by().values_list("task_type").annotate(Count("pk")))
    chosen = {name: words(request, name) for name in ("task_type", "state", "repo")}
    tasks = tasks.filter(**{name: value for name, value in chosen.items() if value})
    if query := words(request, "q"):
        titled = visibility.tasks_titled(request.user, benchmark, query).values("key")
        tasks = tasks.filter(Q(key__icontains=query) | Q(key__in=titled))
    page = Paginator(tasks, PAGE_SIZE).get_page(request.GET.get("page"))
    progress = progress_of(benchmark)
    context = {
        "page": page,
        "rows": _rows(request, list(page)),
        "types": [(TASK_TYPES[name], counts[name]) for name in TASK_TYPES if name in counts],
        "total": sum(counts.values()),
        "states": [choice for choice in Task.State.choices if choice[0] != Task.State.PROPOSED],
        "repos": benchmark.tasks.accepted()
        .exclude(repo="")
        .order_by("repo")
        .values_list("repo", flat=True)
        .distinct(),
        "chosen": chosen,
        "query": query,
        "progress": progress,
        "unvalidated": permissions.may_maintain(request.user, benchmark)
        and not progress.open_runs
        and benchmark.tasks.filter(state=Task.State.PENDING).count(),
        "busy": progress.open_runs,
        "stalled": stall_of(benchmark.runs.all()),
    }
    return render(request, "pages/tasks.html", context)


def _rows(request: Request, tasks: list[Task]) -> list[tuple[Task, str, Any]]:
    """Each task with its state and its tally of verdicts."""
    graded = Submission.objects.filter(task__in=tasks, counted=True).exclude(verdict__in=["", Verdict.ERROR])
    tallies = (
        visibility.without_sealed(graded, request.role)
        .values("task")
        .annotate(graded=Count("pk"), resolved=Count("pk", filter=Q(verdict=Verdict.RESOLVED)))
    )
    by_task = {tally["task"]: tally for tally in tallies}
    under_way = Validation.objects.filter(version__task__in=tasks, state=Validation.State.RUNNING)
    titles = visibility.titles_of(request.user, request.benchmark, tasks)
    for task in tasks:
        task.title = titles[task.pk]
    validating = set(under_way.values_list("version", flat=True))
    return [
        (task, "validating" if task.version_id in validating else task.state, by_task.get(task.pk))
        for task in tasks
    ]


@allow(Role.VIEWER)
def task_page(request: Request, task: Task) -> HttpResponse:
    if previous := visibility.locked_behind(request.user, task):
        locked = {"task": task, "previous": previous, "tools": visibility.tools_due_at(task)}
        return render(request, "pages/locked.html", locked)
    version = task.version
    tab = request.GET.get("tab") if request.GET.get("tab") in TABS else "prompt"
    latest = version.validations.order_by("pk").last() if version else None
    # A new prompt keeps the runs of the validation before it.
    ran = latest.gold_run.validation if latest and latest.gold_run else latest
    submissions = task.submissions.select_related("tool", "run", "task").order_by("tool__name", "pk")
    if spoiled := visibility.spoiled_by(request.user, task):
        task.title = spoiled.title
    context = {
        "task": task,
        "spoiled": spoiled,
        "spoilers": [TASK_TYPES[name].label for name in _spoilers_of(task)],
        "version": version,
        "tab": tab if version else "prompt",
        "siblings": Task.objects.filter(benchmark=task.benchmark, key=task.key),
        "page": Paginator(submissions, PAGE_SIZE).get_page(request.GET.get("page")),
        "latest": latest,
        "validating": latest and latest.state == Validation.State.RUNNING,
        "busy": Run.objects.filter(version__task=task, status__in=Run.OPEN).exists(),
        "findings": task.validation.findings if task.validation else None,
        "references": ran.runs.filter(kind=RunKind.REFERENCE).order_by("pk") if ran else [],
        "history": visibility.history_for(request.user, task),
        "retirement": retiring.last_retirement(task),
        "prompt_templates": [f"task_types/{task.task_type}/prompt.html", "pages/prompt.html"],
        **gate_context(request, task),
    }
    if tab == "gold" and version and visibility.may_see_gold(request.user, task):
        # A repository's tests tree is gold with the test patch. Any other holds the tests alone.
        context["before_tests"] = (
            (version.gold_tree or version.base_tree) if version.base_tree else EMPTY_TREE
        )
    return render(request, "pages/task.html", context)


def _spoilers_of(task: Task) -> list[str]:
    siblings = task.benchmark.tasks.filter(key=task.key, task_type__in=types_that_give_away(task.task_type))
    return list(siblings.values_list("task_type", flat=True))


@allow(Role.EVALUATOR)
@require_POST
def open_prompt(request: Request, task: Task) -> HttpResponse:
    visibility.open_prompt(request.user, task)
    return redirect(task)


@allow(Role.MAINTAINER)
@require_POST
def retire(request: Request, task: Task) -> HttpResponse:
    """Retires the task, or with `undo` restores it."""
    act, done = (retiring.restore, "Restored") if "undo" in request.POST else (retiring.retire, "Retired")
    try:
        tasks = act(task, request.user, request.POST.get("reason", ""))
    except InputError as error:
        return refuse(request, error, redirect(f"{task.get_absolute_url()}?tab=validation"))
    what = f"the {count(len(tasks), 'checkpoint')} of {task.chain}" if task.chain else task
    messages.success(request, f"{done} {what}.")
    return redirect(task)
