import datetime
from typing import Any

from django.http import Http404
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from evaluations.models import Role
from evaluations.scoring.board import Board
from evaluations.scoring.comparison import compare, find_tool
from evaluations.scoring.export import Record, comparison_record, row_record, with_caveats
from evaluations.task_types import TASK_TYPES
from webapp.api.access import ApiRequest, Needs
from webapp.api.paging import Pages
from webapp.presenters.boards.address import Address

router = Router()

BOARD = "/benchmarks/{slug:slug}/leaderboards/{slug:task_type}"


class BoardQuery(Schema):
    """The leaderboard page's own filters. It describes them, and `Address` reads them."""

    repo: list[str] = []
    language: list[str] = []
    size: list[str] = []
    tag: list[str] = []
    difficulty: list[str] = []
    category: list[str] = []
    subset: list[str] = []
    source: list[str] = []
    tool: list[str] = []
    since: datetime.date | None = None
    until: datetime.date | None = None
    common: bool = Field(False, description="Only tasks that every shown tool attempted.")
    fair: bool = Field(False, description="Only tasks whose audit has no open finding.")
    pilot: bool = Field(False, description="Only the tasks of the pilot.")
    release: str = ""


class RowOut(Schema):
    tool: str
    rank: int
    score: float | None = Field(description="Null while nothing is solved and some results are pending.")
    low: float
    high: float
    attempted: int
    tasks: int
    solved: float
    best_rank: int
    worst_rank: int
    provisional: bool = Field(description="A pending result or a validation may still change the score.")
    pending: int = Field(0, description="Tasks on which its result awaits a verdict.")
    attempts: int
    not_counted: int
    cost_usd: float | None
    seconds: float | None
    sources: dict[str, int]
    before_cutoff: int = Field(description="Tasks dated up to the model's cut-off.")
    columns: dict[str, float | None] = Field(description="The task type's own figures.")
    caveats: str = Field("", description="Of a release: its filters, a note, or why it was withdrawn.")
    would_merge: dict[str, int | float] = Field({}, description="From blind review. Empty with none.")
    footprint: dict[str, int | float | None] = Field({}, description="Of its resolved patches, against gold.")


class ComparisonOut(Schema):
    a: str
    b: str
    only_a: int
    only_b: int
    p_value: float
    both: int
    neither: int
    shared: int
    left_out: int
    difference: float
    low: float
    high: float
    test: str
    more_tasks: int | None
    sentence: str
    winner: str | None
    provisional: bool = False
    caveats: str = ""


def _board(request: ApiRequest, task_type: str) -> Board:
    if task_type not in list(TASK_TYPES):
        raise Http404
    return Address.read(request.benchmark, request.GET).board(task_type)


def _with_caveats(request: ApiRequest, records: list[Record]) -> list[Record]:
    return with_caveats(records, Address.read(request.benchmark, request.GET).caveats)


@router.get(BOARD, response=list[RowOut], auth=Needs(Role.VIEWER))
@paginate(Pages)
def get_leaderboard(request: ApiRequest, slug: str, task_type: str, query: Query[BoardQuery]) -> Any:
    return _with_caveats(request, [row_record(row) for row in _board(request, task_type).rows])


@router.get(BOARD + "/compare", response=ComparisonOut, auth=Needs(Role.VIEWER))
def compare_tools(
    request: ApiRequest, slug: str, task_type: str, a: str, b: str, query: Query[BoardQuery]
) -> Any:
    """A paired test of two tools, on the tasks that both finished."""
    sheet = _board(request, task_type).sheet
    return _with_caveats(
        request, [comparison_record(compare(sheet, find_tool(sheet, a), find_tool(sheet, b)))]
    )[0]
