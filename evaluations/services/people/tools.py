"""Naming a tool, and who may describe it."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Tool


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


def may_add_tools(user: User) -> bool:
    return user.is_superuser or user.memberships.filter(role__gte=Role.EVALUATOR).exists()


def may_edit_tool(user: User, tool: Tool) -> bool:
    """Its creator may, and so may whoever maintains every benchmark in which it has results."""
    if user.is_superuser or tool.created_by_id == user.pk:
        return True
    used = set(_benchmarks_of(tool).values_list("pk", flat=True))
    maintained = user.memberships.filter(role=Role.MAINTAINER).values_list("benchmark_id", flat=True)
    return bool(used) and used <= set(maintained)


@transaction.atomic
def save_tool(tool: Tool) -> None:
    tool.save()
    for pk in _benchmarks_of(tool).values_list("pk", flat=True):
        Benchmark.touch(pk)


def _benchmarks_of(tool: Tool) -> QuerySet[Benchmark]:
    graded = Q(pk__in=tool.submissions.values("task__benchmark"))
    return Benchmark.objects.filter(graded | Q(pk__in=tool.reported_scores.values("task__benchmark")))
