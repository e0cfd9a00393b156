"""What could make a board's leader the wrong choice, and whether it still leads without each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from evaluations.scoring.board import Board, make_board
from evaluations.scoring.decision import decide, entrants
from evaluations.scoring.filters import Filters, narrow
from evaluations.scoring.sheet import Result, Source
from evaluations.wording import count, some


@dataclass(frozen=True)
class Circumstances:
    """What the benchmark knows beside its results."""

    quarantined: int = 0
    retired: int = 0
    questioned_tasks: Collection[int] = ()  # Those with an open audit finding.
    unreviewed_tasks: Collection[int] = ()  # Those with a counted submission that waits for review.


@dataclass(frozen=True)
class Doubt:
    title: str
    finding: str
    without: str = ""  # Who leads on the other tasks.
    changes_leader: bool = False


def doubts_about(board: Board, circumstances: Circumstances) -> list[Doubt]:
    rows, sheet = entrants(board), board.sheet
    tasks = {task.id for task in sheet.tasks}

    def where(test: Callable[[Result | None], object]) -> set[int]:
        results = zip(*(sheet.lines[row.tool].results for row in rows), strict=True)
        return {task.id for task, each in zip(sheet.tasks, results, strict=False) if any(map(test, each))}

    cutoff = max((row.tool.cutoff for row in rows if row.tool.cutoff), default=None)
    exposed = {task.id for task in sheet.tasks if cutoff and task.date and task.date <= cutoff} | where(
        lambda result: result and any(each.saw_gold or each.open_network for each in result.attempts)
    )
    # Each with its tasks, what is said of them, and what is said where there are none.
    kinds = {
        "Coverage": (
            where(lambda result: result is None),
            "not attempted by every tool, and counted as unsolved for the others",
            "Every tool attempted every task.",
        ),
        "Audit findings": (
            tasks & set(circumstances.questioned_tasks),
            "with an open audit finding, such as a prompt that leaves out what the tests need",
            "No task has an open audit finding.",
        ),
        "Overrides": (
            where(lambda result: result and result.source == Source.OVERRIDDEN),
            "on which a person overrode a verdict",
            "No verdict was overridden.",
        ),
        "Flags": (
            tasks & set(circumstances.unreviewed_tasks),
            "with a counted submission that still waits for review",
            "",
        ),
        "Reported scores": (
            where(lambda result: result and result.source == Source.REPORTED),
            "with a score that was reported, and not graded here",
            "",
        ),
        "Possible exposure": (
            exposed,
            "dated before a model's cut-off, or attempted with a network or after seeing the real fix",
            "No task is known to predate a model's cut-off, or to have had its real fix within reach.",
        ),
    }
    doubts = [
        _without(board, title, left_out, said) if left_out else Doubt(title, none)
        for title, (left_out, said, none) in kinds.items()
        if left_out or none
    ]
    doubts.insert(1, Doubt("Tasks left out", _left_out(circumstances)))
    if unknown := _unknown_exposure(board):
        doubts.append(Doubt("Not known", unknown))
    if sheet.unisolated:
        doubts.append(
            Doubt("No isolation", "Some results were graded as plain processes, outside any container.")
        )
    questioned = [left_out for left_out, _, _ in kinds.values() if left_out]
    if len(questioned) > 1:
        doubts.append(_without(board, "All of these", set().union(*questioned), "in any of the groups above"))
    return doubts


def _without(board: Board, title: str, left_out: set[int], said: str) -> Doubt:
    finding = f"{count(len(left_out), 'task')} {said}."
    kept = frozenset(task.id for task in board.sheet.tasks) - left_out
    if not kept:
        return Doubt(title, finding, "No task is left without them.")
    before, after = (
        decide(board),
        decide(make_board(narrow(board.sheet, Filters(task_ids=kept)), board.layout)),
    )
    others = f"On the other {count(len(kept), 'task')}"
    if after.leader is None:
        return Doubt(title, finding, f"{others}, no tool leads alone.", before.leader is not None)
    changed = after.leader != before.leader
    sure = "beyond chance" if after.decided else "but not beyond chance"
    return Doubt(
        title, finding, f"{others}, {after.leader} {'leads' if changed else 'still leads'}, {sure}.", changed
    )


def _left_out(circumstances: Circumstances) -> str:
    parts = [
        *(
            [f"{count(circumstances.retired, 'task')} that a maintainer retired"]
            * bool(circumstances.retired)
        ),
        *([f"{count(circumstances.quarantined, 'task')} in quarantine"] * bool(circumstances.quarantined)),
    ]
    return f"No score counts {' or '.join(parts)}." if parts else "No task is retired or in quarantine."


def _unknown_exposure(board: Board) -> str:
    rows = entrants(board)
    undated = [row.tool.name for row in rows if not row.tool.cutoff]
    searching = [row.tool.name for row in rows if row.tool.web_access]
    said = [
        *([f"No cut-off date is given for {some(undated)}."] * bool(undated)),
        *([f"{some(searching)} could search the web, where the real fixes may be."] * bool(searching)),
    ]
    return " ".join(said)
