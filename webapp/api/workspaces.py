import datetime
import tempfile
from typing import Any

from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Form, Router, Schema, Status
from ninja.pagination import paginate

from evaluations.models import Role
from evaluations.models.workspaces import Workspace
from evaluations.services.evaluating import workspaces
from evaluations.workspaces.handout import Handout
from webapp.api.access import ApiRequest, Needs, known_tool, tool_for
from webapp.api.fields import Text
from webapp.api.paging import Pages
from webapp.views.git import clone_url

router = Router()


class WorkspaceOut(Schema):
    id: int
    task: str = Field(alias="task.key")
    task_id: int
    task_type: str = Field(alias="task.task_type")
    tool: str = Field(alias="tool.name")
    clone_url: str = Field(description="For `git clone` and `git push`. Whoever has it needs no token.")
    expires_at: datetime.datetime

    @staticmethod
    def resolve_clone_url(workspace: Workspace, context: dict[str, Any]) -> str:
        return clone_url(context["request"], workspace)


class StartOut(Schema):
    commit: str = Field(description="The workspace's one commit.")
    prompt: str
    file: str = Field(description="The file of an edit task.")
    gaps: list[dict[str, Any]] = Field(description="The hunks of an autocomplete task.")
    install: list[str]
    ide_files: list[str] = Field(
        description="Ignore and instruction files that were added. No patch holds them."
    )
    settings: dict[str, str] = Field({}, description="Of the tool, for whoever runs it to apply.")


def _handout(request: ApiRequest, tool_name: str) -> Handout:
    tool = known_tool(request, tool_name)
    workspaces.check_open_to(request.user, request.task, tool)
    return workspaces.handout_for(request.task, tool)


@router.get("/benchmarks/{slug:slug}/workspaces", response=list[WorkspaceOut], auth=Needs(Role.EVALUATOR))
@paginate(Pages)
def list_workspaces(request: ApiRequest, slug: str) -> Any:
    """Your own open workspaces."""
    return (
        _own(request).filter(task__benchmark=request.benchmark).select_related("task", "tool").order_by("pk")
    )


@router.post("/tasks/{int:task_id}/workspaces", response=WorkspaceOut, auth=Needs(Role.EVALUATOR))
def open_workspace(request: ApiRequest, task_id: int, tool: Form[Text] = "") -> Workspace:
    """Take the task for a tool, unless someone else has. Asking again renews the same workspace."""
    return workspaces.take(request.task, tool_for(request, tool), request.user)


@router.delete(
    "/tasks/{int:task_id}/workspaces/{int:number}", response={204: None}, auth=Needs(Role.EVALUATOR)
)
def close_workspace(request: ApiRequest, task_id: int, number: int) -> Any:
    """Give the task back, which revokes the clone URL."""
    workspaces.close(get_object_or_404(_own(request), task=request.task, pk=number), Workspace.State.RELEASED)
    return Status(204, None)


@router.get("/tasks/{int:task_id}/start", response=StartOut, auth=Needs(Role.EVALUATOR))
def get_start(request: ApiRequest, task_id: int, tool: Text = "") -> Any:
    """What work on the task starts from. The tool matters along a chain, and if it has a set-up."""
    return workspaces.describe_start(request.task, _handout(request, tool), known_tool(request, tool))


@router.get(
    "/tasks/{int:task_id}/start.bundle",
    auth=Needs(Role.EVALUATOR),
    openapi_extra={"responses": {200: {"content": {"application/octet-stream": {}}}}},
)
def get_bundle(request: ApiRequest, task_id: int, tool: Text = "") -> FileResponse:
    """The start commit as a file that `git clone` takes."""
    handout, bundle = _handout(request, tool), tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    handout.write_bundle(bundle)
    bundle.seek(0)
    return FileResponse(bundle, as_attachment=True, filename="start.bundle")


def _own(request: ApiRequest) -> Any:
    mine = workspaces.held().filter(user=request.user)
    return mine.filter(tool=request.token.tool) if request.token and request.token.tool else mine
