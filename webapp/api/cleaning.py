import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate

from evaluations.errors import InputError
from evaluations.models import ReportedScore, Role, Tool
from evaluations.services.boards import releases, score_imports
from evaluations.services.cleaning import benchmark_settings, deleting, tool_merging
from evaluations.services.people import changes, permissions, tools
from evaluations.services.people.roles import visible_tools
from webapp.access import Rule
from webapp.api.access import ApiRequest, Needs
from webapp.api.fields import Text
from webapp.api.paging import Pages
from webapp.api.tasks import BenchmarkOut
from workers.process import pruning

router = Router()

BENCHMARK = "/benchmarks/{slug:slug}"
MAINTAINER = Needs(Role.MAINTAINER)


class BenchmarkIn(Schema):
    """Only the fields that are sent change."""

    name: Text | None = None
    slug: Text | None = None
    description: str | None = Field(None, max_length=100_000)
    archived: bool | None = None


class Freed(Schema):
    freed_bytes: int


class Done(Schema):
    detail: str


class ChangeOut(Schema):
    benchmark: str | None = Field(None, alias="benchmark.slug")
    username: str
    text: str
    created_at: datetime.datetime


class ToolOut(Schema):
    id: int
    name: str
    model: str
    version: str
    mode: str


class MergeIn(Schema):
    into: int = Field(ge=0, lt=2**63, description="The id of the tool that stays.")
    confirm: Text = Field("", description="Left out, nothing changes. Send back the preview's `confirm`.")


class MergeOut(Schema):
    merged: bool
    confirm: str
    submissions: int
    scores: int
    uncounted: list[int] = Field(description="The submissions that stop counting.")
    dropped_scores: list[int] = Field(description="The reported scores that the other tool's replace.")


class ScoreImportOut(Schema):
    id: int
    origin: str
    scores: int
    created_at: datetime.datetime


class ScoreOut(Schema):
    id: int
    task: str = Field(alias="task.key")
    task_type: str = Field(alias="task.task_type")
    tool: str = Field(alias="tool.name")
    score: float
    origin: str


class RepositoryOut(Schema):
    id: int
    name: str
    every_hours: int


class ReleaseIn(Schema):
    note: str | None = Field(None, max_length=2000)
    withdrawal: str | None = Field(None, max_length=2000, description="The reason. Empty reinstates it.")


class ReleaseOut(Schema):
    name: str
    created_at: datetime.datetime
    selection: str = Field(description="The filters that it was frozen under.")
    note: str
    withdrawal: str


@router.patch(BENCHMARK, response=BenchmarkOut, auth=MAINTAINER)
def change_benchmark(request: ApiRequest, slug: str, fields: BenchmarkIn) -> Any:
    """Rename, archive or reopen it. An old slug keeps working."""
    benchmark_settings.change(request.benchmark, request.user, **fields.model_dump())
    return request.benchmark


@router.delete(BENCHMARK, response=Freed, auth=MAINTAINER)
def delete_benchmark(request: ApiRequest, slug: str, confirm: Text = "") -> Any:
    """Delete it for good. `confirm` must repeat its present slug."""
    if confirm != request.benchmark.slug:
        contents = deleting.contents_of(request.benchmark)
        raise InputError(f"This would delete its {contents} for good. Add ?confirm={request.benchmark.slug}.")
    return {"freed_bytes": pruning.delete_benchmark(request.benchmark, request.user)}


@router.post("/prune", response=Freed, auth=Needs(Rule.ADMINISTRATOR))
def prune(request: ApiRequest) -> Any:
    """Remove what nothing refers to, from the database and the web server's data folder."""
    return {"freed_bytes": pruning.prune()}


@router.get("/history", response=list[ChangeOut], auth=Needs(Rule.SIGNED_IN))
@paginate(Pages)
def list_changes(request: ApiRequest) -> Any:
    """Changes to the benchmarks that you maintain, and to tools."""
    return changes.visible_changes(request.user)


@router.get("/tools", response=list[ToolOut], auth=Needs(Rule.SIGNED_IN))
@paginate(Pages)
def list_tools(request: ApiRequest) -> Any:
    return visible_tools(request.user)


