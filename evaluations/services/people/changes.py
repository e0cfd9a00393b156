"""The history of what people did to whole benchmarks and to tools."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from evaluations.models import Benchmark, Role
from evaluations.models.changes import ChangeEntry
from evaluations.services.people.roles import benchmarks_with_role


def record(benchmark: Benchmark | None, user: User | None, text: str) -> None:
    """`text` goes on from the person's name, as in "archived it."."""
    username = user.get_username() if user else "Someone on the server"
    ChangeEntry.objects.create(benchmark=benchmark, user=user, username=username, text=text)


def visible_changes(user: User) -> QuerySet[ChangeEntry]:
    """Those of the benchmarks that this person maintains. Others are for administrators and their authors."""
    entries = ChangeEntry.objects.select_related("benchmark")
    if user.is_superuser:
        return entries
    return entries.filter(
        Q(benchmark__in=benchmarks_with_role(user, Role.MAINTAINER)) | Q(benchmark=None, user=user)
    )
