"""Going through the tasks that need a maintainer's look."""

import json
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import trigger_client_event

from evaluations.audit.findings import FindingKind
from evaluations.audit.interface import with_interface
from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Task, Validation
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import solutions
from evaluations.services.storage import mirrors
from evaluations.services.tasks import auditing, curating, retiring, shared_failures
from evaluations.services.tasks.curating import Seen
from evaluations.wording import count
from webapp.access import Request, allow
from webapp.presenters.patch_text import marked_lines

PAGE_SIZE = 50
SHOWN_TARGETS = 20
TABS = {"waiting": "Waiting", "results": "Same failures", "kept": "Kept in spite of a doubt"}


@allow(Role.MAINTAINER)
@never_cache
def overview(request: Request, benchmark: Benchmark) -> HttpResponse:
    items = curating.items_of(benchmark)
    lists = {
        "waiting": [item for item in items if not item.kept],
        "results": [item for item in items if item.shared],
        "kept": [item for item in items if item.kept],
    }
    tab = request.GET.get("tab", "") if request.GET.get("tab") in TABS else "waiting"
    running = Validation.objects.filter(version__task__benchmark=benchmark, state=Validation.State.RUNNING)
    context = {
        "tab": tab,
        "tabs": [(name, label, len(lists[name])) for name, label in TABS.items()],
        "page": Paginator(lists[tab], PAGE_SIZE).get_page(request.GET.get("page")),
        "first": next(iter(lists["waiting"]), None),
        "retired": benchmark.tasks.filter(state=Task.State.RETIRED).count(),
        "busy": running.count(),
    }
    return render(request, "curating/overview.html", context)


@allow(Role.MAINTAINER)
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def curate(request: Request, task: Task) -> HttpResponse:
    if not auditing.is_audited(task):
        raise Http404
    if request.method != "POST":
        return _page(request, task)
    typed = _typed(request)
    if request.POST.get("action") == "interface":
        stated = with_interface(typed or "", auditing.interface_section(task))
        return _page(request, task, stated, seen=_seen(request))
    try:
        return _act(request, task, typed)
    except InputError as error:
        overtaken = isinstance(error, curating.Overtaken)
        task = Task.objects.get(pk=task.pk)
        seen = None if overtaken else _seen(request)
        return _page(request, task, typed, seen=seen, error=str(error), status=409 if overtaken else 400)


@allow(Role.MAINTAINER)
@require_POST
def findings(request: Request, task: Task) -> HttpResponse:
    """Checks the prompt as it is typed. With `finding`, dismisses that one or opens it again first."""
    if not auditing.is_audited(task):
        raise Http404
    error = ""
    if identity := request.POST.get("finding"):
        stored = task.audit_findings.filter(identity=identity).first() if identity.isalnum() else None
        try:
            if stored is None:
                raise InputError("This finding is gone, since the task has changed.")
            if "reopen" in request.POST:
                auditing.reopen(stored)
            else:
                auditing.dismiss(
                    stored, request.user, retiring.checked_reason(request.POST.get("reason", ""))
                )
        except InputError as refusal:
            error = str(refusal)
    context = _findings(task, _typed(request)) | {"task": task, "findings_error": error}
    return render(request, "curating/findings.html", context)


@allow(Role.MAINTAINER)
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def probe(request: Request, task: Task) -> HttpResponse:
    """Starts a probe, or tells how it stands. Once it has ended, the page asks for the findings again."""
    if request.method == "POST" and not auditing.why_not_probed(task):
        auditing.request_probe(task, request.user)
    context = _probe(task)
    response = render(request, "curating/probe.html", context)
    ended = context["probe"] and not context["probe"].is_open
    return trigger_client_event(response, "probed") if ended else response


def _act(request: Request, task: Task, typed: str | None) -> HttpResponse:
    action, user, seen = request.POST.get("action"), request.user, _seen(request)
    name, benchmark, pk = str(task), task.benchmark, task.pk
    if action == "mend":
        said = "Saved the prompt." + _outdated(curating.mend(task, user, typed or "", seen))
    elif action == "keep":
        said = f"Kept {name}." + _outdated(curating.keep(task, user, seen, typed))
    elif action == "retire":
        curating.retire(task, user, request.POST.get("reason", ""), seen)
        said = f"{'Dropped' if task.state == Task.State.PROPOSED else 'Retired'} {name}."
    elif action == "restore":
        retiring.restore(task, user)
        said = f"Restored {name}."
    else:
        raise InputError("Choose to keep, mend or retire the task.")
    messages.success(request, said)
    if action in ("mend", "restore"):
        return redirect("curate_task", pk)
    following = _neighbours(curating.waiting(benchmark), pk)[1]
    return redirect("curate_task", following.pk) if following else redirect("curate", benchmark.slug)


