import datetime
from typing import Any

from django.core.exceptions import PermissionDenied
from ninja import Field, FilterSchema, Query, Router, Schema, Status
from ninja.pagination import paginate

from evaluations.models import Benchmark, Role, Task
from evaluations.services.people import visibility
from evaluations.services.people.roles import visible_benchmarks
from evaluations.services.tasks import retiring
from webapp.access import Rule
from webapp.api.access import ApiRequest, Needs, known_tool
from webapp.api.fields import Text
from webapp.api.paging import Pages

router = Router()


class BenchmarkOut(Schema):
    slug: str
    name: str
    description: str
    public: bool
    archived: bool = False
    former_slugs: list[str] = []

    @staticmethod
    def resolve_former_slugs(benchmark: Benchmark) -> list[str]:
        return [each.slug for each in benchmark.former_slugs.all()]


class TaskOut(Schema):
    id: int
    key: str
    task_type: str
    state: str
    title: str
    repo: str
    task_num: int | None
    date: datetime.date | None
    language: str
    difficulty: str
    category: str
    tags: list[str]
    subset: str
    chain: str
    position: int

    @staticmethod
    def resolve_title(task: Task, context: dict[str, Any]) -> str:
        return visibility.title_of(context["request"].user, task)


class TaskDetail(TaskOut):
    benchmark: str = Field(alias="benchmark.slug")
    version: int | None = Field(None, alias="version.number")
    prompt: str

    @staticmethod
    def resolve_title(task: Task, context: dict[str, Any]) -> str:
        return task.title

    @staticmethod
    def resolve_prompt(task: Task) -> str:
        return task.version.prompt if task.version else ""


class Reason(Schema):
    reason: Text = ""


class TaskQuery(FilterSchema):
    key: Text | None = None
    task_type: Text | None = None
    state: Task.State | None = None
    repo: Text | None = None
    task_num: int | None = None


@router.get("/benchmarks", response=list[BenchmarkOut], auth=Needs(Rule.ANYONE))
@paginate(Pages)
def list_benchmarks(request: ApiRequest) -> Any:
    """Those that you belong to, and the public ones."""
    return visible_benchmarks(request.user).prefetch_related("former_slugs").order_by("slug")


@router.get("/benchmarks/{slug:slug}/tasks", response=list[TaskOut], auth=Needs(Role.VIEWER))
@paginate(Pages)
def list_tasks(request: ApiRequest, slug: str, query: Query[TaskQuery]) -> Any:
    return query.filter(request.benchmark.tasks.accepted())


@router.get("/tasks/{int:task_id}", response=TaskDetail, auth=Needs(Role.VIEWER))
def get_task(request: ApiRequest, task_id: int, tool: Text = "") -> Task:
    """Along a chain, naming a tool opens the checkpoints that it has reached."""
    if previous := visibility.locked_behind(request.user, request.task, known_tool(request, tool)):
        raise PermissionDenied(f"Hand in {previous.key} first.")
    return request.task


@router.post("/tasks/{int:task_id}/gold", response={204: None}, auth=Needs(Role.EVALUATOR))
def open_gold(request: ApiRequest, task_id: int) -> Any:
    """Open this task's logs and test results, after handing it in. Your later work on its issue is marked."""
    visibility.open_gold(request.user, request.task)
    return Status(204, None)


@router.post("/tasks/{int:task_id}/retire", response=list[TaskOut], auth=Needs(Role.MAINTAINER))
def retire_task(request: ApiRequest, task_id: int, body: Reason) -> list[Task]:
    """Take the task, or its whole chain, out of every queue and score. It needs a reason."""
    return retiring.retire(request.task, request.user, body.reason)


@router.post("/tasks/{int:task_id}/restore", response=list[TaskOut], auth=Needs(Role.MAINTAINER))
def restore_task(request: ApiRequest, task_id: int, body: Reason | None = None) -> list[Task]:
    """Put a retired task, or its whole chain, back."""
    return retiring.restore(request.task, request.user, body.reason if body else "")
