"""A run's logs: their lines on demand, the search, the comparison with gold, and the download."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render

from evaluations.models import Role, Run, Step
from evaluations.run_kinds import ReferenceRole, StepRole
from evaluations.services.people import visibility
from evaluations.services.storage.logs import log_sources, steps_of, stream_log, stream_steps
from webapp.access import Request, allow
from webapp.parameters import whole_number, words
from webapp.presenters import logs
from webapp.presenters.log_comparison import compare_logs

LINES_AFTER_A_LINK = 300
LINES_TO_CATCH_UP = 2000


def tab_context(request: Request, run: Run) -> dict[str, Any]:
    steps = steps_of(run)
    context: dict[str, Any] = {"steps": steps, "comparable": bool(steps and _gold_run(run))}
    context["controls"] = _controls(run)
    if query := words(request, "q").partition("\n")[0]:
        matches, more = logs.search(steps, query)
        return context | {"query": query, "matches": matches, "more_matches": more}
    if "compare" in request.GET and context["comparable"]:
        return context | {"comparing": True, "pairs": [step for step, _ in _pairs(run)]}

    focus = next((step for step in steps if step.pk == whole_number(request, "step")), None)
    line = whole_number(request, "line")
    if test := words(request, "test"):
        match = logs.find_test(_own_steps(run), test)
        focus, line = (match.step, match.line.number) if match else (None, 0)
        context["unmentioned"] = None if match else test
    if focus and line:
        context |= {"line": line, "window": logs.window_before(focus, line + LINES_AFTER_A_LINK)}
    failed = next((step for step in _own_steps(run) if step.exit_code), None)
    return context | {"focus": focus or failed or (steps[-1] if steps else None), "listing": True}


@allow(Role.VIEWER)
def log_lines(request: Request, run: Run, step_id: int) -> HttpResponse:
    _check(request, run)
    step = get_object_or_404(Step, run__in=log_sources(run), pk=step_id)
    line = whole_number(request, "line")
    if "offset" in request.GET:
        window, towards = logs.window_from(step, whole_number(request, "offset"), line), "later"
    else:
        window, towards = logs.window_before(step, line or None), "earlier" if line else ""
    # A live log catches up by itself, but only so far past the line `follow`: a flood would freeze it.
    since = whole_number(request, "follow")
    following = since if since and window.following - since < LINES_TO_CATCH_UP else 0
    context = {"run": run, "window": window, "towards": towards, "following": following}
    return render(request, "logs/window.html", context)


@allow(Role.VIEWER)
def log_comparison(request: Request, run: Run, step_id: int) -> HttpResponse:
    _check(request, run)
    for step, gold_step in _pairs(run):
        if step.pk == step_id:
            start = whole_number(request, "row")
            theirs = logs.whole_log(gold_step) if gold_step else b""
            excerpt = compare_logs(
                theirs, logs.whole_log(step), start, _controls(run) + _controls(_gold_run(run))
            )
            context = {"run": run, "step": step, "gold_step": gold_step, "excerpt": excerpt, "start": start}
            return render(request, "logs/comparison.html", context)
    raise Http404


@allow(Role.VIEWER)
def log_file(request: Request, run: Run) -> StreamingHttpResponse:
    """One step's bytes with `step`, and otherwise every step under its heading."""
    _check(request, run)
    if "step" in request.GET:
        step = get_object_or_404(Step, run__in=log_sources(run), pk=whole_number(request, "step"))
        content, name = stream_log(step), f"run-{run.pk}-step-{step.pk}.log"
    else:
        content, name = stream_steps(steps_of(run)), f"run-{run.pk}.log"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingHttpResponse(content, content_type="text/plain; charset=utf-8", headers=headers)


def _check(request: Request, run: Run) -> None:
    if not visibility.may_read_run(request.user, run):
        raise PermissionDenied("These logs are closed to you.")


def _own_steps(run: Run) -> list[Step]:
    """The steps that gave the run's result: those of its last try, without a gold control."""
    steps = list(
        Step.objects.filter(run=run.cached_from_id or run.pk).exclude(
            role__in=[StepRole.GOLD_CONTROL, StepRole.BASE_CONTROL, StepRole.MEASURE]
        )
    )
    return [step for step in steps if step.try_number == steps[-1].try_number]


def _gold_run(run: Run) -> Run | None:
    found = run.validation.gold_run if run.validation else None
    return found if found and found.role == ReferenceRole.GOLD and found != run and not run.is_open else None


def _controls(run: Run | None) -> list[str]:
    return run.version.task.type.names_of_controls(run.outcome) if run and run.version and run.outcome else []


def _counterpart(step: Step, theirs: list[Step]) -> Step | None:
    """Another release may have given the same command another name."""
    alike = [each for each in theirs if each.name == step.name]
    alike += [each for each in theirs if step.command and each.command == step.command]
    return next(iter(alike), None)


def _pairs(run: Run) -> list[tuple[Step, Step | None]]:
    """Each step with its like in gold's run. Only one of the two runs may have built the snapshot."""
    gold_run = _gold_run(run)
    theirs = _own_steps(gold_run) if gold_run else []
    pairs = []
    for step in _own_steps(run):
        if match := _counterpart(step, theirs):
            theirs.remove(match)
        if match or step.exit_code:
            pairs.append((step, match))
    return pairs
