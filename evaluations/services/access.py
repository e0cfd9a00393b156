"""Who may do what in a benchmark."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Q, QuerySet

from evaluations.models import Benchmark, Role


def role_of(user: User | AnonymousUser, benchmark: Benchmark) -> Role | None:
    """None means that the benchmark is invisible to this user."""
    if user.is_superuser:
        return Role.MAINTAINER
    if user.is_authenticated and (membership := benchmark.memberships.filter(user=user).first()):
        return Role(membership.role)
    return Role.VIEWER if benchmark.public else None


def visible_benchmarks(user: User | AnonymousUser) -> QuerySet[Benchmark]:
    if user.is_superuser:
        return Benchmark.objects.all()
    if not user.is_authenticated:
        return Benchmark.objects.filter(public=True)
    return Benchmark.objects.filter(Q(public=True) | Q(memberships__user=user)).distinct()
