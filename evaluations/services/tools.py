"""Who may describe a tool."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluations.models import Benchmark, Role, Tool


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