def _outdated(number: int) -> str:
    return f" That made {count(number, 'submission')} outdated." if number else ""


def _typed(request: Request) -> str | None:
    return request.POST["prompt"].replace("\r\n", "\n") if "prompt" in request.POST else None


def _seen(request: Request) -> Seen:
    answers = request.POST.get("answers", "")
    return Seen(
        request.POST.get("seen", ""), int(answers) if answers.isdecimal() and len(answers) < 10 else 0
    )


def _neighbours(waiting: list[Task], pk: int) -> tuple[Task | None, Task | None]:
    """The waiting tasks before and after this one. The last is followed by the first."""
    before, after = [task for task in waiting if task.pk < pk], [task for task in waiting if task.pk > pk]
    return (before[-1] if before else None), next(iter(after + before), None)


def _page(
    request: Request,
    task: Task,
    typed: str | None = None,
    *,
    seen: Seen | None = None,
    error: str = "",
    status: int = 200,
) -> HttpResponse:
    auditing.audit_quietly(task)
    version = solutions.current_version(task)
    mirror, fixed = mirrors.open_mirror(version), version.gold_tree or version.base_tree
    stored = task.type.written_prompt(version.content)
    waiting = curating.waiting(task.benchmark)
    previous, following = _neighbours(waiting, task.pk)
    shared = shared_failures.shared_failures(Task.objects.filter(pk=task.pk)).get(task.pk)
    targets = task.validation.findings.fail_to_pass if task.validation else []
    context = {
        "section": "curate",
        "task": task,
        "error": error,
        "overtaken": status == 409 and typed is not None and typed.strip() != stored.strip(),
        "seen": seen or Seen.of(task),
        "prompt": stored if typed is None else typed,
        "stored_prompt": stored,
        "editable": not curating.why_not_mended(task),
        "open_workspaces": workspaces.held().filter(task=task).count(),
        "waiting": len(waiting),
        "previous": previous,
        "following": following,
        "targets": targets[:SHOWN_TARGETS],
        "target_count": len(targets),
        "tests": marked_lines(mirror.diff(fixed, version.tests_tree)) if version.tests_tree else [],
        "gold": marked_lines(mirror.diff(version.start_tree, fixed)) if version.gold_tree else [],
        "shared": shared,
        "shared_messages": shared_failures.failure_messages(shared) if shared else [],
        "history": task.history.filter(submission=None),
    }
    return render(
        request, "curating/task.html", context | _findings(task, typed) | _probe(task), status=status
    )


def _findings(task: Task, typed: str | None) -> dict[str, Any]:
    """With a typed prompt, what the findings would be once it is saved."""
    stored = {each.identity: each.finding for each in auditing.audit_task(task)}
    found = list(stored.values())
    if typed is not None and not curating.why_not_mended(task):
        content = solutions.current_version(task).content
        whole = task.type.with_prompt(content, typed[: curating.MAX_PROMPT_CHARS]).prompt
        probed = [each for each in found if each.kind == FindingKind.WEAK_TESTS]
        found = auditing.audit_prompt(task, whole) + probed
    return {
        "findings": [
            {
                "finding": each,
                "saved": each.identity in stored,
                "evidence": json.dumps(each.evidence.to_json() | {"diff": ""}),
                "mutant": marked_lines(each.evidence.diff.encode(errors="replace"))
                if each.evidence.diff
                else [],
            }
            for each in found
        ],
        "unstated": any(
            each.kind in (FindingKind.UNSTATED_NAME, FindingKind.UNSTATED_TEXT) for each in found
        ),
        "dismissed": task.audit_findings.dismissed().select_related("dismissed_by"),
        "editable": not curating.why_not_mended(task),
    }


def _probe(task: Task) -> dict[str, Any]:
    return {"task": task, "probe": auditing.latest_probe(task), "not_probed": auditing.why_not_probed(task)}
