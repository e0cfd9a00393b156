"""The page of a run of any kind. A submission's page is that of its current run."""

import shlex
from collections.abc import Callable
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import render
from django_htmx.http import HTMX_STOP_POLLING, HttpResponseClientRefresh

from evaluations.models import Role, Run, Submission
from evaluations.run_kinds import RunKind
from evaluations.services.grading import reviewing
from evaluations.services.grading.solutions import trees_of
from evaluations.services.people import permissions, visibility
from evaluations.services.queueing.status import runs_ahead, stall_of
from evaluations.services.storage.assets import open_asset
from evaluations.verdicts import Findings
from webapp.access import Request, allow
from webapp.parameters import whole_number, words
from webapp.presenters.test_results import broken_elsewhere, compare_tests
from webapp.presenters.uploads import UPLOAD_SHOWN_BYTES, as_plain_text
from webapp.views import logs, reviews

Context = dict[str, Any]

TESTS_PER_PAGE = 100
LIMITS = {
    "timeout_seconds": ("time limit", "s"),
    "memory_mb": ("memory limit", "MB"),
    "disk_mb": ("disk limit", "MB"),
    "processes": ("process limit", ""),
    "cpus": ("CPU limit", ""),
}


@allow(Role.VIEWER)
def submission_page(request: Request, submission: Submission) -> HttpResponse:
    if submission.run is None:
        raise Http404
    return _page(request, submission.run)


@allow(Role.VIEWER)
def run_page(request: Request, run: Run) -> HttpResponse:
    return _page(request, run)


@allow(Role.VIEWER)
def run_status(request: Request, run: Run) -> HttpResponse:
    """What an open page polls for. One that is not reading the logs reloads when the run ends."""
    sealed = run.submission and visibility.hides_result(request.user, run.submission)
    if sealed or not (run.is_open or "stay" in request.GET):
        return HttpResponseClientRefresh()
    context = _status(request, run) | {"stay": "stay" in request.GET, "polled": True}
    if "after" in request.GET and context["may_read"]:
        context |= {"steps": logs.steps_of(run), "after": whole_number(request, "after")}
    return render(request, "runs/status.html", context, status=200 if run.is_open else HTMX_STOP_POLLING)


def _page(request: Request, run: Run) -> HttpResponse:
    if run.submission and visibility.hides_result(request.user, run.submission):
        return render(request, "runs/sealed.html", {"submission": run.submission, "why": visibility.SEALED})
    context = _status(request, run)
    tabs = ["logs", "details"]
    if run.submission:
        tabs = ["tests", "diff", "logs", "details", "review"]
    elif run.traits.validates:
        tabs = ["tests", *tabs]
    chosen = request.GET.get("tab")
    tab = chosen if chosen in tabs else _first_tab(run, context["may_read"])
    context |= {
        "tabs": tabs,
        "tab": tab,
        "stay": chosen in ("logs", "diff", "review"),
        "title": f"{run.role} run".capitalize() if run.role else run.traits.label,
        "section": "submissions" if run.submission else "benchmark" if run.traits.validates else "",
        "outcome": run.outcome if tab in ("tests", "details") else None,
    }
    return render(request, "runs/page.html", context | TABS[tab](request, run, context))


def _first_tab(run: Run, may_read: bool) -> str:
    if run.is_open:
        return "diff" if run.submission and not may_read else "logs"
    if run.submission:
        if run.submission.task.manual_review and may_read and run.tree:
            return "logs"
        if run.outcome and (run.outcome.tests or run.outcome.data or not may_read):
            return "tests"
        return "logs" if may_read and logs.steps_of(run) else "diff"
    return "tests" if run.traits.validates and run.outcome and run.outcome.tests else "logs"


def _status(request: Request, run: Run) -> Context:
    submission, task = run.submission, visibility.task_of(run)
    may_read = visibility.may_read_run(request.user, run)
    current = submission is not None and submission.run_id == run.pk
    context: Context = {
        "run": run,
        "submission": submission,
        "task": task,
        "version": run.version,
        "current": current,
        "may_read": may_read,
        "reason": visibility.reason_for(request.user, run),
        "task_title": task and visibility.title_of(request.user, task),
        "may_read_notes": submission and visibility.may_read_notes(request.user, submission),
        "may_cancel": run.is_open and permissions.may_cancel(request.user, run),
        **(reviews.gate_context(request, task) if task else {}),
    }
    if submission and current:
        context["decision"] = submission.override and submission.history.filter(action="override").last()
        if not context["decision"]:
            context["reason"] = visibility.result_for(request.user, submission).reason
        context["may_rerun"] = (
            run.traits.grades_patch
            and not (run.is_open or submission.withdrawn or submission.outdated)
            and permissions.may_rerun(request.user, submission)
        )
    if run.is_open:
        context["stalled"] = stall_of(Run.objects.filter(pk=run.pk))
        context["ahead"] = runs_ahead(run) if run.status == Run.Status.QUEUED else 0
        context["step"] = run.steps.filter(finished_at=None).last() if may_read else None
    if run.status == Run.Status.WAITING and run.version:
        references = run.version.runs.filter(kind=RunKind.REFERENCE, validation__state="running")
        context["references"] = references.order_by("pk")
    return context


