"""Refuses a request that is too large or one too many, before its body is read."""

import logging
import time
from typing import Any

from django.conf import settings
from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from evaluations.limits import MB, limits, setting_name
from webapp.access import Rule, View, bearer_token, client_address

logger = logging.getLogger(__name__)

WINDOW_SECONDS = 60
STRANGER_BYTES = MB


def large_upload(view: View) -> View:
    """Let a view take up to the limit of a data set. Others take what a patch can come to in a form."""
    view.large_upload = True  # type: ignore[attr-defined]
    return view


def refusal(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    if "text/html" in request.headers.get("Accept", ""):
        return render(request, "accounts/refused.html", {"title": title, "message": message}, status=status)
    return JsonResponse({"detail": message}, status=status)


class RequestLimits(MiddlewareMixin):
    """Comes before the CSRF check, which reads the whole body."""

    def process_view(self, request: HttpRequest, view: View, *arguments: Any) -> HttpResponse | None:
        token = bearer_token(request)
        user_id = token.user_id if token else request.user.pk
        return _too_many(request, user_id) or _too_large(request, view, signed_in=user_id is not None)


def _too_many(request: HttpRequest, user_id: int | None) -> HttpResponse | None:
    window, elapsed = divmod(int(time.time()), WINDOW_SECONDS)
    key = f"requests:{window}:{user_id or client_address(request)}"
    try:
        count = 1 if cache.add(key, 1, timeout=2 * WINDOW_SECONDS) else cache.incr(key)
    except Exception as error:
        # The site outlives its Redis, whose client has errors of its own.
        logger.warning("Requests are not being counted: %s", error)
        return None
    if count <= settings.REQUESTS_PER_MINUTE:
        return None
    wait = WINDOW_SECONDS - elapsed
    message = (
        f"That is more than the limit of {settings.REQUESTS_PER_MINUTE} requests a minute "
        f"(GOLDRUN_REQUESTS_PER_MINUTE). Try again in {wait} s."
    )
    response = refusal(request, 429, "Too many requests", message)
    response["Retry-After"] = wait
    return response


def _too_large(request: HttpRequest, view: View, *, signed_in: bool) -> HttpResponse | None:
    declared = request.META.get("CONTENT_LENGTH") or ""
    size = int(declared[:20]) if declared.isdecimal() else 0
    if size <= STRANGER_BYTES:
        return None
    # A view that checks a secret of its own can do so first only if no CSRF check comes before it.
    self_guarded = getattr(view, "rule", None) == Rule.OWN_SECRET and getattr(view, "csrf_exempt", False)
    if not signed_in and not self_guarded:
        return refusal(
            request, 401, "Sign in first", "Sending more than 1 MB needs a sign-in or a valid token."
        )
    if getattr(view, "large_upload", False):
        limit, allowed = "dataset_mb", (limits().dataset_mb + 1) * MB
    else:
        # A form spells a byte with up to three. The view checks the patch's own size.
        limit, allowed = "patch_mb", (3 * limits().patch_mb + 1) * MB
    if size <= allowed:
        return None
    message = (
        f"This upload of {size // MB:,} MB is larger than the limit of "
        f"{getattr(limits(), limit):,} MB ({setting_name(limit)}). Nothing was stored."
    )
    return refusal(request, 413, "Too large", message)
