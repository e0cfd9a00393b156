"""The overview, each task type's table and charts, releases and the static site."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_POST

from evaluations.errors import InputError
from evaluations.models import Benchmark, Role
from evaluations.scoring import wording
from evaluations.scoring.export import row_record
from evaluations.scoring.sheet import Source
from evaluations.services.boards.leaderboards import unscored_note
from evaluations.services.boards.releases import create_release
from evaluations.services.people import permissions
from evaluations.task_types import TASK_TYPES
from webapp.access import Request, allow
from webapp.presenters.boards import charts, tables
from webapp.presenters.boards.address import Address
from webapp.presenters.boards.page import Page, board_page
from webapp.presenters.boards.quality import quality_table
from webapp.presenters.boards.report import report_page
from webapp.presenters.boards.site import site_zip
from webapp.redirects import refuse


@board_page
def overview(page: Page) -> HttpResponse:
    if page.unchanged:
        return HttpResponse(status=204)
    address, poll_url = page.address, page.poll_url
    boards = {name: address.board(name) for name in address.task_types}
    if page.format:
        records = [
            {"task_type": name} | row_record(row) for name, board in boards.items() for row in board.rows
        ]
        return page.export("overview", records)
    context = {
        "overview": tables.overview_rows(boards, lambda name, tool: address.url("board_tool", name, tool.id)),
        "task_types": [TASK_TYPES[name] for name in boards],
        "summaries": [
            (TASK_TYPES[name], address.url("leaderboard", name), wording.summary(board))
            for name, board in boards.items()
        ],
        "poll_url": poll_url,
        "releases": address.benchmark.releases.all(),
        "maintainer": permissions.may_maintain(page.request.user, page.request.benchmark),
        "freeze_url": address.url("freeze_release"),
        "site_url": address.url("board_site"),
    }
    return page.render("boards/overview.html", context)


@board_page
def leaderboard(page: Page) -> HttpResponse:
    if page.unchanged:
        return HttpResponse(status=204)
    poll_url, board, order = page.poll_url, page.board, page.request.GET.get("sort", "")
    rows = tables.sorted_rows(board, order)
    if page.format:
        return page.export("leaderboard", [row_record(row) for row in rows])
    sort_urls = {
        name: page.address.url("leaderboard", page.task_type, sort=name if name != "score" else "")
        for name in ("score", *tables.ORDERS, *(column.key for column in board.columns))
    }
    context = {
        "headline": wording.headline(board),
        "poll_url": poll_url,
        "unscored": "" if page.address.release else unscored_note(page.address.benchmark, page.task_type),
        "reported": not page.address.release and any(Source.REPORTED in row.sources for row in board.rows),
        "exposed": [row.tool.name for row in board.rows if row.before_cutoff],
        "rows": [tables.table_row(board, row, page.tool_link) for row in rows],
        "columns": [(column, sort_urls[column.key]) for column in board.columns],
        "quality": quality_table(board),
        "sort_urls": sort_urls,
        "order": order,
        "chart": charts.score_chart(board, page.tool_link),
        "view_query": [
            (name, item)
            for name, value in page.address.query.items()
            for item in (value if isinstance(value, tuple) else [str(value)])
        ],
    }
    return page.render("boards/leaderboard.html", context, keep=["sort"])


@board_page
def report(page: Page) -> HttpResponse:
    return HttpResponse(report_page(page.address, page.task_type)[0])


@board_page
def chart_page(page: Page) -> HttpResponse:
    drawn = charts.all_charts(page.board, page.tool_link)
    if page.format:
        return page.export("charts", [record for chart in drawn for record in chart.records])
    return page.render("boards/charts.html", {"charts": drawn})


@allow(Role.MAINTAINER)
@require_POST
def freeze_release(request: Request, benchmark: Benchmark) -> HttpResponse:
    address = None
    try:
        address = Address.read(benchmark, request.GET)
        sheets = [address.board(name).sheet for name in address.task_types]
        release = create_release(
            benchmark,
            request.POST.get("name", "").strip(),
            sheets,
            user=request.user,
            selection=address.frozen_selection,
        )
    except InputError as error:
        back = redirect(address.url("leaderboards")) if address else redirect("leaderboards", benchmark.slug)
        return refuse(request, error, back)
    return redirect(address.unfiltered().url("leaderboards", release=release.name))


@allow(Role.MAINTAINER)
@require_GET
def site(request: Request, benchmark: Benchmark) -> HttpResponse:
    try:
        archive = site_zip(Address.read(benchmark, request.GET))
    except InputError as error:
        messages.error(request, str(error))
        return redirect("leaderboards", benchmark.slug)
    disposition = str(content_disposition_header(True, f"{benchmark.slug}-site.zip"))
    return HttpResponse(archive, content_type="application/zip", headers={"Content-Disposition": disposition})
