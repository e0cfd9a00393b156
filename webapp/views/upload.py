"""Handing in a patch. With scripts the page stays as it is on an error, so that chosen files are kept."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from evaluations.errors import InputError, NotApplied
from evaluations.models import Role, Submission, Task, Tool
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import forecasts, submitting
from evaluations.services.people import permissions, visibility
from evaluations.services.people.roles import visible_tools
from evaluations.services.people.tools import find_tool, tool_named
from evaluations.services.queueing import queue
from evaluations.workspaces.lines import patch_line_for_any
from evaluations.workspaces.zips import is_zip
from webapp.access import Request, allow
from webapp.forms.upload import AnswerForm, UploadForm
from webapp.parameters import words
from webapp.presenters.uploads import UPLOAD_SHOWN_BYTES, as_plain_text


@allow(Role.EVALUATOR)
def upload(request: Request, task: Task) -> HttpResponse:
    if task.version is None or not permissions.may_upload(request.user, task):
        return redirect(task)
    context: dict[str, Any] = {
        "task": task,
        "version": task.version,
        "patch_line": lambda: _patch_line(task),
        "tools": visible_tools(request.user),
        "task_title": visibility.title_of(request.user, task),
    }
    if request.method != "POST":
        queue.expect_run(task.version_id)
        blank = UploadForm(task)
        blank.initial["tool"] = words(request, "tool") or request.session.get("upload_tool", "")
        context |= {"form": blank, "caution": _caution(request, task, find_tool(blank.initial["tool"]))}
        return render(request, "pages/upload.html", context)
    if request.POST.get("action") == "tool":
        caution = _caution(request, task, find_tool(request.POST.get("tool", "")))
        return render(request, "pages/upload_caution.html", {"caution": caution})

    previewing = request.POST.get("action") == "preview"
    form = (AnswerForm if previewing else UploadForm)(task, request.POST.copy(), request.FILES)
    context["form"] = form
    try:
        if form.is_valid() and isinstance(form, UploadForm):
            return _accept(request, task, form)
        if form.is_valid():
            context["checked"] = submitting.check(task, form.prediction, form.known_tool())
    except InputError as error:
        context |= {"problem": str(error), "recordable": isinstance(error, NotApplied)}
    if previewing or request.headers.get("HX-Request"):
        return render(request, "pages/upload_check.html", context)
    _keep_file_as_text(form)
    context["caution"] = forecasts.why_not_counted(task, form.known_tool())
    return render(request, "pages/upload.html", context, status=400)


def _patch_line(task: Task) -> str:
    if not (task.version and task.version.base_tree):
        return ""
    return patch_line_for_any(workspaces.starts_of(task), f"goldrun-task-{task.pk}.patch")


def _caution(request: Request, task: Task, tool: Tool | None) -> str:
    """What to know before handing in for this tool."""
    try:
        workspaces.refuse_if_held(task, tool, request.user)
    except workspaces.Taken as hold:
        return str(hold)
    return forecasts.why_not_counted(task, tool)


def _accept(request: Request, task: Task, form: UploadForm) -> HttpResponse:
    name, started = form.cleaned_data["tool"], timezone.now()
    workspaces.refuse_if_held(task, form.known_tool(), request.user)
    if request.POST.get("action") != "record":
        submitting.check(task, form.prediction, form.known_tool())
    with transaction.atomic():
        tool = tool_named(name, request.user)
        submission = submitting.submit(task, tool, form.prediction, user=request.user, **form.details())
    request.session["upload_tool"] = tool.name
    if submission.created_at < started:
        messages.info(request, f"{tool} had already handed in this very patch, so nothing was added.")
    elif not submission.counted:
        messages.warning(request, "This attempt is graded, but it does not count.")
    return _go_to(request, submission)


def _go_to(request: Request, submission: Submission) -> HttpResponse:
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(submission.get_absolute_url())
    return redirect(submission)


def _keep_file_as_text(form: AnswerForm) -> None:
    """A page cannot choose a file again, but it can show the file's text."""
    file = form.cleaned_data.get("file")
    if file and file.size <= UPLOAD_SHOWN_BYTES:
        file.seek(0)
        content = file.read()
        form.data["text"] = "" if is_zip(content) else as_plain_text(content)  # type: ignore[index]
