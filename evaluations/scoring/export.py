"""A leaderboard's rows as plain records."""

from typing import Any

from evaluations.scoring.board import Row


def row_record(row: Row) -> dict[str, Any]:
    return {
        "tool": row.tool.name,
        "rank": row.rank,
        "score": row.score,
        "low": row.low,
        "high": row.high,
        "attempted": row.attempted,
        "tasks": row.tasks,
        "solved": row.solved,
        "best_rank": row.best_rank,
        "worst_rank": row.worst_rank,
        "provisional": row.provisional,
        "attempts": row.attempts,
        "not_counted": row.not_counted,
        "cost_usd": row.cost_usd.value,
        "seconds": row.seconds.value,
        "sources": {str(source): count for source, count in row.sources.items()},
        "before_cutoff": row.before_cutoff,
        "columns": {key: figure.value for key, figure in row.figures.items()},
    }
