"""An evaluator's queue for one tool and task type, and the pilot that a maintainer draws."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Task, Tool
from evaluations.models.workspaces import Pilot, Workspace
from evaluations.services.evaluating import pilots, worklists, workspaces
from evaluations.services.people import permissions
from evaluations.services.people.roles import visible_tools
from evaluations.task_types import TASK_TYPES
from evaluations.workspaces.ides import ide_for
from webapp.access import Request, allow
from webapp.forms.evaluating import PilotForm
from webapp.parameters import whole_number, words
from webapp.redirects import refuse, typed_values

LISTED = 50


def queue_url(benchmark: Benchmark, task_type: str, tool_id: int | None, whole: bool = False) -> str:
    query = {"tool": tool_id, "type": task_type, "whole": int(whole)}
    return f"{reverse('evaluate', args=[benchmark.slug])}?{urlencode({k: v for k, v in query.items() if v})}"


def posted_tool(request: Request) -> Tool:
    number = request.POST.get("tool", "")
    if not (number.isdecimal() and len(number) < 16):
        raise Http404
    return get_object_or_404(visible_tools(request.user), pk=int(number))


@allow(Role.EVALUATOR)
def evaluate(request: Request, benchmark: Benchmark) -> HttpResponse:
    """With no choice made, the tool and task type that this person used last."""
    last = Workspace.objects.filter(user=request.user, task__benchmark=benchmark).order_by("pk").last()
    present = set(
        benchmark.tasks.accepted().exclude(version=None).values_list("task_type", flat=True).distinct()
    )
    types = [TASK_TYPES[name] for name in TASK_TYPES if name in present]
    wanted = words(request, "type") or (last.task.task_type if last else "")
    task_type = next((each for each in types if each.name == wanted), types[0] if types else None)
    tools = visible_tools(request.user)
    tool = tools.filter(pk=whole_number(request, "tool", last.tool_id if last else 0)).first()
    whole = bool(whole_number(request, "whole"))
    context: dict[str, object] = {
        "types": types,
        "task_type": task_type,
        "tools": tools,
        "tool": tool,
        "whole": whole,
    }
    if task_type:
        pilot = Pilot.objects.filter(benchmark=benchmark, task_type=task_type.name).first()
        context |= {
            "pilot": pilot,
            "pilot_form": PilotForm(
                initial=typed_values(request)
                or ({"size": len(pilot.task_ids), "seed": pilot.seed} if pilot else {})
            ),
            "pending": benchmark.tasks.filter(task_type=task_type.name, state=Task.State.PENDING).count(),
            "is_maintainer": permissions.may_maintain(request.user, benchmark),
        }
    if task_type and tool:
        queue = worklists.worklist(benchmark, task_type.name, tool, request.user, whole=whole)
        context |= {"queue": queue, "skipped": queue.skipped[:LISTED], "ide": ide_for(tool.name)}
        context |= recent_context(request, tool)
    return render(request, "evaluating/queue.html", context)


@allow(Role.EVALUATOR)
@require_POST
def next_task(request: Request, benchmark: Benchmark) -> HttpResponse:
    tool, task_type = posted_tool(request), request.POST.get("type", "")
    if task_type not in TASK_TYPES:
        raise Http404
    whole, early = bool(request.POST.get("whole")), bool(request.POST.get("early"))
    try:
        workspace = worklists.take_next(benchmark, task_type, tool, request.user, whole=whole, early=early)
    except InputError as error:
        messages.error(request, str(error))
        workspace = None
    return redirect(workspace or queue_url(benchmark, task_type, tool.pk, whole))


@allow(Role.EVALUATOR)
def recent(request: Request, benchmark: Benchmark, tool_id: int) -> HttpResponse:
    """The last few verdicts, as grading goes on behind. Status 286 tells htmx to stop asking."""
    context = recent_context(request, get_object_or_404(visible_tools(request.user), pk=tool_id))
    return render(request, "evaluating/recent.html", context, status=200 if context["grading"] else 286)


def recent_context(request: Request, tool: Tool) -> dict[str, object]:
    mine = tool.submissions.filter(user=request.user, task__benchmark=request.benchmark)
    latest = list(mine.select_related("task__benchmark", "run").order_by("-pk")[:5])
    return {
        "tool": tool,
        "recent": latest,
        "grading": any(each.run and each.run.is_open for each in latest),
    }


@allow(Role.MAINTAINER)
@require_POST
def pilot(request: Request, benchmark: Benchmark) -> HttpResponse:
    task_type, form = request.POST.get("type", ""), PilotForm(request.POST)
    if task_type not in TASK_TYPES:
        raise Http404
    back = redirect(queue_url(benchmark, task_type, whole_number(request, "tool")))
    try:
        if "end" in request.POST:
            pilots.end_pilot(benchmark, task_type)
        elif form.is_valid():
            pilots.draw_pilot(benchmark, task_type, **form.cleaned_data)
        else:
            raise InputError("A pilot needs a number of tasks and a seed, both whole numbers.")
    except InputError as error:
        return refuse(request, error, back)
    return back


@allow(Role.MAINTAINER)
@require_POST
def release(request: Request, task: Task, number: int) -> HttpResponse:
    """Take a task back from someone who will not finish it."""
    workspace = get_object_or_404(task.workspaces, pk=number)
    workspaces.close(workspace, Workspace.State.RELEASED)
    return redirect(queue_url(task.benchmark, task.task_type, workspace.tool_id))
