"""The role that a person has in a benchmark, and the benchmarks and tools that it opens."""

from django.contrib.auth.models import AnonymousUser, User
from django.db.models import Exists, OuterRef, Q, QuerySet

from evaluations.models import Benchmark, ReportedScore, Role, Submission, Tool

Reader = User | AnonymousUser


def role_of(user: Reader, benchmark: Benchmark) -> Role | None:
    """None means that the benchmark is invisible to this user."""
    if user.is_superuser:
        return Role.MAINTAINER
    if user.is_authenticated and (membership := benchmark.memberships.filter(user=user).first()):
        return Role(membership.role)
    return Role.VIEWER if benchmark.public else None


def has_role(user: Reader, benchmark: Benchmark, least: Role) -> bool:
    return (role_of(user, benchmark) or 0) >= least


def benchmarks_with_role(user: Reader, least: Role) -> QuerySet[Benchmark]:
    """Those in which this person is a member with at least this role. An administrator has them all."""
    if user.is_superuser:
        return Benchmark.objects.all()
    return Benchmark.objects.filter(memberships__user=user.pk or 0, memberships__role__gte=least)


def visible_benchmarks(user: Reader) -> QuerySet[Benchmark]:
    if user.is_superuser:
        return Benchmark.objects.all()
    if not user.is_authenticated:
        return Benchmark.objects.filter(public=True)
    return Benchmark.objects.filter(Q(public=True) | Q(memberships__user=user)).distinct()


def visible_tools(user: Reader) -> QuerySet[Tool]:
    """A tool whose results are all in benchmarks that the user cannot see is private, until they add it."""
    if user.is_superuser:
        return Tool.objects.all()
    seen = {"task__benchmark__in": visible_benchmarks(user)}
    submissions = Submission.objects.filter(tool=OuterRef("pk"))
    scores = ReportedScore.objects.filter(tool=OuterRef("pk"))
    visible = Exists(submissions.filter(**seen)) | Exists(scores.filter(**seen))
    if user.is_authenticated:
        added = Tool.objects.filter(added_by=user).values("pk")
        visible |= Q(created_by=user) | Q(pk__in=added) | (~Exists(submissions) & ~Exists(scores))
    return Tool.objects.filter(visible)


def set_public(benchmark: Benchmark, public: bool) -> None:
    benchmark.public = public
    benchmark.save(update_fields=["public"])


def set_hides_patches(benchmark: Benchmark, hides: bool) -> None:
    benchmark.hides_patches = hides
    benchmark.save(update_fields=["hides_patches"])