def _tests(request: Request, run: Run, context: Context) -> Context:
    outcome, validation = run.outcome, run.validation
    if outcome is None or not context["may_read"]:
        return {}
    gold_run, baseline = (validation.gold_run, validation.baseline_run) if validation else (None, None)
    results = compare_tests(
        outcome,
        validation.findings if validation else Findings(),
        gold_run.outcome if gold_run else None,
        baseline.outcome if baseline else None,
    )
    results = broken_elsewhere(context["task"].type.broken_elsewhere(outcome), results)
    query = words(request, "q")
    wanted = [result for result in results if query.casefold() in result.id.casefold()]
    page = Paginator(wanted, TESTS_PER_PAGE).get_page(request.GET.get("page"))
    return {"page": page, "total": len(results), "query": query}


def _diff(request: Request, run: Run, context: Context) -> Context:
    submission = run.submission
    assert submission
    if not visibility.may_see_patch(request.user, submission):
        return {"patch_hidden": visibility.PATCH_HIDDEN}
    _, start, solution = trees_of(submission)
    found: Context = {"start": start, "solution": solution, "version": run.version or submission.version}
    if not solution:
        found["upload"] = as_plain_text(open_asset(submission.patch).read(UPLOAD_SHOWN_BYTES))
    if submission.transcript and context["may_read_notes"]:
        found["transcript"] = as_plain_text(open_asset(submission.transcript).read(UPLOAD_SHOWN_BYTES))
        found["transcript_cut"] = submission.transcript.size > UPLOAD_SHOWN_BYTES
    beside = request.GET.get(
        "beside", "transcript" if "transcript" in found else context["show_gold"] and "gold"
    )
    possible = {"gold": found["version"].gold_tree, "transcript": "transcript" in found}
    found["gold_beside"] = possible["gold"] if context["show_gold"] and beside == "gold" else ""
    return found | {"beside": beside if possible.get(beside) else ""}


def _logs(request: Request, run: Run, context: Context) -> Context:
    return logs.tab_context(request, run) if context["may_read"] else {}


def _details(request: Request, run: Run, context: Context) -> Context:
    took = run.finished_at - run.started_at if run.finished_at and run.started_at else None
    return {
        "seconds": took and took.total_seconds(),
        "base_commit": run.version and run.version.task.type.base_commit(run.version.content),
        "environment": [
            (value, *LIMITS.get(name, (name.replace("_", " "), "")))
            for name, value in run.environment.items()
            if value
        ],
        "command": _grade_command(run.submission) if run.submission and run.traits.grades_patch else "",
    }


def _grade_command(submission: Submission) -> str:
    task = submission.task
    flags = {
        "benchmark": task.benchmark.slug,
        "task": task.key,
        "task_type": task.task_type,
        "tool_name": submission.tool.name,
    }
    options = [f"--{name}={value}" for name, value in flags.items()]
    return shlex.join(["goldrun", "grade", f"submission-{submission.pk}.patch", *options])


def _review(request: Request, run: Run, context: Context) -> Context:
    submission = run.submission
    assert submission
    others = reviewing.review_queue(request.benchmark).exclude(pk=submission.pk)
    return {
        "history": submission.history.all(),
        "runs": submission.runs.order_by("-pk"),
        "overrides": reviewing.OVERRIDES,
        "may_withdraw": permissions.may_withdraw(request.user, submission),
        "may_agree": permissions.may_agree_to_withdrawal(request.user, submission),
        "had_verdict": reviewing.has_had_verdict(submission),
        "may_correct": permissions.may_correct(request.user, submission),
        "next_review": context["maintainer"]
        and (others.filter(pk__gt=submission.pk).first() or others.first()),
    }


TABS: dict[str, Callable[[Request, Run, Context], Context]] = {
    "tests": _tests,
    "diff": _diff,
    "logs": _logs,
    "details": _details,
    "review": _review,
}
