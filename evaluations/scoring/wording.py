"""Figures as people read them, the same in pages, exports and the terminal."""

from evaluations.scoring.board import Row
from evaluations.scoring.layout import Figure

DASH = "\N{EN DASH}"


def amount(value: float) -> str:
    """A count of solved tasks, which repeated attempts make fractional."""
    return f"{value:,.2f}".rstrip("0").rstrip(".")


def counted(number: float, noun: str) -> str:
    return f"{amount(number)} {noun}{'' if number == 1 else 's'}"


def rank_range(row: Row) -> str:
    return str(row.rank) if row.best_rank == row.worst_rank else f"{row.best_rank}{DASH}{row.worst_rank}"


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
