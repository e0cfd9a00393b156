"""A browser that opens the address of a form, as after signing in again, gets a page and not an error."""

from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import Resolver404, resolve

Respond = Callable[[HttpRequest], HttpResponse]


def leave_form_addresses(respond: Respond) -> Respond:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        opened = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
        if not opened or response.status_code != 405 or request.path.startswith("/api/"):
            return response
        messages.info(request, "That address only takes a form, so nothing was done.")
        return redirect(_page_above(request.path))

    return middleware


def _page_above(path: str) -> str:
    """A form's address lies below that of the page which it belongs to."""
    while path := path.rstrip("/").rpartition("/")[0]:
        try:
            resolve(f"{path}/")
        except Resolver404:
            continue
        return f"{path}/"
    return "/"
