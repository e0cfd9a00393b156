"""Figures as people read them, the same in pages, exports and the terminal."""

from evaluations.scoring.board import Board, Row
from evaluations.scoring.layout import Figure
from evaluations.scoring.sheet import Result
from evaluations.wording import count, some

DASH = "\N{EN DASH}"
NAMED_RIVALS = 3
OUTCOMES = {
    "not_applied": "Did not apply",
    "missed_targets": "Missed the target tests",
    "broke_tests": "Broke other tests",
    "broke_build": "Broke the build",
    "no_results": "No test results",
    "contradiction": "Contradictory results",
    "past_limit": "Past a limit",
    "empty": "Empty patch",
    "error": "Our error",
    "sealed": "Hidden until the chain ends",
    "grading": "Awaiting a verdict",
}


def amount(value: float) -> str:
    """A count of solved tasks, which repeated attempts make fractional."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def rank_range(row: Row) -> str:
    return str(row.rank) if row.best_rank == row.worst_rank else f"{row.best_rank}{DASH}{row.worst_rank}"


def score_text(row: Row) -> str:
    if row.known_score is None:
        return "Pending"
    return f"\N{GREATER-THAN OR EQUAL TO} {row.score:.1%}" if row.pending else f"{row.score:.1%}"


def unsettled(pending: int, validating: int) -> str:
    """Why scores may still change, as part of a sentence, or ""."""
    parts = [
        pending and f"{count(pending, 'result')} {'awaits' if pending == 1 else 'await'} a verdict",
        validating and f"{count(validating, 'task')} {'awaits' if validating == 1 else 'await'} validation",
    ]
    return " and ".join(part for part in parts if part)


def provisional_note(board: Board) -> str:
    why = unsettled(sum(row.pending for row in board.rows), board.sheet.validating)
    return why and f"These scores are provisional: {why}."


def interval(row: Row) -> str:
    return f"{row.low * 100:.1f}{DASH}{row.high:.1%}"


def figure_text(figure: Figure | None) -> str:
    if figure is None or figure.value is None:
        return DASH
    return f"{figure.value:.1%}" if figure.percent else amount(figure.value)


def dollars(value: float | None) -> str:
    if value is None:
        return DASH
    return f"${value:.4f}" if 0 < value < 0.01 else f"${value:,.2f}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def result_text(result: Result | None) -> str:
    if result is None:
        return "Not attempted"
    if not result.attempts:
        return f"Reported {result.score:.0%}"
    if result.declared == 1:
        return outcome_label(result.attempts[0].outcome)
    return f"{sum(attempt.resolved for attempt in result.attempts)} of {result.declared} resolved"


def outcome_label(outcome: str) -> str:
    return OUTCOMES.get(outcome) or outcome.replace("_", " ").capitalize()


def headline(board: Board) -> str:
    """Who is ahead, and whether that is real."""
    rows = [row for row in board.rows if row.attempted]
    if not rows:
        return ""
    first = rows[0]
    if not first.solved and any(row.pending for row in rows):
        return "Nothing can be said yet about who is ahead."
    least = "at least " if first.pending else ""
    standing = f"{least}{first.score:.1%} of {count(first.tasks, board.layout.task_noun)}"
    rivals = [
        row.tool.name + (f" ({row.attempted:,} attempted)" if row.attempted < first.attempted else "")
        for row in rows[1:]
        if row.best_rank == 1
    ]
    if len(rows) == 1:
        return f"{first.tool.name} scores {standing}. There is no other tool to compare it with."
    if first.worst_rank == 1 and not rivals:
        return f"{first.tool.name} leads with {standing}, and is ahead of every other tool beyond chance."
    if len(rivals) > NAMED_RIVALS + 1:
        rivals[NAMED_RIVALS:] = [f"{len(rivals) - NAMED_RIVALS} others"]
    others = " or ".join(filter(None, [", ".join(rivals[:-1]), *rivals[-1:]]))
    doubt = f"{others} could be as good" if rivals else "not every other tool is proven to be behind it"
    verb = "shares" if rows[1].rank == 1 else "has"
    return f"No clear winner. {first.tool.name} {verb} the top score, {standing}, but {doubt}."


def summary(board: Board) -> str:
    """The headline, for places that have no notice of their own on provisional scores."""
    return f"{headline(board)} {provisional_note(board)}".strip()


def fair_note(whole: Board, fair: Board) -> str:
    """Says who leads on the tasks with no open finding, where that differs. Otherwise it is ""."""
    everywhere, there = (
        [row.tool.name for row in board.rows if row.rank == 1 and row.solved] for board in (whole, fair)
    )
    if not fair.rows or set(everywhere) == set(there):
        return ""
    return (
        f"The leader differs. On the {count(len(fair.sheet.tasks), 'task')} with no open finding, "
        f"{_leading(there)}. On all {len(whole.sheet.tasks):,}, {_leading(everywhere)}."
    )


def _leading(names: list[str]) -> str:
    if len(names) == 1:
        return f"{names[0]} leads"
    return f"{some(names)} share the lead" if names else "no tool has solved any"
