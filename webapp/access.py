"""Every view declares who may call it."""

from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from ipaddress import ip_address
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.shortcuts import render

from evaluations.errors import Archived
from evaluations.models import Benchmark, Role, Run, Submission, Task
from evaluations.models.accounts import ApiToken
from evaluations.services.people import permissions, visibility
from evaluations.services.people.accounts import find_token
from evaluations.services.people.roles import role_of

View = Callable[..., HttpResponseBase]

# The routes, of pages and the API, that may still change an archived benchmark. None touches a result.
WHILE_ARCHIVED = {
    *("benchmark_settings", "archive_benchmark", "change_benchmark", "delete_benchmark", "change_release"),
    *("members", "change_role", "revoke_invitation", "visibility"),
}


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
            slug = kwargs.get("slug")
            try:
                check(rule, request, kwargs)
            except Archived as error:
                return render(
                    request, "accounts/refused.html", {"title": "Archived", "message": error}, status=409
                )
            except (Http404, PermissionDenied):
                if not request.user.is_authenticated:
                    return _to_sign_in(request)
                raise
            if slug and isinstance(rule, Role) and slug != request.benchmark.slug and _only_reads(request):
                # Not a permanent redirect, because the benchmark may go back to that slug.
                address = request.get_full_path().replace(f"/b/{slug}/", f"/b/{request.benchmark.slug}/", 1)
                return HttpResponseRedirect(address)
            return view(request, **kwargs)

        guarded.rule = rule  # type: ignore[attr-defined]
        return guarded

    return decorate


def check(rule: Role | Rule, request: Request, kwargs: dict[str, Any]) -> None:
    """Raise unless the request's user meets the rule. The subject replaces its id in `kwargs`."""
    if isinstance(rule, Role):
        benchmark = _load_subject(kwargs)
        role = role_of(request.user, benchmark) if benchmark else None
        if benchmark is None or role is None:
            raise Http404
        if "task" in kwargs and not visibility.may_know_of(request.user, kwargs["task"]):
            raise Http404
        if role < rule:
            raise PermissionDenied(f"This needs the {rule.label.lower()} role in {benchmark}.")
        request.benchmark, request.role = benchmark, role
        if not _only_reads(request) and getattr(request.resolver_match, "url_name", "") not in WHILE_ARCHIVED:
            benchmark.refuse_if_archived()
    elif rule == Rule.ADMINISTRATOR and not permissions.may_administer(request.user):
        raise PermissionDenied("This needs an administrator.")
    elif rule == Rule.SIGNED_IN and not request.user.is_authenticated:
        raise PermissionDenied


def _only_reads(request: HttpRequest) -> bool:
    return request.method in ("GET", "HEAD", "OPTIONS")


def bearer_token(request: HttpRequest) -> ApiToken | None:
    """The valid token that the request carries, as a bearer token or in `X-API-Key`."""
    if not hasattr(request, "_bearer_token"):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        secret = secret if scheme.lower() == "bearer" else request.headers.get("X-API-Key", "")
        vars(request)["_bearer_token"] = find_token(secret.strip()) if secret else None
    return vars(request)["_bearer_token"]


def client_address(request: HttpRequest) -> str:
    """Behind the proxy, the last forwarded address: the only one that a client cannot choose."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    try:
        return str(ip_address(forwarded.rpartition(",")[2].strip()))
    except ValueError:
        return request.META.get("REMOTE_ADDR", "")


def _to_sign_in(request: HttpRequest) -> HttpResponseBase:
    if request.headers.get("HX-Request"):
        # A redirect would put the sign-in page inside the fragment that was being fetched.
        return HttpResponse(status=401, headers={"HX-Refresh": "true"})
    return redirect_to_login(request.get_full_path())


def _load_subject(kwargs: dict[str, Any]) -> Benchmark | None:
    if "slug" in kwargs:
        kwargs["benchmark"] = Benchmark.at_slug(kwargs.pop("slug"))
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
