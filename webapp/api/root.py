import json
from importlib.util import find_spec
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from ninja import NinjaAPI, Swagger

from evaluations.errors import InputError, LimitError, NotApplied, PlatformError, RecipeError
from webapp.access import Rule, allow
from webapp.api.access import undeclared

ROUTERS = ["tasks", "workspaces", "submissions", "runs", "leaderboards", "cleaning"]
STATUSES: dict[type[Exception], int] = {
    InputError: 400,
    PermissionDenied: 403,
    RecipeError: 409,
    LimitError: 413,
    NotApplied: 422,
    PlatformError: 503,
}


class BundledSwagger(Swagger):
    """Django Ninja uses a CDN unless it is an installed app, and importing it would slow every command."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        # With no `validatorUrl`, the page would send the schema's address to a public service.
        settings = {"url": self.get_openapi_url(api, kwargs), "deepLinking": True, "validatorUrl": None}
        return render(request, self.template, {"api": api, "swagger_settings": json.dumps(settings)})


api = NinjaAPI(
    title="Goldrun API",
    version="1",
    description="Send a token from your account page as `Authorization: Bearer TOKEN`.",
    urls_namespace="api",
    auth=undeclared,
    docs=BundledSwagger(),
    docs_decorator=allow(Rule.ANYONE),
)


def _refuse(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
    return JsonResponse({"detail": str(error) or "That is not allowed."}, status=status)


for _kind in STATUSES:
    api.add_exception_handler(_kind, _refuse)
for _name in ROUTERS:
    if find_spec(f"webapp.api.{_name}"):
        api.add_router("", f"webapp.api.{_name}.router", tags=[_name])
