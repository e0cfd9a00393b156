"""Every route of the API declares who may call it, with `auth=Needs(...)`."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from ninja.errors import HttpError
from ninja.security.base import AuthBase

from evaluations.models import Role, Run, Submission, Task, Tool
from evaluations.models.accounts import ApiToken
from evaluations.services.people.tools import check_tool_name, find_tool, tool_named
from webapp.access import Request, Rule, bearer_token, check

NO_TOKEN = "Send a valid API token as “Authorization: Bearer TOKEN”. Your account page makes one."


class ApiRequest(Request):
    """A request that passed `Needs`. It has the subject that its path names, as `allow` would pass it."""

    token: ApiToken | None
    task: Task
    submission: Submission
    run: Run


class Needs(AuthBase):
    """A session may read. Changing anything takes a token, so no other site can make a browser do it."""

    openapi_type = "http"
    openapi_scheme = "bearer"

    def __init__(self, rule: Role | Rule) -> None:
        super().__init__()
        self.rule = rule

    def __call__(self, request: Any) -> bool:
        request.token = bearer_token(request)
        if request.token:
            request.user = request.token.user
        elif "Authorization" in request.headers:
            raise HttpError(401, NO_TOKEN)
        elif request.method not in ("GET", "HEAD"):
            request.user = AnonymousUser()
        subject = dict(request.resolver_match.kwargs)
        try:
            check(self.rule, request, subject)
        except (Http404, PermissionDenied):
            if not request.user.is_authenticated:
                raise HttpError(401, NO_TOKEN) from None
            raise
        vars(request).update(
            {name: subject[name] for name in ("task", "submission", "run") if name in subject}
        )
        return True


def undeclared(request: HttpRequest) -> None:
    """Closes a route whose author forgot its rule."""
    raise PermissionDenied("This route has no rule.")


def tool_for(request: ApiRequest, name: str = "", *, save: bool = True) -> Tool:
    """The tool for which a request hands in work: the token's own, or else the named one, made if new."""
    name = name.strip()
    if request.token and request.token.tool:
        if name and find_tool(name) != request.token.tool:
            raise PermissionDenied(f"This token is for the tool {request.token.tool.name!r} alone.")
        return request.token.tool
    if save:
        return tool_named(name, request.user)
    return find_tool(check_tool_name(name)) or Tool(name=name)


def known_tool(request: ApiRequest, name: str) -> Tool | None:
    """The tool for which a request reads, if the name or the token gives one that exists."""
    if not (name or (request.token and request.token.tool)):
        return None
    tool = tool_for(request, name, save=False)
    return tool if tool.pk else None
