"""Every view declares who may call it."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from typing import Any

from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase

from evaluations.models import Benchmark, Role, Run, Submission, Task
from evaluations.services.access import role_of

View = Callable[..., HttpResponseBase]


class Rule(StrEnum):
    """Rules for routes outside any one benchmark."""

    ANYONE = "anyone"
    SIGNED_IN = "signed in"
    ADMINISTRATOR = "administrator"
    OWN_SECRET = "own secret"  # The view checks a token in the URL or a header itself.


class Request(HttpRequest):
    """A request that passed `allow` with a role."""

    user: User
    benchmark: Benchmark
    role: Role


def allow(rule: Role | Rule) -> Callable[[View], View]:
    """Guard a view.

    With a role, the URL's `slug`, `task_id`, `submission_id` or `run_id` says which benchmark is meant,
    and the view gets `benchmark`, `task`, `submission` or `run` in its place. Outsiders get a 404.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: Request, **kwargs: Any) -> HttpResponseBase:
            refusal: Exception | None = None
            if isinstance(rule, Role):
                benchmark = _load_subject(kwargs)
                role = role_of(request.user, benchmark) if benchmark else None
                if benchmark is None or role is None:
                    refusal = Http404()
                elif role < rule:
                    refusal = PermissionDenied(f"This needs the {rule.label.lower()} role in {benchmark}.")
                else:
                    request.benchmark, request.role = benchmark, role
            elif rule == Rule.ADMINISTRATOR and not request.user.is_superuser:
                refusal = PermissionDenied("This needs an administrator.")
            elif rule == Rule.SIGNED_IN and not request.user.is_authenticated:
                refusal = PermissionDenied()
            if refusal is None:
                return view(request, **kwargs)
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            raise refusal

        guarded.rule = rule  # type: ignore[attr-defined]
        return guarded

    return decorate


def _load_subject(kwargs: dict[str, Any]) -> Benchmark | None:
    if "slug" in kwargs:
        kwargs["benchmark"] = Benchmark.objects.filter(slug=kwargs.pop("slug")).first()
        return kwargs["benchmark"]
    if "task_id" in kwargs:
        task = kwargs["task"] = (
            Task.objects.select_related("benchmark").filter(pk=kwargs.pop("task_id")).first()
        )
        return task.benchmark if task else None
    if "submission_id" in kwargs:
        submissions = Submission.objects.select_related("task__benchmark", "tool", "run")
        submission = kwargs["submission"] = submissions.filter(pk=kwargs.pop("submission_id")).first()
        return submission.task.benchmark if submission else None
    run = kwargs["run"] = Run.objects.select_related("benchmark").filter(pk=kwargs.pop("run_id")).first()
    return run.benchmark if run else None
