"""The parts of a diff that load on demand.

The page that shows a diff decides who may see it, and signs the two trees for that reader alone.
"""

from datetime import timedelta

from django.core import signing
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header

from evaluations.models import Role, Task
from evaluations.services.storage.mirrors import open_mirror
from evaluations.trees.mirror import Mirror
from webapp.access import Request, allow
from webapp.parameters import whole_number
from webapp.presenters.diff_viewer import DiffOptions, reader_salt
from webapp.presenters.diffs import list_changes, read_excerpt

PASS_LIFETIME = timedelta(days=1)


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
        version_id, old, new, name = signing.loads(signed, salt=reader_salt(request), max_age=PASS_LIFETIME)
    except signing.BadSignature:
        raise Http404 from None
    mirror = open_mirror(get_object_or_404(task.versions, pk=version_id))
    if not (mirror.has(old) and mirror.has(new)):
        raise Http404
    return mirror, old, new, name
