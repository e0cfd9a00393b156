"""The decision report: one HTML page that needs no other file.

It is made from totals alone, so it holds no prompt, patch, test, log or person.
"""

from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.scoring import decision, wording
from evaluations.scoring.board import Board, Row
from evaluations.scoring.doubts import doubts_about
from evaluations.services.boards.circumstances import circumstances_of
from evaluations.task_types import TASK_TYPES
from evaluations.verdicts import Verdict
from webapp.presenters.boards import tables
from webapp.presenters.boards.address import Address
from webapp.presenters.boards.quality import quality_table
from webapp.presenters.durations import duration


def report_page(address: Address, task_type: str) -> tuple[str, decision.Decision]:
    board = address.board(task_type)
    if not (rows := decision.entrants(board)):
        raise InputError(
            f"No tool has a result on the {task_type} tasks in view, so there is nothing to report."
        )
    decided, strengths, alone = (
        decision.decide(board),
        decision.strengths(board),
        decision.solved_alone(board),
    )
    context = {
        "styles": Path(str(finders.find("css/report.css"))).read_text("utf-8"),
        "benchmark": address.benchmark,
        "release": address.release,
        "date": (address.release.created_at if address.release else timezone.now()).date(),
        "filtered": address.narrowed,
        "caveats": address.public_caveats,
        "task_type": TASK_TYPES[task_type],
        "board": board,
        "decision": decided,
        "provisional": wording.provisional_note(board),
        "rows": [
            _row(board, row) | {"strengths": strengths[row.tool.id], "alone": alone[row.tool.id]}
            for row in rows
        ],
        "quality": quality_table(board),
        "doubts": doubts_about(board, circumstances_of(address.benchmark, task_type)),
    }
    return render_to_string("boards/report.html", context), decided


def _row(board: Board, row: Row) -> dict[str, Any]:
    failures = {outcome: times for outcome, times in row.outcomes.items() if outcome != Verdict.RESOLVED}
    missing = [("Not attempted", row.tasks - row.attempted)] * (row.attempted < row.tasks)
    return tables.table_row(board, row, lambda *tool, **filters: "") | {
        "cost_per_solved": wording.dollars(decision.per_solved_task(row.cost_usd, row)),
        "time_per_solved": duration(decision.per_solved_task(row.seconds, row)),
        "failures": [
            (wording.outcome_label(outcome), failures[outcome])
            for outcome in sorted(failures, key=lambda outcome: -failures[outcome])
        ]
        + missing,
    }
