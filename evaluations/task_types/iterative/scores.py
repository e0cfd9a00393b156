"""A checkpoint's tests in their groups, and the solve rates that the leaderboard shows."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from math import prod
from statistics import fmean
from typing import Any, TypedDict

from evaluations.scoring.layout import Figure, Layout
from evaluations.scoring.sheet import Attempt, Result, TaskFacts
from evaluations.verdicts import Findings, Outcome, TestStatus

SCRIPT_TEST = "test script"
GROUPS = ("core", "functionality", "error", "regression")
EXCUSED = (TestStatus.SKIPPED, TestStatus.XFAILED, TestStatus.XPASSED)
CHECKPOINT_IN_ID = re.compile(r"checkpoint_(\d+)")

HEALTH = {
    "erosion": "How much of the code lies in functions with more than ten paths. Lower is better.",
    "verbosity": "The share of lines that are repeated or needless. Lower is better.",
}


class CheckpointMetrics(TypedDict):
    passed: int
    total: int
    skipped: int
    groups: dict[str, list[int]]  # For each of `GROUPS`, how many tests passed and how many it has.
    isolated: bool  # The checkpoint's own tests all pass.
    core: bool
    passing: str  # See `_masks`.
    failing: str


class CodeMetrics(TypedDict):
    code_lines: int
    code_files: int


def _checkpoint_of(test: str, number: int) -> int:
    found = CHECKPOINT_IN_ID.search(test)
    return int(found[1]) if found else number


def group_of(test: str, markers: Collection[str], data: Mapping[str, Any]) -> str:
    """The first rule that fits decides. `data` is the version's."""
    if _checkpoint_of(test, data["number"]) != data["number"]:
        return "regression"
    rules = [("error", "error"), ("regression", "regression"), *data.get("markers", {}).items()]
    rules.append(("functionality", "functionality"))
    return next((group for marker, group in rules if marker in markers and group in GROUPS), "core")


def _masks(tests: Collection[str], chosen: Collection[str], number: int) -> str:
    """Which tests are chosen, in a few bytes that name none: "checkpoint/tests:bits" for each test file."""
    by_checkpoint = defaultdict(list)
    for test in sorted(tests):
        by_checkpoint[_checkpoint_of(test, number)].append(test in chosen)
    return " ".join(
        f"{checkpoint}/{len(bits)}:{sum(bit << place for place, bit in enumerate(bits)):x}"
        for checkpoint, bits in by_checkpoint.items()
    )


def count_regressions(before: Mapping[str, Any], after: Mapping[str, Any]) -> int:
    """How many tests passed at one checkpoint and fail at the next, given the metrics of both."""
    passing = dict(mask.split(":") for mask in (before.get("passing") or "").split())
    failing = dict(mask.split(":") for mask in (after.get("failing") or "").split())
    return sum(
        (int(passing.get(file, "0"), 16) & int(bits, 16)).bit_count() for file, bits in failing.items()
    )


def checkpoint_metrics(data: Mapping[str, Any], findings: Findings, outcome: Outcome) -> CheckpointMetrics:
    """Counts by group over the required tests, and whether the isolated and core ones all pass."""
    tests = {*findings.data["tests"], *outcome.tests}
    skipped = {t for t, status in outcome.tests.items() if status in EXCUSED}
    required = set(findings.required)
    if findings.no_gold:
        required |= set(outcome.tests or tests) - skipped - set(findings.flaky)
    if len(required) > 1 and len(outcome.tests) != 1:  # The script's exit code only sums the others up.
        required.discard(SCRIPT_TEST)
    passed = {test for test in required if outcome.tests.get(test) == TestStatus.PASSED}
    markers = findings.data["markers"] | outcome.data.get("markers", {})
    groups = {group: [0, 0] for group in GROUPS}
    for test in required:
        counts = groups[group_of(test, markers.get(test, ()), data)]
        counts[0] += test in passed
        counts[1] += 1
    own = [counts for group, counts in groups.items() if group != "regression" and counts[1]]
    isolated = bool(own) and all(good == total for good, total in own)
    tests.discard(SCRIPT_TEST)
    return {
        "passed": len(passed),
        "total": len(required),
        "skipped": len(skipped - required),
        "groups": groups,
        "isolated": isolated,
        "core": groups["core"][0] == groups["core"][1] if groups["core"][1] else isolated,
        "passing": _masks(tests, passed, data["number"]),
        "failing": _masks(tests, required - passed, data["number"]),
    }


def _share(results: Sequence[Result | None], metric: str) -> float:
    """What is resolved, by the tests or by a reviewer, is solved in every looser sense too."""

    def solved(attempt: Attempt) -> bool:
        return attempt.resolved or (attempt.source != "overridden" and bool(attempt.metrics.get(metric)))

    return sum(
        sum(map(solved, result.attempts)) / result.declared if result.attempts else result.score
        for result in results
        if result
    ) / len(results)


def _whole(chain: Sequence[Result | None]) -> float:
    """The share of a chain's attempts that resolve every checkpoint. The nth attempts belong together."""
    results = [result for result in chain if result]
    if len(results) < len(chain):
        return 0.0
    if not all(result.attempts for result in results):  # A reported score does not tell its attempts apart.
        return prod(result.score for result in results)
    walks = zip(*(result.attempts for result in results), strict=False)
    return sum(all(step.resolved for step in walk) for walk in walks) / max(r.declared for r in results)


def figures(tasks: Sequence[TaskFacts], results: Sequence[Result | None]) -> list[Figure]:
    if not tasks:
        return []
    chains: defaultdict[str, list[Result | None]] = defaultdict(list)
    for task, result in sorted(zip(tasks, results, strict=True), key=lambda pair: pair[0].position):
        chains[task.chain].append(result)
    steps = [
        count_regressions(before.metrics, after.metrics) > 0
        for chain in chains.values()
        for earlier, later in pairwise(chain)
        if earlier and later
        for before, after in zip(earlier.attempts, later.attempts, strict=False)
        if after.metrics.get("failing") is not None
    ]
    return [
        Figure(
            "isolated",
            "Isolated",
            _share(results, "isolated"),
            "Checkpoints whose own tests all pass, leaving aside those of earlier checkpoints.",
        ),
        Figure("core", "Core", _share(results, "core"), "Checkpoints whose core tests all pass."),
        Figure(
            "regressions",
            "Regressions",
            sum(steps) / len(steps) if steps else None,
            "Steps from one checkpoint to the next that broke a test which had passed. Lower is better.",
        ),
        Figure(
            "problems_solved",
            "Problems solved",
            sum(map(_whole, chains.values())) / len(chains),
            "Problems with every checkpoint solved strictly, each language counting apart.",
        ),
        *_health_figures(results),
    ]


def _health_figures(results: Sequence[Result | None]) -> list[Figure]:
    """A tool with no measured checkpoint has no figure, which shows as a dash."""
    attempts = [attempt for result in results if result for attempt in result.attempts]
    return [
        Figure(name, name.capitalize(), fmean(values), f"{meaning} The mean of the measured checkpoints.")
        for name, meaning in HEALTH.items()
        if (values := [attempt.metrics[name] for attempt in attempts if name in attempt.metrics])
    ]


LAYOUT = Layout(
    score_label="Strict",
    task_noun="checkpoint",
    metrics=("isolated", "core", "passing", "failing", *HEALTH),
    figures=figures,
)
