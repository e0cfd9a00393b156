"""The review queue, and what reviewers and maintainers do."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_http_methods, require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run, Submission, Task
from evaluations.models.reviews import HistoryEntry
from evaluations.services.grading import rebuilding, reviewing, validating
from evaluations.services.people import permissions, visibility
from evaluations.wording import count
from webapp.access import Request, allow
from webapp.forms.corrections import CorrectionForm
from webapp.redirects import refuse
from webapp.views.cancelling import ask_about_dependents

PAGE_SIZE = 50


def gate_context(request: Request, task: Task) -> dict[str, Any]:
    """What a page needs to show a task's gold, or the gate before it."""
    access = visibility.gold_access(request.user, task)
    return {
        "show_gold": access == visibility.GoldAccess.OPEN,
        "gold_access": access,
        "tools_waiting": lambda: visibility.tools_waiting(task),
        "evaluator": permissions.may_evaluate(request.user, request.benchmark),
        "maintainer": permissions.may_maintain(request.user, request.benchmark),
    }


@allow(Role.MAINTAINER)
def review_queue(request: Request, benchmark: Benchmark) -> HttpResponse:
    waiting = reviewing.review_queue(benchmark).select_related("task", "tool", "run")
    history = HistoryEntry.objects.filter(task__benchmark=benchmark).select_related(
        "task", "submission__tool"
    )
    show_history = request.GET.get("tab") == "history"
    rows: Any = history.order_by("-pk") if show_history else waiting.prefetch_related("history")
    context = {
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "waiting": waiting.count(),
        "show_history": show_history,
    }
    return render(request, "reviews/queue.html", context)


@allow(Role.EVALUATOR)
@require_POST
def open_gold(request: Request, task: Task) -> HttpResponse:
    try:
        visibility.open_gold(request.user, task)
    except InputError as error:
        raise PermissionDenied(str(error)) from error
    return _back(request, f"{task.get_absolute_url()}?tab=gold")


@allow(Role.EVALUATOR)
@require_POST
def review(request: Request, submission: Submission) -> HttpResponse:
    action, reason = request.POST.get("action", ""), request.POST.get("reason", "")
    rules = {
        "flag": permissions.may_flag,
        "withdraw": permissions.may_withdraw,
        "decline": permissions.may_agree_to_withdrawal,
    }
    if not rules.get(action, permissions.may_override)(request.user, submission):
        raise PermissionDenied("This needs the maintainer role.")
    acts: dict[str, Callable[..., object]] = {
        "flag": reviewing.flag,
        "withdraw": reviewing.withdraw,
        "decline": reviewing.decline_withdrawal,
        "confirm": reviewing.confirm,
        "restore": reviewing.restore,
    }
    was_waiting, back = submission.needs_review, redirect(f"{submission.get_absolute_url()}?tab=review")
    try:
        if action in acts:
            acts[action](submission, request.user, reason)
        else:
            reviewing.override(submission, request.user, request.POST.get("verdict", ""), reason)
    except InputError as error:
        return refuse(request, error, back)
    if action == "withdraw" and submission.withdrawal_asked:
        messages.success(request, "A maintainer has been asked. Until one agrees, it keeps counting.")
    else:
        left = reviewing.review_queue(request.benchmark).count() if was_waiting else 0
        messages.success(request, f"Saved. {count(left, 'submission')} left to review." if left else "Saved.")
    return back


@allow(Role.EVALUATOR)
@require_http_methods(["GET", "HEAD", "POST"])
def correct(request: Request, submission: Submission) -> HttpResponse:
    if not permissions.may_correct(request.user, submission):
        raise PermissionDenied("Only a maintainer, or the evaluator who stated them, can correct these.")
    form = CorrectionForm(submission, request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            reviewing.correct(submission, request.user, form.cleaned_data["reason"], **form.corrections())
        except InputError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "Corrected." if form.corrections() else "Nothing was changed.")
            return redirect(f"{submission.get_absolute_url()}?tab=review")
    context = {"form": form, "submission": submission, "section": "submissions"}
    return render(request, "reviews/correct.html", context, status=400 if form.is_bound else 200)


@allow(Role.EVALUATOR)
@require_POST
def rerun(request: Request, submission: Submission) -> HttpResponse:
    if not permissions.may_rerun(request.user, submission):
        raise PermissionDenied("This needs the maintainer role.")
    try:
        reviewing.rerun(submission, request.user)
    except InputError as error:
        messages.error(request, str(error))
    return redirect(submission)


@allow(Role.EVALUATOR)
@require_POST
def cancel(request: Request, run: Run) -> HttpResponse:
    if not permissions.may_cancel(request.user, run):
        raise PermissionDenied("Only a maintainer can cancel someone else's run.")
    if question := ask_about_dependents(request, Run.objects.filter(pk=run.pk), run.get_absolute_url()):
        return question
    try:
        reviewing.cancel(run, request.user)
    except InputError as error:
        messages.error(request, str(error))
    return _back(request, run.get_absolute_url())


@allow(Role.MAINTAINER)
@require_POST
def manual_review(request: Request, task: Task) -> HttpResponse:
    manual = request.POST.get("manual") == "on"
    back = redirect(f"{task.get_absolute_url()}?tab=validation")
    try:
        reviewing.set_manual_review(task, request.user, manual, request.POST.get("reason", ""))
    except InputError as error:
        return refuse(request, error, back)
    return back


@allow(Role.MAINTAINER)
@require_POST
def validate_task(request: Request, task: Task) -> HttpResponse:
    if task.version_id and "rebuild" in request.POST:
        rebuilding.request_rebuild(task)
    elif task.version_id:
        validating.request_validation(task, again=True)
    return redirect(f"{task.get_absolute_url()}?tab=validation")


@allow(Role.MAINTAINER)
@require_POST
def validate_tasks(request: Request, benchmark: Benchmark) -> HttpResponse:
    for turn, task in enumerate(benchmark.tasks.filter(state=Task.State.PENDING)):
        validating.request_validation(task, turn=turn)
    return redirect(benchmark)


def _back(request: Request, otherwise: str) -> HttpResponse:
    target = request.POST.get("next", "")
    safe = target.startswith("/") and url_has_allowed_host_and_scheme(target, None)
    return redirect(target if safe else otherwise)
