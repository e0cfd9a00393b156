"""Which result of a run stands for which test of the gold run, where an id alone does not say."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from evaluations.judging import FAILURES
from evaluations.reports.report import worst
from evaluations.verdicts import Findings, Outcome, TestStatus

PASSED, SKIPPED = TestStatus.PASSED, TestStatus.SKIPPED

_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,16}\b|@(?=[a-f]*\d)[0-9a-f]{6,8}\b")

Key = Callable[[str], str]


def _without_addresses(test: str) -> str:
    return _ADDRESS.sub("0x", test)


def _without_figures(test: str) -> str:
    head, bracket, parameters = test.partition("[")
    masked = re.sub(r"(?<![\w-])[\w-]*\d[\w.-]*", "#", parameters if bracket else head)
    return head + bracket + masked if bracket else masked


def family(test: str) -> str:
    """What the ids that one piece of test code generates have in common."""
    if "[" in test:
        return test.partition("[")[0] + "["
    if in_class := re.fullmatch(r"(\w+) \(([\w.]+)\)", test):
        return in_class[2].removesuffix(f".{in_class[1]}")
    if "::" in test:
        owner, _, name = test.rpartition("::")
        return f"{owner}::{name.partition('/')[0]}/" if "/" in name else owner
    return re.sub(r"(.*)(?: > | \u203a ).*|(\S+) .*", r"\1\2", test)


_LOOSER_AND_LOOSER = (_without_addresses, _without_figures, family)


def pair(
    absent: Iterable[str], new: Mapping[str, str], keys: Sequence[Key] = _LOOSER_AND_LOOSER
) -> dict[str, str]:
    """A new id for each absent one that has a like, passes first. Of too many, the worst are taken."""
    pairs: dict[str, str] = {}
    left, spare = list(absent), sorted(new, key=lambda test: _rank(new[test]))
    for key in keys:
        groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, tests in enumerate((left, spare)):
            for test in tests:
                groups[key(test)][side].append(test)
        for wanted, found in groups.values():
            pairs.update(zip(wanted, found[max(len(found) - len(wanted), 0) :], strict=False))
        taken = set(pairs.values())
        left, spare = [t for t in left if t not in pairs], [t for t in spare if t not in taken]
    return pairs


def _rank(status: str) -> int:
    return 0 if status == PASSED else 1 if status in FAILURES else 2


def renamed(outcome: Outcome, pairs: Mapping[str, str]) -> Outcome:
    names = {own: golds for golds, own in pairs.items()}
    return replace(
        outcome,
        tests={names.get(test, test): status for test, status in outcome.tests.items()},
        messages={names.get(test, test): text for test, text in outcome.messages.items()},
    )


def _numbered(test: str, count: int) -> list[str]:
    return [test, *(f"{test} #{number}" for number in range(2, count + 1))]


def number_repeats(outcome: Outcome, known: Mapping[str, int] | None) -> None:
    """Give each test of one title an id, passes first, since their order can vary.

    `known` has how many gold had of each title. With another number, all get the worst of the results.
    """
    repeats = {test: each for test, each in outcome.data.pop("repeats", {}).items() if PASSED in each}
    counts = {test: len(each) for test, each in repeats.items()} if known is None else known
    for test, count in counts.items():
        if test not in outcome.tests:
            continue
        statuses = sorted(repeats.get(test, ()), key=_rank)
        if len(statuses) != count:
            statuses = [worst(*map(TestStatus, statuses or [outcome.tests[test]])).value] * count
        text = outcome.messages.pop(test, "")
        for name, status in zip(_numbered(test, count), statuses, strict=True):
            outcome.tests[name] = status
            if text and status in FAILURES:
                outcome.messages[name] = text
    if known is None and counts:
        outcome.data["numbered"] = counts


def with_repeats(tests: Iterable[str], ours: Collection[str]) -> list[str]:
    """Each id, and the further tests of its title."""
    found = []
    for test in tests:
        count = 1
        while f"{test} #{count + 1}" in ours:
            count += 1
        found += _numbered(test, count)
    return found


def like_moving(test: str, ours: Iterable[str]) -> list[str]:
    """Our ids for a dataset's id that holds the address which an object had in the dataset's own run."""
    wanted = _without_addresses(test)
    return [each for each in ours if _without_addresses(each) == wanted] if wanted != test else []


def align(
    golds: Sequence[Outcome], baselines: Sequence[Outcome]
) -> tuple[list[Outcome], list[Outcome], dict[str, Any]]:
    """The reference runs under the ids of the first gold run, and what `settle` needs to do the same."""
    first = golds[0]
    order = sorted(first.tests, key=lambda test: _rank(first.tests[test]))
    moving: set[str] = set()

    def aligned(run: Outcome, is_gold: bool) -> Outcome:
        new = {test: status for test, status in run.tests.items() if test not in first.tests}
        absent = [test for test in order if test not in run.tests]
        pairs = pair(absent, new) if is_gold else _pair_moving(absent, new, moving)
        moving.update(pairs)
        return renamed(run, pairs)

    golds = [aligned(run, is_gold=True) for run in golds]
    baselines = [aligned(run, is_gold=False) for run in baselines]
    skipped = {test for test in first.tests if all(run.tests.get(test) == SKIPPED for run in golds)}
    # One skipped subtest makes the whole test read as skipped. That it fails without the fix shows it runs.
    runs = [run for run in baselines if run.tests]
    partial = {
        test: reasons
        for test in skipped
        if runs and all(run.tests.get(test) in FAILURES for run in runs)
        if (reasons := first.data.get("skips", {}).get(test))
        if all(run.tests[test] == TestStatus.FAILED or test in run.data.get("skips", {}) for run in runs)
    }
    golds = [replace(run, tests=run.tests | dict.fromkeys(partial, PASSED)) for run in golds]
    notes = {
        "numbered": first.data.get("numbered", {}),
        "moving": [test for test in order if test in moving or _ADDRESS.search(test)],
        "partly_skipped": partial,
        "skipped": sorted(skipped - partial.keys()),
    }
    return golds, baselines, notes


def _pair_moving(absent: Sequence[str], new: Mapping[str, str], moving: Collection[str]) -> dict[str, str]:
    pairs = pair([test for test in absent if _ADDRESS.search(test)], new, [_without_addresses])
    taken = set(pairs.values())
    rest = [test for test in absent if test in moving and test not in pairs and not _ADDRESS.search(test)]
    return pairs | pair(rest, {test: status for test, status in new.items() if test not in taken})


def settle(outcome: Outcome, findings: Findings) -> Outcome:
    """A submission's results under gold's ids. A validation from before these notes leaves them as read."""
    notes = findings.data.get("ids", {})
    number_repeats(outcome, notes.get("numbered", {}))
    if moving := notes.get("moving"):
        golds = _ids_of_gold(findings)
        new = {test: status for test, status in outcome.tests.items() if test not in golds}
        outcome = renamed(
            outcome, _pair_moving([t for t in moving if t not in outcome.tests], new, set(moving))
        )
    for test, allowed in notes.get("partly_skipped", {}).items():
        reasons = outcome.data.get("skips", {}).get(test)
        as_gold = reasons and not Counter(map(_without_figures, reasons)) - Counter(
            map(_without_figures, allowed)
        )
        if outcome.tests.get(test) == SKIPPED and as_gold:
            outcome.tests[test] = PASSED
    return outcome


def _ids_of_gold(findings: Findings) -> set[str]:
    return {*findings.required, *findings.flaky, *findings.data.get("ids", {}).get("others", ())}


def stand_ins(findings: Findings, outcome: Outcome) -> tuple[dict[str, str], list[str]]:
    """Passes under new ids for the absent required ones, and those absent ones that have none.

    The test files are the task's, so a new id comes from the patch's code, as when tests loop over its list.
    """
    absent = [test for test in findings.required if test not in outcome.tests]
    if not absent:
        return {}, []
    golds = _ids_of_gold(findings)
    new = {test: status for test, status in outcome.tests.items() if test not in golds}
    # An id that the start tree has too cannot be the patch's to choose, unless it is one of a generated set.
    targets = set(findings.fail_to_pass)
    pairs = pair([test for test in absent if test in targets or "[" in test], new)
    pairs = {test: own for test, own in pairs.items() if new[own] == PASSED}
    return pairs, [test for test in absent if test not in pairs]


def new_failures(findings: Findings, outcome: Outcome) -> list[str]:
    """Failures under ids that gold's run lacks, among the generated ids of a test that counts."""
    golds = _ids_of_gold(findings)
    failing = [test for test, status in outcome.tests.items() if status in FAILURES and test not in golds]
    if not failing:
        return []
    if "ids" not in findings.data:  # Then nothing says what else gold had, and its moving ids are flaky.
        moving = {_without_addresses(test) for test in findings.flaky if _ADDRESS.search(test)}
        return [test for test in failing if _without_addresses(test) in moving]
    families = {family(test) for test in findings.required}
    return [test for test in failing if family(test) in families]
