import datetime
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import StreamingHttpResponse
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from evaluations.models import Role, Run
from evaluations.services.people import visibility
from evaluations.services.storage import logs
from webapp.api.access import ApiRequest, Needs
from webapp.api.paging import Pages

router = Router()


class RunOut(Schema):
    id: int
    kind: str
    submission: int | None = Field(alias="submission_id")
    status: Run.Status
    verdict: str | None
    sandbox: str = Field(description="`local` isolates nothing.")
    created_at: datetime.datetime
    started_at: datetime.datetime | None
    finished_at: datetime.datetime | None

    @staticmethod
    def resolve_verdict(run: Run, context: dict[str, Any]) -> str | None:
        return visibility.run_result_for(context["request"].user, run).verdict or None


class RunDetail(RunOut):
    reason: str

    @staticmethod
    def resolve_reason(run: Run, context: dict[str, Any]) -> str:
        return visibility.run_result_for(context["request"].user, run).reason


class TestOut(Schema):
    id: str
    status: str
    message: str


def _readable(request: ApiRequest) -> Run:
    if request.run.submission and visibility.is_sealed(request.user, request.run.submission):
        raise PermissionDenied(visibility.SEALED)
    if not visibility.may_read_run(request.user, request.run):
        raise PermissionDenied(
            "Logs and test results are for maintainers, and for an evaluator who has handed in the task "
            "and then opened its gold (POST /api/tasks/{task_id}/gold)."
        )
    return request.run


@router.get("/benchmarks/{slug:slug}/runs", response=list[RunOut], auth=Needs(Role.VIEWER))
@paginate(Pages)
def list_runs(request: ApiRequest, slug: str, status: Run.Status | None = None) -> Any:
    runs = request.benchmark.runs.select_related("submission__task__benchmark").order_by("pk")
    return runs.filter(status=status) if status else runs


@router.get("/runs/{int:run_id}", response=RunDetail, auth=Needs(Role.VIEWER))
def get_run(request: ApiRequest, run_id: int) -> Run:
    return request.run


@router.get("/runs/{int:run_id}/tests", response=list[TestOut], auth=Needs(Role.EVALUATOR))
@paginate(Pages)
def list_tests(request: ApiRequest, run_id: int) -> Any:
    outcome = _readable(request).outcome
    if outcome is None:
        return []
    return [
        {"id": test, "status": status, "message": outcome.messages.get(test, "")}
        for test, status in sorted(outcome.tests.items())
    ]


@router.get(
    "/runs/{int:run_id}/log",
    auth=Needs(Role.EVALUATOR),
    openapi_extra={"responses": {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}},
)
def get_log(request: ApiRequest, run_id: int) -> StreamingHttpResponse:
    """Every step's output so far. A cached result gives the log of the run that it was taken from."""
    run = _readable(request)
    return StreamingHttpResponse(_whole_log(run.cached_from or run), content_type="text/plain; charset=utf-8")


def _whole_log(run: Run) -> Iterator[bytes]:
    for step in run.steps.all():
        yield f"==> {step.name}\n".encode() + (f"$ {step.command}\n".encode() if step.command else b"")
        yield from logs.stream_log(step)
        yield b"\n"
