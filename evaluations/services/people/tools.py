"""Naming, describing and deleting a tool."""

from collections.abc import Iterable
from functools import reduce
from operator import or_

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, Tool
from evaluations.models.accounts import ApiToken
from evaluations.models.assistants import Episode, Launch
from evaluations.models.fields import storable
from evaluations.models.workspaces import Workspace
from evaluations.services.people import changes
from evaluations.tool_names import spelling

DETAILS = ("model", "version", "mode", "cutoff", "web_access")


def check_tool_name(name: str) -> str:
    """The name as it is stored."""
    name = name.strip()
    if not name:
        raise InputError("The tool has no name. Give one, such as with --tool_name.")
    if len(name) > 200 or not name.isprintable():
        raise InputError(f"A tool's name is at most 200 printable characters, unlike {name[:60]!r}.")
    return name


def find_tool(name: str) -> Tool | None:
    """The tool of this very name, or else the oldest with another spelling of it, or one merged from it."""
    name = storable(name.strip())
    if exact := Tool.objects.filter(name=name).first():
        return exact
    wanted, rows = spelling(name), Tool.objects.order_by("pk").values_list("pk", "name", "merged_names")
    spelt = [pk for pk, own, _ in rows if spelling(own) == wanted]
    merged = [pk for pk, _, names in rows if wanted in map(spelling, names)]
    return Tool.objects.filter(pk__in=(spelt or merged)[:1]).first()


def tool_named(name: str, user: User | None = None) -> Tool:
    """The tool that this name means, made if there is none."""
    name = check_tool_name(name)
    made = {"name": name, "created_by": user}
    return find_tool(name) or Tool.objects.get_or_create(spelling_digest=_digest(name), defaults=made)[0]


def namesake(name: str, other_than: Tool) -> Tool | None:
    """Another tool with this name, however it is spelt."""
    others = Tool.objects.exclude(pk=other_than.pk).order_by("pk")
    return next((tool for tool in others if spelling(tool.name) == spelling(name)), None)


def _digest(name: str) -> str:
    return digest_of(spelling(name))


@transaction.atomic
def save_tool(tool: Tool) -> None:
    taken = Tool.objects.filter(spelling_digest=_digest(tool.name)).exclude(pk=tool.pk).exists()
    tool.spelling_digest = None if taken else _digest(tool.name)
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
    launched = Q(pk__in=Launch.objects.filter(tool=tool).values("benchmark"))
    return Benchmark.objects.filter(
        reduce(or_, (Q(pk__in=rows.values("task__benchmark")) for rows in uses), launched)
    )


@transaction.atomic
def delete_tool(tool: Tool, user: User | None) -> None:
    """Only one that is unused. Its tokens go with it."""
    list(Tool.objects.select_for_update().filter(pk=tool.pk).values_list("pk"))
    if benchmarks_using(tool).exists():
        raise InputError(f"{tool} has results or work under way. Merge it into another tool instead.")
    if Tool.objects.filter(pk=tool.pk).delete()[0]:
        changes.record(None, user, f"deleted the unused tool {tool}.")


def forget_if_bare(tool_ids: Iterable[int]) -> None:
    """Delete those that are left with nothing but a name: no use, no token and no details."""
    with_tokens = ApiToken.objects.exclude(tool=None).values("tool")
    for tool in Tool.objects.filter(pk__in=set(tool_ids)).exclude(pk__in=with_tokens):
        described = tool.merged_names or any(getattr(tool, name) not in (None, "") for name in DETAILS)
        if not described and not benchmarks_using(tool).exists():
            tool.delete()
