"""One task from clone to hand-in."""

import io
import tempfile
from typing import Any

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from evaluations.errors import InputError
from evaluations.models import Role, Task
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import drafts, worklists, workspaces
from evaluations.services.people import visibility
from evaluations.services.people.roles import visible_tools
from evaluations.wording import some
from evaluations.workspaces import lines
from evaluations.workspaces.handout import folder_name
from evaluations.workspaces.ides import EDITORS, ide_for
from webapp.access import Request, allow
from webapp.forms.evaluating import DetailsForm, WorkForm
from webapp.middleware.limits import large_upload
from webapp.parameters import whole_number
from webapp.views.git import clone_url
from webapp.views.worklists import posted_tool, queue_url, recent_context


def _own(request: Request, task: Task, number: int) -> Workspace:
    mine = task.workspaces.filter(user=request.user).select_related("tool", "version")
    workspace = get_object_or_404(mine, pk=number)
    workspace.task = workspace.version.task = task
    return workspace


def _obstacle(workspace: Workspace) -> str:
    """Why no work can be done in this workspace as it stands, or ""."""
    if workspace.state == Workspace.State.HANDED_IN:
        return "You have handed this task in."
    if not workspaces.unfinished().filter(pk=workspace.pk).exists():
        return "This workspace is closed: its task was skipped, released, or handed in another way."
    if workspaces.is_stale(workspace):
        return workspaces.STALE
    if workspaces.is_expired(workspace):
        return "This workspace has expired. Open the task again to go on with it."
    return ""


@allow(Role.EVALUATOR)
def start(request: Request, task: Task) -> HttpResponse:
    """Choose the tool, and take this very task."""
    problem = ""
    if request.method == "POST":
        try:
            return redirect(workspaces.take(task, posted_tool(request), request.user))
        except InputError as error:
            problem = str(error)
    last = Workspace.objects.filter(user=request.user).order_by("pk").last()
    context = {
        "task": task,
        "tools": visible_tools(request.user),
        "chosen": whole_number(request, "tool", last.tool_id if last else 0),
        "open": workspaces.held().filter(task=task, user=request.user).select_related("tool"),
        "problem": problem,
        "spoiled": visibility.spoiled_by(request.user, task),
        "section": "evaluate",
    }
    return render(request, "evaluating/start.html", context, status=409 if problem else 200)


@allow(Role.EVALUATOR)
@never_cache
def show(request: Request, task: Task, number: int) -> HttpResponse:
    return _page(request, _own(request, task, number))


def _page(request: Request, workspace: Workspace, status: int = 200, **bound: Any) -> HttpResponse:
    task, tool = workspace.task, workspace.tool
    context: dict[str, Any] = {
        "workspace": workspace,
        "task": task,
        "version": workspace.version,
        "section": "evaluate",
        "queue_url": queue_url(task.benchmark, task.task_type, tool.pk),
    }
    if obstacle := _obstacle(workspace):
        return render(request, "evaluating/closed.html", context | {"obstacle": obstacle}, status=status)
    url, commit = clone_url(request, workspace), workspaces.handout_of(workspace).commit
    queue = worklists.worklist(task.benchmark, task.task_type, tool, request.user)
    earlier = Workspace.objects.filter(user=request.user, task__repo=task.repo, pk__lt=workspace.pk)
    checkpoints = [each.commit for each in workspaces.earlier_handouts(workspace)]
    context |= {
        "queue": queue,
        "ide": ide_for(tool.name),
        "editors": [(editor.label, editor.clone_link(url)) for editor in EDITORS],
        "clone_line": lines.clone_line(url),
        "move_on_line": lines.move_on_line(url),
        "push_line": lines.push_line(url, commit, checkpoints),
        "patch_line": lines.patch_line(commit, f"goldrun-{workspace.pk}.patch", url, checkpoints),
        "install": "\n".join(workspaces.install_commands(workspace.version)),
        "has_folder": earlier.exists(),
        "carries_on": earlier.filter(
            task__benchmark=task.benchmark_id,
            task__chain=task.chain,
            tool=tool,
            task__position__lt=task.position,
        ).exists()
        and bool(checkpoints),
        "answered": task.submissions.answers().filter(tool=tool).exists(),
        "agent_task": worklists.agent_task_left(workspace),
        "has_seen_answer": worklists.has_seen_most_of_gold(workspace),
        "prompt_templates": [f"task_types/{task.task_type}/prompt.html", "pages/prompt.html"],
        "setup": tool.setup,
        "whole_prompt": tool.setup.prompt(workspace.version.prompt),
        "work_form": _work_form(task),
        "details_form": DetailsForm(),
    }
    context |= recent_context(request, tool) | _draft_context(workspace) | bound
    return render(request, "evaluating/workspace.html", context, status=status)


