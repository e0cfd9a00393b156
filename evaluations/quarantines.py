"""Why a task is quarantined: the kind of cause, and sentences that say what happened and what to do."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from evaluations.verdicts import Findings, Outcome, QuarantineCause, TestStatus
from evaluations.wording import count, some

NEW_TESTS = "new_tests"  # In a reference run's `Outcome.data`: the tests that the test patch names.
QUOTED_CHARS = 300
NO_TARGET = "No test goes from not passing to passing with the gold patch"

ADVICE = {
    QuarantineCause.NO_BEHAVIOUR_CHANGE: (
        "The tests see no change in behaviour, so leave the task out, or add a test that fails without gold."
    ),
    QuarantineCause.NEW_TESTS_SKIPPED: "Give the recipe what the test needs, with `install` or `image`.",
    QuarantineCause.GOLD_FAILS: "Read the gold run's log, and mend the recipe's `install`, `env` or `image`.",
    QuarantineCause.NO_RESULTS: "Read the gold run's log, and mend the recipe's `test` or `install`.",
    QuarantineCause.BUILD_FAILED: "Read the gold run's log, and mend that command in the recipe.",
    QuarantineCause.PAST_LIMIT: "Raise that limit, or run fewer tests.",
    QuarantineCause.FLAKY: "Make those tests steady, or leave the task out.",
    QuarantineCause.NOT_LISTED: "Correct the row's FAIL_TO_PASS, or leave it empty.",
    QuarantineCause.INSTALL_FAILED: "Mend the recipe's `install` or `image`, and validate again.",
}

_ERROR_LINE = re.compile(r"(?:E\s+)?((?:[\w.]*(?:Error|Exception))\b:.*)")


def quarantined(cause: QuarantineCause, what: str, findings: Findings | None = None) -> Findings:
    """Findings that close the task, with the cause's advice after `what`."""
    what, quotes, log = what.partition(" It ended with:")  # A quoted log has no clear end, so it stays last.
    reason = " ".join(
        filter(None, [what, ADVICE.get(cause), quotes and f"The log ended with:{log.rstrip()}"])
    )
    return replace(findings or Findings(), quarantine=reason, cause=cause)


def nothing_passes(gold: Outcome) -> Findings:
    codes = ", ".join(map(str, gold.exit_codes.values()))
    what = "No test passes in the gold run" if gold.tests else "The gold run reported no test"
    opening = " ".join([f"{what} (exit code {codes}).", *gold.problems])
    if failing := _failing(gold):
        return quarantined(QuarantineCause.GOLD_FAILS, f"{opening} {_first_error(gold, failing)}")
    if skipped := _with_status(gold, TestStatus.SKIPPED):
        return quarantined(QuarantineCause.NEW_TESTS_SKIPPED, f"{opening} {_skips(gold, skipped)}")
    return quarantined(QuarantineCause.NO_RESULTS, opening)


def no_target(findings: Findings, gold: Outcome, unlisted: Collection[str] = ()) -> Findings:
    """Close a task on which gold fixes no test. `unlisted` are those it fixes that the dataset leaves out."""
    cause, what = _why_no_target(gold, set(findings.flaky), sorted(unlisted))
    return quarantined(cause, what, findings)


def gold_failure_warnings(gold: Outcome) -> list[str]:
    if not (failing := _failing(gold)):
        return []
    fail, are = ("fails", "is") if len(failing) == 1 else ("fail", "are")
    return [
        f"{count(len(failing), 'test')} {fail} with the gold patch too, and {are} not required: "
        f"{some(failing)}. {_first_error(gold, failing)}"
    ]


def tests_named_in(test_patch: bytes | None, tests: Iterable[str]) -> list[str]:
    """The tests whose names are in the lines that a patch adds, or else in the headings of its hunks."""
    lines = (test_patch or b"").decode(errors="replace").splitlines()
    names = {test: _own_name(test) for test in tests}
    for mark in ("+", "@@"):
        text = "\n".join(line for line in lines if line.startswith(mark))
        named = {
            name
            for name in set(names.values())
            if name and name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w|\.py)", text)
        }
        if named:
            return sorted(test for test, name in names.items() if name in named)
    return []


def _own_name(test: str) -> str:
    """An id without its file, class, suite and parameters."""
    if "::" in test:
        return test.partition("[")[0].rpartition("::")[2]
    if " > " in test:
        return test.rpartition(" > ")[2]
    if dotted := re.fullmatch(r"(?:[\w$]+\.)+(?!py$)(\w+)(?:[(\[].*)?|(\w+) \([\w.]+\)", test):
        return dotted[1] or dotted[2]
    return test


def _why_no_target(gold: Outcome, flaky: set[str], unlisted: list[str]) -> tuple[QuarantineCause, str]:
    if unlisted:
        return QuarantineCause.NOT_LISTED, (
            f"Gold fixes none of the tests that the dataset lists, though it fixes {some(unlisted)}."
        )
    # Where the new tests are known, an old one that always fails or is skipped explains nothing.
    new = set(gold.data.get(NEW_TESTS, []))
    suspects = new or set(gold.tests)
    if unsteady := flaky & new if new else flaky:
        return QuarantineCause.FLAKY, f"{NO_TARGET}, leaving aside {count(len(unsteady), 'flaky test')}."
    if failing := [test for test in _failing(gold) if test in suspects]:
        left = count(len(_failing(gold)), "test")
        return QuarantineCause.GOLD_FAILS, (
            f"{NO_TARGET}, which leaves {left} failing. {_first_error(gold, failing)}"
        )
    skipped = _with_status(gold, TestStatus.SKIPPED)
    if new_skipped := [test for test in skipped if test in new]:
        return QuarantineCause.NEW_TESTS_SKIPPED, f"{NO_TARGET}. {_skips(gold, new_skipped, 'new test')}"
    aside = f" {_skips(gold, skipped)}" if skipped and not new else ""
    return QuarantineCause.NO_BEHAVIOUR_CHANGE, f"{NO_TARGET}: the start tree passes them already.{aside}"


def _with_status(outcome: Outcome, *statuses: TestStatus) -> list[str]:
    return [test for test, status in outcome.tests.items() if status in statuses]


def _failing(outcome: Outcome) -> list[str]:
    return _with_status(outcome, TestStatus.FAILED, TestStatus.ERROR)


def _first_error(gold: Outcome, failing: Sequence[str]) -> str:
    test = next((test for test in failing if gold.messages.get(test, "").strip()), "")
    if not test:
        return f"The first to fail is {failing[0]}."
    lines = [line.strip() for line in gold.messages[test].strip().splitlines()]
    # A traceback, and pytest's "collection failure", name the exception only further down.
    raised = [found[1] for line in lines if (found := _ERROR_LINE.match(line))]
    error = lines[0] if not raised or _ERROR_LINE.match(lines[0]) else raised[-1]
    return f"The first error, in {test}, is: {_sentence(error)}"


def _skips(gold: Outcome, skipped: Sequence[str], noun: str = "test") -> str:
    reason = next(filter(None, (gold.messages.get(test, "").strip() for test in skipped)), "")
    why = f"The reason given is: {_sentence(reason)}" if reason else "The runner gives no reason."
    return (
        f"{count(len(skipped), noun)} {'is' if len(skipped) == 1 else 'are'} skipped: {some(skipped)}. {why}"
    )


def _sentence(text: str) -> str:
    return " ".join(text.split())[:QUOTED_CHARS].rstrip(".") + "."
