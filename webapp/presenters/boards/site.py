"""A benchmark's boards as a static site.

It is made from totals alone, with no request and no user, so it holds no task, prompt, patch, log or person.
"""

import io
import zipfile
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from evaluations.scoring import export, wording
from evaluations.scoring.breakdown import GROUPINGS
from evaluations.task_types import TASK_TYPES
from webapp.presenters.boards import charts, tables
from webapp.presenters.boards.address import Address
from webapp.presenters.boards.quality import quality_table

ASSETS = ["css/goldrun.css", "css/boards.css", "img/goldrun.svg", "js/charts.js", "plotly/plotly.min.js"]


def _no_link(*args: Any, **filters: Any) -> str:
    return ""


def site_zip(address: Address) -> bytes:
    boards = {name: board for name in address.task_types if (board := address.board(name)).rows}
    # The names of a private benchmark's repositories are private too.
    groupings = [name for name in GROUPINGS if name != "repo" or address.benchmark.public]
    shared = {
        "name": address.benchmark.name,
        "release": address.release and address.release.name,
        "date": (address.release.created_at if address.release else timezone.now()).date(),
        "task_types": [TASK_TYPES[name] for name in boards],
        "filtered": address.narrowed,
        "caveats": address.public_caveats,
        "unisolated": any(board.sheet.unisolated for board in boards.values()),
    }
    overview = tables.overview_rows(boards, lambda task_type, tool: f"{task_type}.html")
    pages: dict[str, str] = {
        "index.html": render_to_string("boards/site.html", shared | {"overview": overview})
    }
    for name, board in boards.items():
        context = {
            "task_type": TASK_TYPES[name],
            "board": board,
            "unisolated": board.sheet.unisolated,
            "headline": wording.summary(board),
            "rows": [tables.table_row(board, row, _no_link) for row in board.rows],
            "columns": [(column, "") for column in board.columns],
            "quality": quality_table(board),
            "charts": charts.all_charts(board, _no_link, groupings),
        }
        pages[f"{name}.html"] = render_to_string("boards/site.html", shared | context)
        records = export.with_caveats([export.row_record(row) for row in board.rows], address.public_caveats)
        for extension, (_, write) in export.FORMATS.items():
            pages[f"{name}.{extension}"] = write(records)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for path, text in pages.items():
            archive.writestr(path, text)
        for path in ASSETS:
            archive.write(str(finders.find(path)), f"static/{path}")
    return out.getvalue()
