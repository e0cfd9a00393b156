"""Patches whose right verdicts are known from how they are made, and the check of what was stored."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.services import wait_until
from tests.support.shop import FIX, diff, prices_with, write_predictions

PATIENCE_SECONDS = 900
SLOW_PATCHES = 5  # More than all the workers have slots, so that every host gets one.
SMALLEST_BATCH = SLOW_PATCHES + 4
SLOW = "Slow"  # The start of their tools' names.
TESTED_EVERY = 5  # Of a cheap batch's ordinary patches. The others repeat one, for the result cache.

Query = Callable[[str], list[tuple[Any, ...]]]


@dataclass(frozen=True)
class Kind:
    line: str | None  # What the patch adds, or None for a patch that fits no tree.
    verdict: str
    cause: str = ""

    def patch(self, number: int) -> bytes:
        """Each number gives other files, which the result cache has not seen."""
        if self.line is None:
            return diff("shop/prices.py", f"{number}\n", "absent\n")
        return prices_with(f"{self.line}    # {number}\n")


RIGHT = Kind(FIX, "resolved")
RIGHT_BUT_SLOW = Kind(f"{FIX}    import time\n    time.sleep(1.5)\n", "resolved")
WRONG = Kind("    amount -= percent * 2\n", "unresolved", "missed_targets")
BROKEN = Kind("    return (\n", "unresolved", "no_results")  # unittest stops before its first test.
UNFIT = Kind(None, "not_applied")
MIXTURE = [RIGHT, WRONG, RIGHT, BROKEN, RIGHT, WRONG, RIGHT, WRONG, UNFIT]

# A second verdict would overwrite the first and leave no trace, so the database notes each as it is written.
_ON_VERDICT = (
    "CREATE TRIGGER drill AFTER UPDATE OF verdict ON evaluations_run FOR EACH ROW WHEN (NEW.verdict <> '')"
)
_NOTE = "INSERT INTO drill_verdicts VALUES (NEW.id);"
SQLITE_TRIGGER = f"{_ON_VERDICT} BEGIN {_NOTE} END"
POSTGRES_TRIGGER = (
    f"CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {_NOTE} RETURN NULL; END'; "
    f"{_ON_VERDICT} EXECUTE FUNCTION note()"
)


def sqlite_query(home: Path) -> Query:
    def query(sql: str) -> list[tuple[Any, ...]]:
        with closing(sqlite3.connect(home / "goldrun.sqlite3", timeout=60)) as database:
            return database.execute(sql).fetchall()

    return query


class Ledger:
    """Knows what was handed in to a site, and reads the site's database directly, as a bystander."""

    def __init__(self, query: Query, trigger: str, folder: Path) -> None:
        self.query, self._folder = query, folder
        query("CREATE TABLE drill_verdicts (run_id bigint)")
        query(trigger)
        self.handed_in: dict[str, Kind] = {}  # By tool, since each patch has a tool of its own.

    def next_batch(self, size: int, *, with_slow: bool = False, cheap: bool = False) -> Path:
        """A predictions file. Slow patches stand in its middle, and give a fault running tests to hit."""
        first, rows = len(self.handed_in), []
        for number in range(first, first + size):
            slow = with_slow and 0 <= number - first - (size - SLOW_PATCHES) // 2 < SLOW_PATCHES
            tool = f"{SLOW if slow else 'Tool'} {number}"
            kind = self.handed_in[tool] = RIGHT_BUT_SLOW if slow else MIXTURE[number % len(MIXTURE)]
            repeats = cheap and not slow and number % TESTED_EVERY
            rows.append(("shop-1", tool, kind.patch(0 if repeats else number)))
        return write_predictions(self._folder / f"batch-{first}.jsonl", *rows)

    def finished(self) -> int:
        return self.query("SELECT count(*) FROM evaluations_submission WHERE verdict <> ''")[0][0]

    def await_stored(self) -> None:
        stored = "SELECT count(*) FROM evaluations_submission"
        wait_until(lambda: self.query(stored)[0][0] >= len(self.handed_in), "a batch", PATIENCE_SECONDS)

    def await_verdicts(self, total: float = float("inf")) -> None:
        total = min(total, len(self.handed_in))
        wait_until(lambda: self.finished() >= total, f"{total:.0f} verdicts", PATIENCE_SECONDS)

    def tried_again(self) -> int:
        return self.query("SELECT count(*) FROM evaluations_run WHERE tries > 1")[0][0]

    def report(self, containers_left: int) -> bool:
        """Print the totals and each submission that is amiss. True if none is."""
        found: dict[str, list[tuple[Any, ...]]] = {tool: [] for tool in self.handed_in}
        for tool, *result in self.query(
            "SELECT t.name, s.verdict, s.cause, s.counted, r.verdict, r.reason FROM evaluations_submission s "
            "JOIN evaluations_tool t ON t.id = s.tool_id "
            "JOIN evaluations_run r ON r.submission_id = s.id AND r.kind = 'grade' AND r.verdict <> '' "
            "LEFT JOIN drill_verdicts d ON d.run_id = r.id"
        ):
            found[tool].append(tuple(result))
        amiss = dict.fromkeys(("wrong", "lost", "doubled"), 0)
        for tool, results in found.items():
            kind = self.handed_in[tool]
            if [result[:4] for result in results] != [(kind.verdict, kind.cause, True, kind.verdict)]:
                how = "lost" if not results else "doubled" if len(results) > 1 else "wrong"
                amiss[how] += 1
                print(
                    f"  The verdict of {tool} is {how}. It should be {kind.verdict} {kind.cause}: {results}"
                )
        tested = self.query(
            "SELECT count(*) FROM evaluations_run "
            "WHERE kind = 'grade' AND sandbox = 'docker' AND cached_from_id IS NULL"
        )[0][0]
        totals = ", ".join(f"{number} {how}" for how, number in amiss.items())
        print(
            f"  {len(found)} submissions, {tested} of them tested in a container: {totals}. "
            f"{self.tried_again()} runs needed another try, and {containers_left} containers were left.",
            flush=True,
        )
        return not (any(amiss.values()) or containers_left)
