"""What a diff viewer shows at first, and the signed address from which it loads the rest."""

from dataclasses import dataclass
from typing import Any, Self

from django.core import signing
from django.http import HttpRequest
from django.urls import reverse

from evaluations.models import Version
from evaluations.services.storage.mirrors import open_mirror
from webapp.presenters.diffs import list_changes, read_excerpt

OPEN_FILES = 8
OPEN_LINES = 800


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
    signed = signing.dumps([version.pk, old, new, name], salt=reader_salt(request))
    return {
        "files": files,
        "added": sum(change.added for change in changes),
        "removed": sum(change.removed for change in changes),
        "url": reverse("diff", args=[version.task_id, signed]),
        "name": name,
        "identity": f"{old[:12]}-{new[:12]}",
        "options": options,
    }


def reader_salt(request: HttpRequest) -> str:
    return f"diff:{request.user.pk}:{getattr(request, 'role', '')}"
