"""One tool's way along a chain."""

import tempfile
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import render

from evaluations.models import Role, Submission, Task
from evaluations.services.grading import chains
from evaluations.services.grading.solutions import trees_of
from evaluations.services.people import visibility
from evaluations.services.storage import mirrors
from webapp.access import Request, allow
from webapp.parameters import whole_number
from webapp.presenters.boards.charts import PALETTE, Chart
from webapp.templatetags.chains import checkpoint_number

PASSING, FAILING, SIZE = PALETTE[2], PALETTE[5], PALETTE[0]


@dataclass(frozen=True)
class Step:
    task: Task
    submission: Submission | None
    metrics: dict[str, Any]
    regressions: int | None


@allow(Role.VIEWER)
def chain_page(request: Request, submission: Submission) -> HttpResponse:
    if not submission.task.chain:
        raise Http404
    if visibility.is_sealed(request.user, submission):
        return render(request, "runs/sealed.html", {"submission": submission, "why": visibility.SEALED})
    steps: list[Step] = []
    for task, answer in chains.walk_of(submission):
        metrics = answer.metrics if answer else {}
        before = steps[-1].metrics if steps else {}
        regressions = task.type.count_regressions(before, metrics) if before and metrics else None
        steps.append(Step(task, answer, metrics, regressions))
    handed_in = {step.task.position: step.submission for step in steps if step.submission}
    shown = handed_in.get(whole_number(request, "position"), submission)
    _, start, solution = trees_of(shown)
    context = {
        "submission": submission,
        "steps": steps,
        "tests_chart": _tests_chart(steps),
        "size_chart": _size_chart(steps),
        "shown": shown,
        "patch_hidden": "" if visibility.may_see_patch(request.user, shown) else visibility.PATCH_HIDDEN,
        "start": start,
        "solution": solution,
        "section": "submissions",
    }
    return render(request, "chains/chain.html", context)


@allow(Role.VIEWER)
def assets_file(request: Request, task: Task) -> FileResponse:
    """The data files that the assistant may read while it works."""
    if not (task.version and (tree := task.type.assets_tree(task.version.content))):
        raise Http404
    if previous := visibility.locked_behind(request.user, task):
        raise PermissionDenied(f"Hand in {previous.key} first.")
    mirror = mirrors.open_mirror(task.version)
    tar = tempfile.TemporaryFile()  # noqa: SIM115  The response closes it.
    mirror.write_tar(mirror.entries(tree), tar)
    tar.seek(0)
    return FileResponse(tar, as_attachment=True, filename="assets.tar")


def _bars(steps: list[Step], name: str, colour: str, values: list[int | None]) -> dict[str, Any]:
    return {
        "type": "bar",
        "name": name,
        "x": [checkpoint_number(step.task) for step in steps],
        "y": values,
        "hovertext": [f"{name}: {value}" for value in values],
        "marker": {"color": colour},
    }


def _chart(name: str, title: str, *bars: dict[str, Any]) -> Chart:
    layout = {
        "height": 260,
        "barmode": "stack",
        "showlegend": len(bars) > 1,
        "xaxis": {"type": "category", "title": {"text": "Checkpoint"}, "fixedrange": True},
        "yaxis": {"rangemode": "tozero", "fixedrange": True},
    }
    return Chart(name, title, "", [{"data": list(bars), "layout": layout}], [], [], [])


def _tests_chart(steps: list[Step]) -> Chart:
    passed = [step.metrics.get("passed") for step in steps]
    failed = [
        step.metrics["total"] - step.metrics["passed"] if "total" in step.metrics else None for step in steps
    ]
    return _chart(
        "tests", "Tests", _bars(steps, "Passed", PASSING, passed), _bars(steps, "Failed", FAILING, failed)
    )


def _size_chart(steps: list[Step]) -> Chart:
    lines = [step.metrics.get("code_lines") for step in steps]
    return _chart("size", "Lines of code", _bars(steps, "Lines", SIZE, lines))
