"""Names of earlier releases that Goldrun no longer uses, each on top of what took its place."""

from evaluations.models import Run, Submission
from evaluations.services.people import permissions
from webapp.access import Request


def may_cancel(request: Request, run: Run) -> bool:
    return permissions.may_cancel(request.user, run)


def may_rerun(request: Request, submission: Submission) -> bool:
    return permissions.may_rerun(request.user, submission)


def may_withdraw(request: Request, submission: Submission) -> bool:
    return permissions.may_withdraw(request.user, submission)
