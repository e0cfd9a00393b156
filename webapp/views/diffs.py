"""The parts of a diff that load on demand.

The page that shows a diff decides who may see it, and signs the two trees for that reader alone.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Self

from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from evaluations.models import Role, Task, Version
from evaluations.services.storage.mirrors import open_mirror
from evaluations.trees.mirror import Mirror
from webapp.access import Request, allow
from webapp.parameters import whole_number
from webapp.presenters.diffs import list_changes, read_excerpt

OPEN_FILES = 8
OPEN_LINES = 800
PASS_LIFETIME = timedelta(days=1)


@dataclass(frozen=True)
class DiffOptions:
    split: bool
    ignore_whitespace: bool

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        layout = request.GET.get("layout") or request.COOKIES.get("diff_layout")
        return cls(layout == "split", request.GET.get("whitespace") == "ignore")


def viewer_context(
    request: HttpRequest, version: Version, old: str, new: str, name: str, beside: str
) -> dict[str, Any]:
    mirror, options = open_mirror(version), DiffOptions.of(request)
    changes = list_changes(mirror, old, new)
    if beside:
        shared = mirror.changes(old, beside)
        changes = sorted(changes, key=lambda change: change.path not in shared)
    files, files_left, lines_left = [], OPEN_FILES, OPEN_LINES
    for change in changes:
        excerpt = None
        if files_left and change.added + change.removed <= lines_left:
            excerpt = read_excerpt(mirror, change, ignore_whitespace=options.ignore_whitespace)
            files_left, lines_left = files_left - 1, lines_left - len(excerpt.rows)
        files.append((change, excerpt))
    signed = signing.dumps([version.pk, old, new, name], salt=_salt(request))
    return {
        "files": files,
        "added": sum(change.added for change in changes),
        "removed": sum(change.removed for change in changes),
        "url": reverse("diff", args=[version.task_id, signed]),
        "name": name,
        "identity": f"{old[:12]}-{new[:12]}",
        "options": options,
    }


@allow(Role.VIEWER)
def diff(request: Request, task: Task, signed: str) -> HttpResponse:
    """The rows of one file with `file`, and otherwise the whole diff to download."""
    mirror, old, new, name = _unsign(request, task, signed)
    if "file" not in request.GET:
        disposition = content_disposition_header(True, f"task-{task.pk}-{name}.patch") or ""
        return HttpResponse(
            mirror.diff(old, new), "text/x-diff", headers={"Content-Disposition": disposition}
        )
    changes, number = list_changes(mirror, old, new), whole_number(request, "file")
    if number >= len(changes):
        raise Http404
    options = DiffOptions.of(request)
    excerpt = read_excerpt(mirror, changes[number], whole_number(request, "row"), options.ignore_whitespace)
    context = {"change": changes[number], "excerpt": excerpt, "options": options, "name": name}
    return render(request, "diffs/excerpt.html", context)


def _unsign(request: Request, task: Task, signed: str) -> tuple[Mirror, str, str, str]:
    try:
        version_id, old, new, name = signing.loads(signed, salt=_salt(request), max_age=PASS_LIFETIME)
    except signing.BadSignature:
        raise Http404 from None
    mirror = open_mirror(get_object_or_404(task.versions, pk=version_id))
    if not (mirror.has(old) and mirror.has(new)):
        raise Http404
    return mirror, old, new, name


def _salt(request: HttpRequest) -> str:
    return f"diff:{request.user.pk}:{getattr(request, 'role', '')}"
