"""A repository's lint and type checks, beside the verdict."""

import json

import pytest

from evaluations.services.boards.leaderboards import board_of
from evaluations.task_types.repository.checks import detect_checks
from tests.support.shop import RIGHT, WRONG, diff, hand_in

CHECKS = """[repos.shop.checks]
tidy = "test ! -e junk.txt"
broken = "false"
blind = "! grep -q test_discount tests/test_prices.py"
"""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\n"},
            {"lint": "ruff check --no-fix .", "types": "mypy"},
        ),
        ({"pyproject.toml": "[project]", ".flake8": ""}, {"lint": "flake8"}),
        (
            {"package.json": json.dumps({"scripts": {"lint": "eslint --fix .", "typecheck": "tsc"}})},
            {"types": "npm run typecheck"},
        ),
        ({"package.json": "[1]", "go.mod": "module shop"}, {"lint": "go vet ./..."}),
        ({}, {}),
    ],
)
def test_checks_are_detected_where_the_project_has_them(files, expected):
    assert detect_checks(lambda path: files[path].encode() if path in files else None) == expected


def test_a_check_counts_only_where_gold_passes_it_and_never_changes_the_verdict(
    db, shop, local_sandbox, admin_client
):
    (task,) = shop.load(shop.record(), config=CHECKS)
    clean, untidy = (
        hand_in(task, RIGHT, tool="Clean"),
        hand_in(task, RIGHT + diff("junk.txt", "x\n"), tool="Untidy"),
    )
    assert (clean.verdict, clean.metrics["checks"]) == ("resolved", {"tidy": True, "blind": True})
    assert (untidy.verdict, untidy.metrics["checks"]) == ("resolved", {"tidy": False, "blind": True})
    assert "checks" not in hand_in(task, WRONG, tool="Wrong").metrics
    rows = board_of(task.benchmark, "agent").rows
    assert [row.footprint and row.footprint.passes_checks for row in rows] == [1, 0, None]
    assert "Passes checks" in admin_client.get("/b/shop/leaderboards/agent/").text
    assert "Check: tidy" in admin_client.get(f"{untidy.get_absolute_url()}?tab=details").text
