"""The table of what is known of resolved patches beside their verdicts."""

from typing import Any

from evaluations.scoring.board import Board
from evaluations.scoring.quality import MergeRate, TypicalFootprint
from evaluations.wording import count


def quality_table(board: Board) -> dict[str, Any] | None:
    """None where nothing was measured."""
    quality = board.quality
    rows = [
        {"name": row.tool.name, "merge": _merge(row.would_merge), "footprint": _footprint(row.footprint)}
        for row in board.rows
        if row.would_merge or row.footprint
    ]
    if not rows:
        return None
    if quality.gold_would_merge:
        rows.append({"name": "The real fixes", "merge": _merge(quality.gold_would_merge), "footprint": None})
    agreement = "No patch has had two reviewers yet, so their agreement is not known."
    if quality.agreement:
        patches = _patches(quality.agreement.patches)
        agreement = (
            f"Two reviewers agreed {quality.agreement.rate:.0%} of the time, on {patches} that both had."
        )
    return {
        "rows": rows,
        "reviewed": any(row["merge"] for row in rows),
        "measured": bool(quality.footprints),
        "checked": any(each.checked for each in quality.footprints.values()),
        "agreement": agreement,
        "sample": quality.sample_reviews,
    }


def _merge(merge: MergeRate | None) -> dict[str, str] | None:
    if merge is None:
        return None
    return {
        "rate": f"{merge.rate:.0%}",
        "interval": f"{merge.low * 100:.0f}\N{EN DASH}{merge.high:.0%}",
        "count": f"{_patches(merge.patches)}, {count(merge.reviews, 'review')}",
    }


def _footprint(footprint: TypicalFootprint | None) -> dict[str, str] | None:
    if footprint is None:
        return None
    return {
        "lines": f"{footprint.lines_to_gold:.1f} \N{MULTIPLICATION SIGN}",
        "files": f"{footprint.files_to_gold:.1f} \N{MULTIPLICATION SIGN}",
        "outside": f"{footprint.outside_gold:.0%}",
        "tests": f"{footprint.adds_tests:.0%}",
        "count": _patches(footprint.patches),
        "checks": "" if footprint.passes_checks is None else f"{footprint.passes_checks:.0%}",
        "checked": _patches(footprint.checked) if footprint.checked else "",
    }


def _patches(number: int) -> str:
    return f"{number:,} patch{'es' * (number != 1)}"