def _removable(request: ApiRequest, tool_id: int) -> Tool:
    tool = get_object_or_404(visible_tools(request.user), pk=tool_id)
    if not permissions.may_remove_tool(request.user, tool):
        raise PermissionDenied("A tool is merged or deleted by a maintainer of all its benchmarks.")
    return tool


@router.post("/tools/{int:tool_id}/merge", response=MergeOut, auth=Needs(Rule.SIGNED_IN))
def merge_tool(request: ApiRequest, tool_id: int, fields: MergeIn) -> Any:
    """Call it twice: first for what would stop counting, and then with `confirm`."""
    source, target = _removable(request, tool_id), _removable(request, fields.into)
    if fields.confirm:
        merge = tool_merging.merge(source, target, request.user, shown=fields.confirm)
    else:
        merge = tool_merging.preview(source, target)
    return {"merged": bool(fields.confirm), "confirm": merge.digest} | merge.to_json()


@router.delete("/tools/{int:tool_id}", response={204: None}, auth=Needs(Rule.SIGNED_IN))
def delete_tool(request: ApiRequest, tool_id: int) -> Any:
    """Only one that has no results. Its tokens stop working."""
    tools.delete_tool(_removable(request, tool_id), request.user)
    return Status(204, None)


@router.get(BENCHMARK + "/score-imports", response=list[ScoreImportOut], auth=MAINTAINER)
@paginate(Pages)
def list_score_imports(request: ApiRequest, slug: str) -> Any:
    return request.benchmark.score_imports.all()


@router.delete(BENCHMARK + "/score-imports/{int:import_id}", response=Done, auth=MAINTAINER)
def undo_score_import(request: ApiRequest, slug: str, import_id: int) -> Any:
    found = get_object_or_404(request.benchmark.score_imports, pk=import_id)
    return {"detail": score_imports.undo(found, request.user)}


@router.get(BENCHMARK + "/reported-scores", response=list[ScoreOut], auth=MAINTAINER)
@paginate(Pages)
def list_reported_scores(request: ApiRequest, slug: str) -> Any:
    scores = ReportedScore.objects.filter(task__benchmark=request.benchmark)
    return scores.select_related("task", "tool").order_by("pk")


@router.delete(BENCHMARK + "/reported-scores/{int:score_id}", response=Done, auth=MAINTAINER)
def remove_reported_score(request: ApiRequest, slug: str, score_id: int) -> Any:
    score = get_object_or_404(ReportedScore, task__benchmark=request.benchmark, pk=score_id)
    return {"detail": score_imports.remove_score(score, request.user)}


@router.get(BENCHMARK + "/mined-repositories", response=list[RepositoryOut], auth=MAINTAINER)
@paginate(Pages)
def list_mined_repositories(request: ApiRequest, slug: str) -> Any:
    return request.benchmark.mined_repositories.all()


@router.delete(BENCHMARK + "/mined-repositories/{int:repository_id}", response=Done, auth=MAINTAINER)
def remove_mined_repository(request: ApiRequest, slug: str, repository_id: int, tasks: bool = False) -> Any:
    """With `tasks`, those made from it are deleted too, with their submissions."""
    repository = get_object_or_404(request.benchmark.mined_repositories, pk=repository_id)
    went = deleting.remove_repository(repository, request.user, with_tasks=tasks)
    return {"detail": f"Removed {repository}, with its {went}."}


@router.get(BENCHMARK + "/releases", response=list[ReleaseOut], auth=Needs(Role.VIEWER))
@paginate(Pages)
def list_releases(request: ApiRequest, slug: str) -> Any:
    return request.benchmark.releases.all()


@router.patch(BENCHMARK + "/releases/{name}", response=ReleaseOut, auth=MAINTAINER)
def change_release(request: ApiRequest, slug: str, name: Text, fields: ReleaseIn) -> Any:
    """Annotate, withdraw or reinstate it. Its figures never change."""
    release = get_object_or_404(request.benchmark.releases, name=name)
    releases.annotate(release, request.user, **fields.model_dump())
    return release
