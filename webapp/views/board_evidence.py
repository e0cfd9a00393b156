"""The results behind a leaderboard: task by task, head to head, and for one tool."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.core.paginator import Page as ListPage
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.utils.html import format_html_join

from evaluations.models import Tool
from evaluations.scoring import wording
from evaluations.scoring.breakdown import task_rates
from evaluations.scoring.comparison import compare, find_tool
from evaluations.scoring.export import comparison_record
from evaluations.scoring.sealing import SEALED
from evaluations.scoring.sheet import Result
from evaluations.services.people import visibility
from evaluations.setups import differences
from webapp.presenters.boards import tables
from webapp.presenters.boards.charts import colour_of
from webapp.presenters.boards.page import Page, board_page
from webapp.presenters.boards.squares import squares

PAGE_SIZE = 50
SOLVERS = {"": "All tasks", "some": "Solved by some", "all": "Solved by all", "none": "Solved by none"}


def _paged(page: Page, items: Sequence[Any]) -> ListPage:
    return Paginator(items, PAGE_SIZE).get_page(page.request.GET.get("page"))


@board_page
def matrix(page: Page) -> HttpResponse:
    board, shown = page.board, page.request.GET.get("solved_by", "")
    tasks, lines = board.sheet.tasks, [page.evidence.lines[row.tool] for row in board.rows]
    every = task_rates(page.evidence)
    rates = [rate for rate in every if not shown or rate.solvers == shown]
    if page.format:
        records = [
            {
                "task": tasks[rate.place].key,
                "solve_rate": rate.rate,
                "solved_by": rate.solvers,
                "score": {
                    row.tool.name: _final_score(line.results[rate.place])
                    for row, line in zip(board.rows, lines, strict=True)
                },
            }
            for rate in rates
        ]
        return page.export("tasks", records)
    listed, counts = _paged(page, rates), Counter(rate.solvers for rate in every)
    context = {
        "page": listed,
        "tools": [(row.tool, colour_of(row.tool), page.tool_link(row.tool)) for row in board.rows],
        "rows": [
            (
                tasks[rate.place],
                rate,
                format_html_join("", "<td>{}</td>", ((squares(line, rate.place),) for line in lines)),
            )
            for rate in listed
        ],
        "segments": [
            (name, label, counts[name] if name else len(every), name == shown)
            for name, label in SOLVERS.items()
        ],
    }
    return page.render("boards/matrix.html", context, keep=["solved_by"])


def _final_score(result: Result | None) -> float | None:
    return result.score if result and not result.pending else None


def _setup_differences(page: Page, a_id: int, b_id: int) -> list[tuple[str, list[str]]]:
    tools = Tool.objects.in_bulk([a_id, b_id])
    if len(tools) < 2:  # A release outlives its tools.
        return []
    found = differences(tools[a_id].setup, tools[b_id].setup)
    if visibility.may_read_setups(page.request.user, page.address.benchmark):
        return found
    return [("Their instructions or settings differ. Evaluators can see how.", [])] if found else []


@board_page
def head_to_head(page: Page) -> HttpResponse:
    sheet, names = page.board.sheet, [row.tool.name for row in page.board.rows]
    asked = page.request.GET.getlist("pair")
    # The leaders stand in for a tool that was not named. One that the filters hide is never swapped silently.
    pair = list(dict.fromkeys([*asked, *names]))[:2]
    context: dict[str, Any] = {"names": names, "pair": pair, "too_many": len(set(asked)) > 2}
    context["absent"] = [name for name in pair if name not in names]
    if len(pair) < 2 or context["absent"]:
        return (
            page.export("comparison", [])
            if page.format
            else page.render("boards/compare.html", context, ["pair"])
        )
    found = compare(sheet, *(find_tool(sheet, name) for name in pair))
    a, b = page.evidence.lines[found.a], page.evidence.lines[found.b]
    if page.format:
        return page.export("comparison", [comparison_record(found)])
    listed = _paged(
        page, [place for place in found.differing if SEALED not in (a.results[place], b.results[place])]
    )
    context |= {
        "comparison": found,
        "setups": _setup_differences(page, found.a.id, found.b.id),
        "difference": f"{found.difference * 100:+.1f} points",
        "interval": f"{found.low * 100:+.1f} to {found.high * 100:+.1f}",
        "p_text": wording.p_text(found.p_value),
        "sides": [(tool, colour_of(tool), page.tool_link(tool)) for tool in (found.a, found.b)],
        "matrix_url": page.address.url("board_matrix", page.task_type, tool=pair),
        "page": listed,
        "rows": [
            (
                sheet.tasks[place],
                [(squares(line, place), wording.result_text(line.results[place])) for line in (a, b)],
            )
            for place in listed
        ],
    }
    return page.render("boards/compare.html", context, keep=["pair"])


@board_page
def tool_results(page: Page, tool_id: int) -> HttpResponse:
    board, shown = page.board, page.request.GET.get("outcome", "")
    tool = next((tool for tool in page.address.whole_sheet(page.task_type).lines if tool.id == tool_id), None)
    if tool is None:
        raise Http404
    row = next((row for row in board.rows if row.tool.id == tool_id), None)
    if row is None:
        return page.export("tool", []) if page.format else page.render("boards/tool.html", {"tool": tool})
    tasks, line = board.sheet.tasks, page.evidence.lines[row.tool]
    outcomes = {result: _outcomes(result) for result in set(line.results)}
    places = [place for place, result in enumerate(line.results) if not shown or shown in outcomes[result]]
    if page.format:
        records = [
            {
                "task": tasks[place].key,
                "score": _final_score(result := line.results[place]),
                "result": wording.result_text(result),
                "source": result and str(result.source),
                "cost_usd": line.cost_usd[place],
                "seconds": line.seconds[place],
            }
            for place in places
        ]
        return page.export(f"tool-{tool_id}", records)
    counts = Counter(outcome for result in line.results for outcome in outcomes[result])
    listed = _paged(page, places)
    context = {
        "tool": tool,
        "row": tables.table_row(board, row, page.tool_link),
        "outcomes": [
            (name, wording.outcome_label(name), count, f"{count / counts.total():.1%}", name == shown)
            for name, count in sorted(counts.items(), key=lambda item: (item[0] != "resolved", -item[1]))
        ],
        "shown": shown and wording.outcome_label(shown),
        "page": listed,
        "rows": [
            {
                "task": tasks[place],
                "squares": squares(line, place),
                "text": wording.result_text(result := line.results[place]),
                "source": result and result.source.label,
                "cost": wording.dollars(line.cost_usd[place]),
                "seconds": line.seconds[place],
                "not_counted": line.not_counted[place],
            }
            for place in listed
        ],
    }
    return page.render("boards/tool.html", context, keep=["outcome"])


def _outcomes(result: Result | None) -> list[str]:
    if result is None:
        return ["not_attempted"]
    if not result.attempts:
        return [
            {1.0: "reported_solved", 0.0: "reported_unsolved"}.get(result.score, "reported_partly_solved")
        ]
    never_made = ["not_attempted"] * (result.declared - len(result.attempts))
    return [attempt.outcome for attempt in result.attempts] + never_made
