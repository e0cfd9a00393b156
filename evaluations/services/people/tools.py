"""Naming and describing a tool."""

from functools import reduce
from operator import or_

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluations.errors import InputError
from evaluations.models import Benchmark, Tool
from evaluations.models.assistants import Episode
from evaluations.models.workspaces import Workspace


def check_tool_name(name: str) -> str:
    """The name as it is stored."""
    name = name.strip()
    if not name:
        raise InputError("The tool has no name. Give one, such as with --tool_name.")
    if len(name) > 200 or not name.isprintable():
        raise InputError(f"A tool's name is at most 200 printable characters, unlike {name[:60]!r}.")
    return name


def tool_named(name: str, user: User | None = None) -> Tool:
    return Tool.objects.get_or_create(name=check_tool_name(name), defaults={"created_by": user})[0]


@transaction.atomic
def save_tool(tool: Tool) -> None:
    tool.save()
    for pk in benchmarks_using(tool).values_list("pk", flat=True):
        Benchmark.touch(pk)


def benchmarks_using(tool: Tool) -> QuerySet[Benchmark]:
    """Those in which it has results, or work under way."""
    uses = (
        tool.submissions.all(),
        tool.reported_scores.all(),
        tool.workspaces.filter(state=Workspace.State.OPEN),
        Episode.objects.filter(tool=tool),
    )
    return Benchmark.objects.filter(reduce(or_, (Q(pk__in=rows.values("task__benchmark")) for rows in uses)))
