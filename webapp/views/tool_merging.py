"""Merging two tools, and deleting one that is unused."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluations.errors import InputError
from evaluations.models import Tool
from evaluations.services.cleaning import tool_merging
from evaluations.services.people import permissions, tools
from evaluations.services.people.roles import visible_tools
from webapp.access import Request, Rule, allow
from webapp.parameters import whole_number

NOT_YOURS = "A tool is merged or deleted by a maintainer of all the benchmarks that use it."
LISTED = 200


def _removable(request: Request, tool_id: int) -> Tool:
    tool = get_object_or_404(visible_tools(request.user), pk=tool_id)
    if not permissions.may_remove_tool(request.user, tool):
        raise PermissionDenied(NOT_YOURS)
    return tool


@allow(Rule.SIGNED_IN)
def merge(request: Request, tool_id: int) -> HttpResponse:
    """`into` names the tool that stays. The page says what will stop counting before it offers the button."""
    source = _removable(request, tool_id)
    others = visible_tools(request.user).exclude(pk=source.pk)
    targets = [tool for tool in others if permissions.may_remove_tool(request.user, tool)]
    target = next((tool for tool in targets if tool.pk == whole_number(request, "into")), None)
    context: dict[str, Any] = {"source": source, "targets": targets, "target": target, "listed": LISTED}
    if target and request.method == "POST":
        try:
            merged = tool_merging.merge(source, target, request.user, shown=request.POST.get("shown", ""))
        except InputError as error:
            messages.error(request, str(error))
            return redirect(request.get_full_path())
        messages.success(request, f"Merged {source} into {target}. {merged.summary}")
        return redirect("tools")
    if target:
        try:
            context["merge"] = tool_merging.preview(source, target)
        except InputError as error:
            context["problem"] = str(error)
    return render(request, "cleaning/merge.html", context)


@allow(Rule.SIGNED_IN)
@require_POST
def delete(request: Request, tool_id: int) -> HttpResponse:
    tool = _removable(request, tool_id)
    try:
        tools.delete_tool(tool, request.user)
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Deleted {tool}.")
    return redirect("tools")
