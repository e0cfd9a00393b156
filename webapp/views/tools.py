"""The assistants under comparison."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from evaluations.errors import InputError
from evaluations.models import Tool
from evaluations.services.cleaning import tool_merging
from evaluations.services.people import permissions, setups, tools
from evaluations.services.people.roles import visible_benchmarks, visible_tools
from evaluations.workspaces.ides import IDES
from webapp.access import Request, Rule, allow
from webapp.forms.evaluating import ToolForm
from webapp.forms.setups import SetupForm
from webapp.parameters import words


@allow(Rule.SIGNED_IN)
def tool_list(request: Request) -> HttpResponse:
    """`benchmark` and `type` name the queue to go back to with a new tool."""
    may_add = permissions.may_add_tools(request.user)
    form = ToolForm(
        request.POST if request.method == "POST" else None, instance=Tool(created_by=request.user)
    )
    if request.method == "POST" and not may_add:
        raise PermissionDenied("Adding a tool needs the evaluator role in some benchmark.")
    if form.is_bound and (tool := _add(request, form)):
        benchmark = visible_benchmarks(request.user).filter(slug=words(request, "benchmark")).first()
        if benchmark and permissions.may_evaluate(request.user, benchmark):
            query = urlencode({"tool": str(tool.pk), "type": words(request, "type")})
            return redirect(f"{reverse('evaluate', args=[benchmark.slug])}?{query}")
        return redirect("tools")
    rows = [(tool, permissions.may_edit_tool(request.user, tool)) for tool in visible_tools(request.user)]
    context = {"rows": rows, "form": form, "may_add": may_add, "ides": IDES}
    context["duplicates"] = [
        pair
        for pair in tool_merging.duplicates(tool for tool, _ in rows)
        if all(permissions.may_remove_tool(request.user, tool) for tool in pair)
    ]
    return render(request, "evaluating/tools.html", context, status=400 if form.errors else 200)


def _add(request: Request, form: ToolForm) -> Tool | None:
    """A tool of that name in benchmarks that this person cannot see becomes theirs to choose too."""
    known = tools.namesake(form.data.get("name", "").strip(), form.instance)
    if known and not visible_tools(request.user).filter(pk=known.pk).exists():
        known.added_by.add(request.user)
        messages.success(request, f"Added {known}. It was known already, so its details stay as they were.")
        return known
    if not form.is_valid():
        return None
    tools.save_tool(form.instance)
    messages.success(request, f"Added {form.instance}.")
    return form.instance


@allow(Rule.SIGNED_IN)
def edit_tool(request: Request, tool_id: int) -> HttpResponse:
    tool = get_object_or_404(visible_tools(request.user), pk=tool_id)
    if not permissions.may_edit_tool(request.user, tool):
        raise PermissionDenied(
            "A tool is edited by a maintainer of all its benchmarks, or its creator as an evaluator in them."
        )
    posted, fixed = request.POST if request.method == "POST" else None, setups.is_fixed(tool)
    name, form = tool.name, ToolForm(posted, instance=tool)
    # A page that showed the set-up as fixed sends none, and changes none.
    setup_form = SetupForm(
        tool.setup, posted if "setup" in request.POST else None, fixed=fixed and "setup" not in request.POST
    )
    if form.is_valid() and (setup_form.is_valid() or not setup_form.is_bound):
        try:
            with transaction.atomic():
                if setup_form.is_bound:
                    setups.set_setup(tool, setup_form.setup)
                tools.save_tool(tool)
        except InputError as error:
            setup_form.add_error(None, str(error))
        else:
            messages.success(request, f"Saved {tool}.")
            return redirect("tools")
    context = {"name": name, "form": form, "removable": permissions.may_remove_tool(request.user, tool)}
    context["used"] = tools.benchmarks_using(tool).exists()
    context |= {"setup_form": setup_form, "fixed": fixed and not setup_form.is_bound}
    return render(request, "evaluating/tool.html", context, status=400 if posted else 200)
