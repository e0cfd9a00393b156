"""Leaderboards, remembered in each process and brought up to date when results change."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import fields, replace
from typing import Any, TypeVar

from django.db.models import Count, Max, Sum
from django.utils.text import get_text_list

from evaluations.errors import InputError
from evaluations.models import Benchmark, Task, Tool, Validation
from evaluations.models.releases import Release
from evaluations.scoring import wording
from evaluations.scoring.board import Board, make_board
from evaluations.scoring.filters import NO_FILTERS, Filters, narrow
from evaluations.scoring.sheet import Sheet, ToolFacts
from evaluations.services.boards.releases import frozen_sheet
from evaluations.services.boards.result_tables import IS_SCORED, Reading, layout_of, read_sheet
from evaluations.task_types import DEFAULT_TASK_TYPE, TASK_TYPES
from evaluations.wording import count

T = TypeVar("T")


class _Memory:
    """Keeps the newest version of each of the values that were last asked for."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.kept: OrderedDict[Hashable, tuple[Any, Any]] = OrderedDict()
        self.lock = threading.Lock()

    def get(self, key: Hashable, version: Any, make: Callable[[T | None], T]) -> T:
        """`make` is given the value that it replaces, if there is one."""
        # Held while making, so that many readers of one stale board compute it once.
        with self.lock:
            kept_version, value = self.kept.get(key, (None, None))
            if kept_version != version:
                self.kept[key] = version, make(value)
            self.kept.move_to_end(key)
            if len(self.kept) > self.size:
                self.kept.popitem(last=False)
            return self.kept[key][1]


_sheets = _Memory(size=8)
_boards = _Memory(size=12)


def scored_types(benchmark: Benchmark, release: Release | None = None) -> list[str]:
    """The task types that have a leaderboard."""
    rows = release.sheets if release else benchmark.tasks.filter(IS_SCORED)
    found = set(rows.order_by().values_list("task_type", flat=True).distinct())
    return [name for name in TASK_TYPES if name in found]


def unscored_note(benchmark: Benchmark, task_type: str) -> str:
    """A sentence on the tasks that no score counts, or ""."""
    tasks = benchmark.tasks.filter(task_type=task_type).exclude(IS_SCORED)
    states = Counter(tasks.values_list("state", flat=True))
    words = {
        Task.State.PENDING: "not validated yet",
        Task.State.QUARANTINED: "quarantined",
        Task.State.RETIRED: "retired",
    }
    parts = [f"{count(states[state], 'task')} {said}" for state, said in words.items() if states[state]]
    return f"Not scored: {get_text_list(parts, 'and')}." if parts else ""


def choose_type(benchmark: Benchmark, task_type: str | None) -> str:
    """The named task type, or else the benchmark's only one, or else the default one."""
    found = set(benchmark.tasks.accepted().order_by().values_list("task_type", flat=True).distinct())
    chosen = task_type or (next(iter(found)) if len(found) == 1 else DEFAULT_TASK_TYPE)
    if chosen not in TASK_TYPES or (not task_type and found and chosen not in found):
        choices = ", ".join(name for name in TASK_TYPES if name in found or not found)
        problem = f"There is no task type {task_type!r}." if task_type else "Say which with --task_type."
        raise InputError(f"{problem} The task types of {benchmark.slug} are: {choices}.")
    return chosen


def sheet_of(benchmark: Benchmark, task_type: str, release: Release | None = None) -> Sheet:
    """All of the type's results, as of now or as the release froze them."""
    key = benchmark.pk, benchmark.created_at, task_type, release
    if release:
        return _sheets.get(key, release.created_at, lambda _: frozen_sheet(release, task_type))
    revision, results_revision = revisions_of(benchmark)
    # Tools belong to no one benchmark, so editing one raises no revision.
    tools = list(Tool.objects.values_list(*(field.name for field in fields(ToolFacts))))
    # Nor does starting or giving up a validation, which would lock the benchmark's row between tasks' rows.
    running = Validation.objects.filter(state=Validation.State.RUNNING, version__task__benchmark=benchmark)
    validations = running.aggregate(Count("pk"), Max("pk"))

    def read(earlier: tuple[int, Reading] | None) -> tuple[int, Reading]:
        usable = earlier[1] if earlier and earlier[0] == revision else None
        return revision, read_sheet(benchmark, task_type, usable)

    return _sheets.get(key, (revision, results_revision, tools, validations), read)[1].sheet


def revisions_of(benchmark: Benchmark) -> tuple[int, int]:
    """The second rises when a submission's standing changes, and the first when anything else does."""
    summed = Benchmark.objects.annotate(results=Sum("tasks__results_revision", default=0))
    return summed.values_list("revision", "results").get(pk=benchmark.pk)


def board_of(
    benchmark: Benchmark,
    task_type: str,
    filters: Filters = NO_FILTERS,
    release: Release | None = None,
    sheet: Sheet | None = None,
) -> Board:
    """`sheet` is what `sheet_of` gave, for a caller that shows several things as of one moment."""
    sheet = sheet or sheet_of(benchmark, task_type, release)
    key = benchmark.pk, task_type, release, filters
    return _boards.get(
        key, sheet, lambda earlier: make_board(narrow(sheet, filters), layout_of(task_type), earlier)
    )


def fair_note(
    benchmark: Benchmark,
    task_type: str,
    filters: Filters = NO_FILTERS,
    release: Release | None = None,
    sheet: Sheet | None = None,
) -> str:
    """A sentence if leaving out the tasks with an open finding changes the leader of this view, else ""."""
    sheet = sheet or sheet_of(benchmark, task_type, release)
    if not any(task.has_findings for task in sheet.tasks):
        return ""
    whole, fair = (
        board_of(benchmark, task_type, replace(filters, fair=only), release, sheet) for only in (False, True)
    )
    return wording.fair_note(whole, fair)
