"""Names of earlier releases that Goldrun no longer uses, each on top of what took its place."""

from typing import Any

from evaluations.models import Run, Submission
from evaluations.run_kinds import RUN_TRAITS
from evaluations.services.people import permissions, visibility
from webapp.access import Request

RUN_TITLES = {kind: traits.label for kind, traits in RUN_TRAITS.items()}


def may_cancel(request: Request, run: Run) -> bool:
    return permissions.may_cancel(request.user, run)


def may_rerun(request: Request, submission: Submission) -> bool:
    return permissions.may_rerun(request.user, submission)


def may_withdraw(request: Request, submission: Submission) -> bool:
    return permissions.may_withdraw(request.user, submission)


def is_hidden(context: dict[str, Any], submission: Submission | None) -> bool:
    return submission is not None and visibility.hides_result(context["request"].user, submission)
