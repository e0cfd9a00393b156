"""Cancels and retries many runs at once."""

from collections import Counter
from contextlib import suppress

from django.contrib.auth.models import User
from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.models import Run, Submission
from evaluations.run_kinds import kinds_where
from evaluations.services.grading import reviewing, run_lifecycle

# A run that waits would end in an error if its validation went first, and a freed slot would start
# a queued one.
_CANCELLING_ORDER: list[str] = [Run.Status.WAITING, Run.Status.QUEUED, Run.Status.RUNNING]


def cancel(chosen: QuerySet[Run], user: User) -> int:
    """How many were cancelled, counting those that went with another run of their validation."""
    cancelled = 0
    for run in sorted(
        chosen.filter(status__in=Run.OPEN), key=lambda run: _CANCELLING_ORDER.index(run.status)
    ):
        with suppress(InputError):  # It has ended since it was listed.
            reviewing.cancel(run, user)
        cancelled += Run.objects.filter(pk=run.pk, status=Run.Status.CANCELLED).exists()
    return cancelled


def dependents(chosen: QuerySet[Run]) -> QuerySet[Submission]:
    """The submissions that wait for these runs' validations, less those whose own runs are chosen too."""
    validating = chosen.filter(status__in=Run.OPEN, kind__in=kinds_where(lambda traits: traits.validates))
    waiting = Run.objects.filter(status=Run.Status.WAITING, version__in=validating.values("version"))
    stranded = waiting.exclude(pk__in=chosen.values("pk"))
    return Submission.objects.filter(pk__in=stranded.values("submission")).order_by("pk")


def retry(chosen: QuerySet[Run], user: User) -> tuple[int, Counter[str]]:
    """How many are tried again, and how many were refused for each reason.

    They are one batch, so they take turns with other work.
    """
    retried, refusals = 0, Counter[str]()
    for run in chosen.order_by("pk"):
        try:
            run.benchmark.refuse_if_archived()
            if run.submission:
                reviewing.rerun(run.submission, user, turn=retried)
            else:
                run_lifecycle.retry(run, turn=retried)
            retried += 1
        except InputError as error:
            refusals[str(error)] += 1
    return retried, refusals
