"""`git clone` and `git push` on a workspace. The URL's secret stands in for a sign-in."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Callable
from functools import wraps
from typing import IO, Any

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from evaluations.errors import InputError
from evaluations.limits import MB, check_size
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import drafts, workspaces
from evaluations.services.storage import mirrors
from evaluations.wording import count, some
from evaluations.workspaces import protocol
from evaluations.workspaces.handout import folder_name
from webapp.access import Rule, View, allow
from webapp.middleware.limits import large_upload

GONE = "This workspace URL has expired, was revoked, or its task is over. Copy the line on the task's page."


def clone_url(request: HttpRequest, workspace: Workspace) -> str:
    path = reverse("git_refs", args=[workspaces.secret_of(workspace), folder_name(workspace.task.repo)])
    return _absolute(request, path.removesuffix("/info/refs"))


def _absolute(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def _refusal(message: str, status: int) -> HttpResponse:
    """Git shows a plain text answer to its user."""
    return HttpResponse(f"{message}\n", "text/plain; charset=utf-8", status)


def _for_git(view: Callable[[HttpRequest, Workspace], HttpResponseBase]) -> View:
    @csrf_exempt
    @allow(Rule.OWN_SECRET)
    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, secret: str, folder: str) -> HttpResponseBase:
        if (workspace := workspaces.find_by_secret(secret)) is None:
            return _refusal(GONE, 404)
        if workspaces.is_stale(workspace):
            return _refusal(workspaces.STALE, 409)
        try:
            return view(request, workspace)
        except InputError as error:
            return _refusal(str(error), 400)

    return guarded


def _read_body(request: HttpRequest, out: IO[bytes], limit: str) -> None:
    """Git sends a large body in chunks, which Django takes for an empty one, and may compress a small one."""
    source: Any = request.META["wsgi.input"] if request.META.get("wsgi.input_terminated") else request
    if request.headers.get("Content-Encoding") == "gzip":
        source = gzip.GzipFile(fileobj=source)
    try:
        while chunk := source.read(MB):
            out.write(chunk)
            check_size("The push", out.tell(), limit)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("The request arrived damaged. Try again.") from None
    out.seek(0)


@_for_git
@require_GET
def refs(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    service = request.GET.get("service", "")
    if service not in (protocol.UPLOAD, protocol.RECEIVE):
        raise InputError("This address is for `git clone` and `git push`.")
    commit = workspaces.handout_of(workspace).commit
    return HttpResponse(protocol.advertisement(service, commit), f"application/x-{service}-advertisement")


@_for_git
@require_POST
def upload_pack(request: HttpRequest, workspace: Workspace) -> FileResponse:
    body, handout = io.BytesIO(), workspaces.handout_of(workspace)
    _read_body(request, body, "patch_mb")
    reply, with_pack = protocol.answer_fetch(body, handout.commit)
    answer = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    answer.write(reply)
    if with_pack:
        handout.write_pack(answer)
    answer.seek(0)
    return FileResponse(answer, content_type=f"application/x-{protocol.UPLOAD}-result")


@large_upload
@_for_git
@require_POST
def receive_pack(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    content_type = f"application/x-{protocol.RECEIVE}-result"
    with tempfile.TemporaryFile() as body:
        _read_body(request, body, "dataset_mb")
        push = protocol.read_push(body)
        if not push.updates:
            return HttpResponse(protocol.FLUSH, content_type)
        try:
            checked = drafts.check_draft(workspace, drafts.receive_push(workspace, body, push.commit))
        except InputError as error:
            return HttpResponse(push.report(str(error), accepted=False), content_type)
    mirror = mirrors.open_mirror(workspace.version)
    changed = mirror.changes(checked.start_tree, checked.solution_tree or checked.start_tree)
    lines = [
        f"Draft for {workspace.task}: {count(len(changed), 'file')} changed.",
        *([f"Ignored, as protected: {some(checked.ignored_paths)}."] if checked.ignored_paths else []),
        f"Confirm it at {_absolute(request, workspace.get_absolute_url())}",
    ]
    return HttpResponse(push.report("\n".join(lines), accepted=True), content_type)
