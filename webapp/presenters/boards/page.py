"""The frame of every leaderboard page: its address, filters, tabs and exports."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any
from weakref import WeakKeyDictionary

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_safe

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role, Run
from evaluations.models.workspaces import Pilot
from evaluations.scoring import filters, wording
from evaluations.scoring.board import Board
from evaluations.scoring.export import FORMATS, Record, with_caveats
from evaluations.scoring.sheet import Sheet, ToolFacts
from evaluations.services.boards import leaderboards
from evaluations.services.people import visibility
from evaluations.task_types import TASK_TYPES
from webapp.access import Request, View, allow
from webapp.presenters.boards.address import Address

TABS = {"leaderboard": "Table", "board_charts": "Charts", "board_matrix": "Tasks", "compare": "Compare"}
FEW_UNITS = 30

_choices: WeakKeyDictionary[Sheet, dict[str, list[str]]] = WeakKeyDictionary()


class Page:
    def __init__(self, request: Request, address: Address, task_type: str) -> None:
        self.request, self.address, self.task_type = request, address, task_type
        self.format = request.GET.get("format", "")
        if self.format and self.format not in FORMATS:
            raise InputError(f"The formats are {', '.join(FORMATS)}, not {self.format[:20]!r}.")

    @cached_property
    def board(self) -> Board:
        return self.address.board(self.task_type)

    @cached_property
    def evidence(self) -> Sheet:
        """The results in view, as far as this reader may see them one by one."""
        whole = self.address.whole_sheet(self.task_type)
        return visibility.sealed_sheet(self.board.sheet, whole, self.request.role)

    def tool_link(self, tool: ToolFacts, **changes: Any) -> str:
        query = urlencode(self.address.query | changes, doseq=True) if changes else self._query
        return f"{self._board_path}tools/{tool.id}/{'?' if query else ''}{query}"

    @cached_property
    def _query(self) -> str:
        return urlencode(self.address.query, doseq=True)

    @cached_property
    def _board_path(self) -> str:
        return reverse("leaderboard", args=[self.address.benchmark.slug, self.task_type])

    @cached_property
    def poll_url(self) -> str:
        """Where the page asks for newer results, while runs may bring some.

        Read it before the board. Otherwise a verdict that comes between the two would be taken as seen.
        """
        benchmark = self.address.benchmark
        if self.address.release or not benchmark.runs.filter(status__in=Run.OPEN).exists():
            return ""
        query = self.request.GET.copy()
        query["seen"] = self._revision
        return f"{self.request.path}?{query.urlencode()}"

    @cached_property
    def _revision(self) -> str:
        return "-".join(map(str, leaderboards.revisions_of(self.address.benchmark)))

    @property
    def unchanged(self) -> bool:
        polled = "HX-Request" in self.request.headers
        return polled and self.request.GET.get("seen") == self._revision and bool(self.poll_url)

    def export(self, name: str, records: Sequence[Record]) -> HttpResponse:
        media_type, write = FORMATS[self.format]
        release = self.address.release.name if self.address.release else ""
        stem = "-".join(filter(None, [self.address.benchmark.slug, release, self.task_type, name]))
        records = with_caveats(records, self.address.caveats)
        response = HttpResponse(write(records), content_type=f"{media_type}; charset=utf-8")
        response["Content-Disposition"] = str(content_disposition_header(True, f"{stem}.{self.format}"))
        return response

    def render(self, template: str, context: dict[str, Any], keep: Sequence[str] = ()) -> HttpResponse:
        """`keep` names the page's own parameters, which outlast a change of filters."""
        address, query = self.address, self.request.GET
        sheets = [
            address.whole_sheet(name) for name in ([self.task_type] if self.task_type else address.task_types)
        ]
        route = getattr(self.request.resolver_match, "url_name", "")
        kept = [(name, value) for name in (*keep, "release") for value in query.getlist(name)]
        frame = {
            "section": "leaderboards",
            "address": address,
            "overview_url": address.url("leaderboards"),
            "type_tabs": [
                (TASK_TYPES[name], address.url(route if route in TABS else "leaderboard", name))
                for name in address.task_types
            ],
            "menus": address.menus(_choices_in(sheets)),
            "dated": any(task.date for sheet in sheets for task in sheet.tasks),
            "has_findings": any(task.has_findings for sheet in sheets for task in sheet.tasks),
            "fair_notes": [
                (TASK_TYPES[sheet.task_type], note)
                for sheet in sheets
                if (note := address.fair_note(sheet.task_type))
            ],
            "has_pilot": not address.release and Pilot.objects.filter(benchmark=address.benchmark).exists(),
            "unisolated": any(sheet.unisolated for sheet in sheets),
            "provisional": self.task_type and wording.provisional_note(self.board),
            "kept": kept,
            "clear_url": self.request.path + (f"?{urlencode(kept)}" if kept else ""),
        }
        if self.task_type:
            frame |= {
                "task_type": TASK_TYPES[self.task_type],
                "board": self.board,
                "all_tasks": len(sheets[0].tasks),
                "few": 0 < self.board.units < FEW_UNITS,
                "tabs": [
                    (label, address.url(name, self.task_type), name == route) for name, label in TABS.items()
                ],
            }
        return render(self.request, template, frame | context)


def _choices_in(sheets: Sequence[Sheet]) -> dict[str, list[str]]:
    merged: dict[str, list[str]] = {}
    for sheet in sheets:
        if sheet not in _choices:
            _choices[sheet] = filters.choices(sheet)
        for name, values in _choices[sheet].items():
            merged[name] = list(dict.fromkeys(merged.get(name, []) + values))
    return merged


def board_page(view: Callable[..., HttpResponse]) -> View:
    """Guards a view, gives it a `Page` in place of the request, and explains an address that is at fault."""

    @allow(Role.VIEWER)
    @require_safe
    @wraps(view)
    def framed(request: Request, benchmark: Benchmark, task_type: str = "", **kwargs: Any) -> HttpResponse:
        if task_type and task_type not in list(TASK_TYPES):
            raise Http404
        try:
            return view(Page(request, Address.read(benchmark, request.GET), task_type), **kwargs)
        except InputError as error:
            return render(request, "boards/refused.html", {"message": str(error)}, status=400)

    return framed
