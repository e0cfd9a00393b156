import datetime
from typing import Annotated, Any

from django.db import transaction
from django.db.models import Q
from ninja import Field, File, FilterLookup, FilterSchema, Form, Query, Router, Schema, UploadedFile
from ninja.errors import HttpError
from ninja.pagination import paginate

from evaluations.errors import NotApplied
from evaluations.limits import check_size
from evaluations.models import Role, Submission
from evaluations.records import Prediction
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import reviewing, submitting
from evaluations.services.people import permissions, visibility
from evaluations.services.people.tools import find_tool
from evaluations.verdicts import Verdict
from webapp.api.access import ApiRequest, Needs, tool_for
from webapp.api.fields import Text
from webapp.api.paging import Pages

router = Router()


def _result(submission: Submission, context: dict[str, Any]) -> visibility.ShownResult:
    return visibility.result_for(context["request"].user, submission)


class SubmissionOut(Schema):
    id: int
    task: str = Field(alias="task.key")
    task_id: int
    task_type: str = Field(alias="task.task_type")
    tool: str = Field(alias="tool.name")
    sample: int
    attempt: int
    source: str
    finished: bool = Field(description="Whether its run has ended. Ask again until it has.")
    verdict: Verdict | None = Field(description="With any override applied.")
    reason: str
    overridden: bool
    repairs: list[str]
    ignored_paths: list[str]
    flags: list[str]
    counted: bool
    withdrawn: bool
    withdrawal_asked: bool = Field(False, description="It counts until a maintainer agrees.")
    cached: bool
    run: int | None = Field(alias="run_id")
    seconds: float | None
    cost_usd: float | None
    created_at: datetime.datetime

    @staticmethod
    def resolve_finished(submission: Submission) -> bool:
        return not (submission.run and submission.run.is_open)

    @staticmethod
    def resolve_verdict(submission: Submission, context: dict[str, Any]) -> str | None:
        return _result(submission, context).verdict or None

    @staticmethod
    def resolve_reason(submission: Submission, context: dict[str, Any]) -> str:
        return _result(submission, context).reason

    @staticmethod
    def resolve_overridden(submission: Submission) -> bool:
        return bool(submission.override)

    @staticmethod
    def resolve_cached(submission: Submission) -> bool:
        return bool(submission.run and submission.run.cached_from_id)


class SubmissionIn(Schema):
    tool: Text = Field("", description="Its name. A token for one tool needs none.")
    sample: int = Field(0, ge=0, le=1_000_000, description="Tells apart attempts whose bytes are the same.")
    declared_attempts: int = Field(1, ge=1, le=1000, description="On a first attempt: how many will count.")
    record_not_applied: bool = Field(False, description="Store a patch that does not apply, as a failure.")
    seconds: float | None = Field(None, ge=0, le=1e9)
    cost_usd: float | None = Field(None, ge=0, le=1e9)
    notes: str = Field("", max_length=100_000)


class CorrectionIn(Schema):
    """Only the fields that are sent change. Null makes a figure unknown."""

    seconds: float | None = Field(None, ge=0, le=1e9)
    cost_usd: float | None = Field(None, ge=0, le=1e9)
    notes: str = Field("", max_length=100_000)


class SubmissionQuery(FilterSchema):
    task: Annotated[Text | None, FilterLookup("task__key")] = None
    task_type: Annotated[Text | None, FilterLookup("task__task_type")] = None
    tool: Text | None = None
    verdict: Verdict | None = None
    counted: bool | None = None

    def filter_tool(self, name: str | None) -> Q:
        return Q() if name is None else Q(tool=find_tool(name))


@router.get("/benchmarks/{slug:slug}/submissions", response=list[SubmissionOut], auth=Needs(Role.VIEWER))
@paginate(Pages)
def list_submissions(request: ApiRequest, slug: str, query: Query[SubmissionQuery]) -> Any:
    submissions = Submission.objects.filter(task__benchmark=request.benchmark)
    if query.verdict:
        submissions = visibility.without_sealed(submissions, request.role)
    return query.filter(submissions).select_related("task__benchmark", "tool", "run").order_by("pk")


@router.post("/tasks/{int:task_id}/submissions", response=SubmissionOut, auth=Needs(Role.EVALUATOR))
def hand_in(request: ApiRequest, task_id: int, fields: Form[SubmissionIn], patch: File[UploadedFile]) -> Any:
    """Store a patch and queue its run. Sending the same one again adds nothing.

    A patch that does not apply is refused with 422 and costs no attempt, unless `record_not_applied` is set.
    """
    check_size("The patch", patch.size or 0, "patch_mb")
    task, tool = request.task, tool_for(request, fields.tool, save=False)
    workspaces.refuse_if_held(task, tool if tool.pk else None, request.user)
    prediction = Prediction("The patch", task.key, patch=patch.read(), sample=fields.sample)
    parent = submitting.parent_of(task, tool if tool.pk else None, prediction)
    checked = submitting.try_answer(task, prediction, parent)
    if checked.refusal and not (fields.record_not_applied and isinstance(checked.refusal, NotApplied)):
        raise checked.refusal
    details = fields.model_dump(include={"declared_attempts", "seconds", "cost_usd", "notes"})
    with transaction.atomic():
        tool = tool_for(request, fields.tool)
        return submitting.store(task, tool, prediction, checked, user=request.user, parent=parent, **details)


@router.get("/submissions/{int:submission_id}", response=SubmissionOut, auth=Needs(Role.VIEWER))
def get_submission(request: ApiRequest, submission_id: int) -> Submission:
    return request.submission


@router.patch("/submissions/{int:submission_id}", response=SubmissionOut, auth=Needs(Role.EVALUATOR))
def correct_submission(request: ApiRequest, submission_id: int, fields: CorrectionIn) -> Submission:
    """Correct the time, cost or notes in place. The change goes into the history."""
    if not permissions.may_correct(request.user, request.submission):
        raise HttpError(403, "Only a maintainer, or the evaluator who stated them, can correct these.")
    reviewing.correct(request.submission, request.user, **fields.model_dump(exclude_unset=True))
    return request.submission