def _draft_context(workspace: Workspace) -> dict[str, Any]:
    draft = drafts.draft_of(workspace)
    checked = drafts.check_draft(workspace, draft) if draft else None
    last, repeated = (checked and drafts.leftovers(workspace, checked)) or (None, [])
    return {
        "workspace": workspace,
        "draft": draft,
        "checked": checked,
        "last": last,
        "repeated": some(repeated) if repeated else "",
    }


def _work_form(task: Task, *posted: Any) -> WorkForm:
    form = WorkForm(*posted)
    if task.type.takes_pasted_solution:
        form.offer_solution()
    return form


def _refused(
    request: Request, workspace: Workspace, status: int, name: str, form: forms.Form
) -> HttpResponse:
    """With scripts the page stays as it is, so that typed text and chosen files are kept."""
    if request.headers.get("HX-Request"):
        return render(request, "parts/errors.html", {"form": form})
    if _obstacle(workspace):
        for error in form.non_field_errors():
            messages.error(request, str(error))
    return _page(request, workspace, status, **{name: form})


@allow(Role.EVALUATOR)
@never_cache
def poll_draft(request: Request, task: Task, number: int) -> HttpResponse:
    """Answers 204 until something other than the `seen` draft is there."""
    workspace = _own(request, task, number)
    if obstacle := _obstacle(workspace):
        # Reloading here would cut short the move to the next task that confirming has begun.
        return render(request, "evaluating/over.html", {"workspace": workspace, "obstacle": obstacle})
    if drafts.draft_number(workspace) == whole_number(request, "seen"):
        return HttpResponse(status=204)
    return render(request, "evaluating/draft.html", _draft_context(workspace))


@large_upload
@allow(Role.EVALUATOR)
@require_POST
@never_cache
def upload(request: Request, task: Task, number: int) -> HttpResponse:
    workspace, form = _own(request, task, number), _work_form(task, request.POST, request.FILES)
    if form.is_valid():
        # A browser sends every line end of a text area as CRLF, whatever was pasted.
        pasted = io.BytesIO(form.cleaned_data["text"].replace("\r\n", "\n").encode(errors="replace"))
        try:
            drafts.receive_file(workspace, form.cleaned_data["file"] or pasted)
        except InputError as error:
            form.add_error(None, str(error))
        else:
            stays = request.headers.get("HX-Request")
            return HttpResponse(headers={"HX-Trigger": "drafted"}) if stays else redirect(workspace)
    return _refused(request, workspace, 400, "work_form", form)


@allow(Role.EVALUATOR)
@require_POST
@never_cache
def confirm(request: Request, task: Task, number: int) -> HttpResponse:
    workspace, form = _own(request, task, number), DetailsForm(request.POST, request.FILES)
    if not form.is_valid():
        return _refused(request, workspace, 400, "details_form", form)
    seen = request.POST.get("draft", "")[:15]
    try:
        with transaction.atomic():
            submission = drafts.confirm(workspace, int(seen) if seen.isdecimal() else 0, **form.details())
    except InputError as error:
        form.add_error(None, str(error))
        return _refused(request, workspace, 409, "details_form", form)
    link = format_html('<a href="{}">{}</a>', submission.get_absolute_url(), task.key)
    messages.success(request, format_html("Handed in {}.", link))
    onward = _move_on(request, workspace)
    return HttpResponseClientRedirect(onward["Location"]) if request.headers.get("HX-Request") else onward


@allow(Role.EVALUATOR)
@require_POST
def skip(request: Request, task: Task, number: int) -> HttpResponse:
    workspace = _own(request, task, number)
    workspaces.close(workspace, Workspace.State.SKIPPED)
    messages.info(request, f"Skipped {task.key}. It stays on your queue's page.")
    return _move_on(request, workspace)


def _move_on(request: Request, last: Workspace) -> HttpResponse:
    try:
        following = worklists.take_after(last)
    except InputError as error:
        messages.error(request, str(error))
        following = None
    return redirect(following or queue_url(last.task.benchmark, last.task.task_type, last.tool_id))


@allow(Role.EVALUATOR)
@require_POST
def revoke(request: Request, task: Task, number: int) -> HttpResponse:
    workspace = _own(request, task, number)
    workspaces.revoke_url(workspace)
    messages.success(request, "The old clone URL no longer works. The commands here have a new one.")
    return redirect(workspace)


@allow(Role.EVALUATOR)
def download(request: Request, task: Task, number: int) -> HttpResponse | FileResponse:
    workspace = _own(request, task, number)
    if _obstacle(workspace):
        return redirect(workspace)
    folder, archive = folder_name(task.repo), tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    workspaces.handout_of(workspace).write_zip(folder, archive)
    archive.seek(0)
    return FileResponse(archive, as_attachment=True, filename=f"{folder}.zip")
