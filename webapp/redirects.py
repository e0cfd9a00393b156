"""What a form's answer carries to the page that it redirects to, so that a reload repeats nothing."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evaluations.errors import InputError

TYPED = "typed"
LONGEST_VALUE = 10_000
SECRET_COOKIE = "shown_once"
SECRET_SECONDS = 60


def refuse(request: HttpRequest, error: InputError, back: HttpResponse) -> HttpResponse:
    """Say why, and keep what was typed for the page that `back` redirects to. It reads that as `typed`."""
    messages.error(request, str(error))
    values = {name: value[:LONGEST_VALUE] for name, value in request.POST.dict().items()}
    request.session[TYPED] = [urlsplit(back["Location"]).path, values]
    return back


def typed_values(request: HttpRequest) -> dict[str, str]:
    """What a refused form held. It is given once, to the whole page that the form came from."""
    if not hasattr(request, "session") or "HX-Request" in request.headers:
        return {}
    path, _ = request.session.get(TYPED, ("", {}))
    return request.session.pop(TYPED)[1] if path == request.path else {}


def typed(request: HttpRequest) -> dict[str, dict[str, str]]:
    """The context processor."""
    return {TYPED: typed_values(request)}


def redirect_with_secret(request: HttpRequest, secret: str) -> HttpResponse:
    """Come back to this page with a new secret. It goes in a cookie, since the database must not hold it."""
    response = redirect(request.path)
    response.set_signed_cookie(
        SECRET_COOKIE,
        secret,
        salt=_salt(request),
        max_age=SECRET_SECONDS,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def new_secret(request: HttpRequest) -> str:
    return request.get_signed_cookie(SECRET_COOKIE, "", _salt(request), SECRET_SECONDS) or ""


def forgetting_secret(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    if SECRET_COOKIE in request.COOKIES:
        response.delete_cookie(SECRET_COOKIE, request.path)
    return response


def _salt(request: HttpRequest) -> str:
    return f"{request.user.pk}:{request.path}"
