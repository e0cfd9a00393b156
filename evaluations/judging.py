"""Validating a task against its gold run, and judging a submission against that."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from evaluations import quarantines
from evaluations.limits import limits, setting_name
from evaluations.metrics import TestCounts
from evaluations.recipes.recipe import Recipe
from evaluations.verdicts import Cause, Findings, Judgement, Outcome, QuarantineCause, TestStatus, Verdict
from evaluations.wording import count, some

FAILURES = (TestStatus.FAILED, TestStatus.ERROR)


@dataclass(frozen=True)
class Listed:
    """A dataset's own test lists; None where it has no such list. `match` maps its ids to ours."""

    fail_to_pass: Sequence[str] | None
    pass_to_pass: Sequence[str] | None
    match: Callable[[Sequence[str], Collection[str]], Mapping[str, Sequence[str]]]


def validate(
    recipe: Recipe, baselines: Sequence[Outcome], golds: Sequence[Outcome], listed: Listed | None = None
) -> Findings:
    """Find the tests that a submission must pass. With no gold runs, the task is marked "no gold"."""
    if not golds:
        return _validate_without_gold(baselines)
    if trouble := next(filter(None, (_gold_trouble(recipe, gold) for gold in golds)), None):
        return trouble

    # A baseline that crashed says nothing about single tests, so it cannot make them look flaky.
    flaky = _unsteady(golds) | _unsteady([run for run in baselines if run.tests and not run.limit])
    required = _passed(golds[0]) - flaky
    passed_before = set().union(*map(_passed, baselines))
    warnings = [f"The gold run's results are in doubt: {problem}" for problem in golds[0].problems]
    fixed = required - passed_before
    listed_misses = 0
    if listed:
        names = [*(listed.fail_to_pass or []), *(listed.pass_to_pass or [])]
        matches, can_pass = listed.match(names, golds[0].tests), required | flaky
        listed_misses = sum(can_pass.isdisjoint(matches.get(test, ())) for test in names)
        required = _narrow(required, passed_before, matches, listed, warnings)
    fail_to_pass = required - passed_before
    if stopped := next((run for run in baselines if run.limit), None):
        warnings.append(
            f"The baseline {limit_phrase(recipe, stopped.limit)}, so its tests count as not passing."
        )
    findings = Findings(
        required=sorted(required),
        fail_to_pass=sorted(fail_to_pass),
        flaky=sorted(flaky),
        warnings=warnings,
        listed_misses=listed_misses,
        data={
            "odd_exits": sorted({oddity for gold in golds for oddity in _odd_exits(gold)}),
            "in_doubt": any(gold.problems for gold in golds),
        },
    )
    return findings if fail_to_pass else quarantines.no_target(findings, golds[0], unlisted=fixed)


def judge(recipe: Recipe, findings: Findings, outcome: Outcome) -> Judgement:
    """Resolved needs positive evidence: every required test passed, and nothing contradicts that."""
    if outcome.limit:
        return judge_limit(recipe, outcome.limit)
    required = set(findings.required)
    if findings.no_gold:
        excused = (TestStatus.SKIPPED, TestStatus.XFAILED, TestStatus.XPASSED)
        required |= {test for test, status in outcome.tests.items() if status not in excused}
        required -= set(findings.flaky)
    targets = set(findings.fail_to_pass)
    missed = required - _passed(outcome)
    metrics: TestCounts = {
        "required": len(required),
        "targets": len(targets),
        "missed_targets": len(missed & targets),
        "broken": len(missed - targets),
    }

    def unresolved(cause: Cause, reason: str) -> Judgement:
        return Judgement(Verdict.UNRESOLVED, reason, cause, dict(metrics))

    if outcome.failed_step and (missed or not required):
        return unresolved(Cause.BROKE_BUILD, f"The {outcome.failed_step} step failed with this patch.")
    if not outcome.tests or not required:
        return unresolved(Cause.NO_RESULTS, "The test command ended without reporting any test.")
    if missed:
        cause = Cause.MISSED_TARGETS if missed & targets else Cause.BROKE_TESTS
        return unresolved(cause, _describe_misses(missed, targets, outcome))
    if contradiction := _contradiction(findings, outcome):
        return unresolved(
            Cause.CONTRADICTION, f"The required tests are reported as passing, but {contradiction}"
        )
    whole = "The required test passes" if len(required) == 1 else f"All {len(required):,} required tests pass"
    part = f", including the {len(targets):,} that failed before" if 0 < len(targets) < len(required) else ""
    return Judgement(Verdict.RESOLVED, f"{whole}{part}.", metrics=dict(metrics))


def ids_may_have_moved(findings: Findings, outcome: Outcome) -> bool:
    """Whether the only misses are absent tests, with as many other passes that could be their new names."""
    required, passed = set(findings.required), _passed(outcome)
    missed = required - passed
    return bool(missed) and missed.isdisjoint(outcome.tests) and len(passed - required) >= len(missed)


def without_moved_ids(findings: Findings, later_gold: Outcome) -> Findings:
    """Stop requiring the ids that gold itself no longer has, such as those that hold the day's date."""
    targets = [test for test in findings.fail_to_pass if test in later_gold.tests]
    if not targets or not ids_may_have_moved(findings, later_gold):
        return findings
    required = [test for test in findings.required if test in later_gold.tests]
    return replace(findings, required=required, fail_to_pass=targets)


def judge_limit(recipe: Recipe, limit: str) -> Judgement:
    reason = f"The run {limit_phrase(recipe, limit)}."
    if limit == "time":
        return Judgement(Verdict.TIMED_OUT, reason)
    if limit == "memory":
        return Judgement(Verdict.OUT_OF_MEMORY, reason)
    return Judgement(Verdict.UNRESOLVED, reason, Cause.PAST_LIMIT)


def limit_phrase(recipe: Recipe, limit: str) -> str:
    report_limit = f"the limit of {limits().report_mb:,} MB ({setting_name('report_mb')})"
    return {
        "time": f"was stopped at its time limit of {count(recipe.timeout_seconds, 'second')}",
        "memory": f"passed its memory limit of {recipe.memory_mb:,} MB",
        "disk": f"wrote more than its limit of {recipe.disk_mb:,} MB",
        "report": f"gave results past {report_limit}",
        "output": f"printed more than twice {report_limit}",
    }.get(limit, f"passed its {limit} limit")


def _passed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status == TestStatus.PASSED and test.strip()}


def _failed(outcome: Outcome) -> set[str]:
    return {test for test, status in outcome.tests.items() if status in FAILURES}


def _exited_cleanly(outcome: Outcome) -> bool:
    return not outcome.failed_step and not any(outcome.exit_codes.values())


def _unsteady(outcomes: Sequence[Outcome]) -> set[str]:
    passes = [_passed(outcome) for outcome in outcomes]
    return {test for passed in passes for test in passed if not all(test in other for other in passes)}


def _gold_trouble(recipe: Recipe, gold: Outcome) -> Findings | None:
    if gold.limit:
        what = f"The gold run {limit_phrase(recipe, gold.limit)}."
        return quarantines.quarantined(QuarantineCause.PAST_LIMIT, what)
    if gold.failed_step:
        what = f"The {gold.failed_step} step fails with the gold patch."
        return quarantines.quarantined(QuarantineCause.BUILD_FAILED, what)
    return None if _passed(gold) else quarantines.nothing_passes(gold)


def _narrow(
    required: set[str],
    passed_before: set[str],
    matches: Mapping[str, Sequence[str]],
    listed: Listed,
    warnings: list[str],
) -> set[str]:
    targets, others = listed.fail_to_pass or [], listed.pass_to_pass or []

    def named(tests: Iterable[str]) -> set[str]:
        return {match for test in tests for match in matches.get(test, [])}

    def warn(tests: Iterable[str], what: str) -> None:
        if names := sorted(tests):
            warnings.append(f"The dataset lists {count(len(names), 'test')} {what}: {some(names)}.")

    warn((test for test in [*targets, *others] if not matches.get(test)), "that the gold run does not have")
    if not named(matches):
        return required
    warn(named(matches) - required, "that gold does not pass steadily")
    warn(
        (test for test in targets if matches.get(test) and named([test]) <= passed_before),
        "as fixed by gold that passed before",
    )
    warn(
        (test for test in others if named([test]) & required - passed_before),
        "as passing before that did not",
    )
    kept = named(matches)
    if not targets:
        kept |= required - passed_before
    if listed.pass_to_pass is None:
        kept |= passed_before
    return required & kept


def _validate_without_gold(baselines: Sequence[Outcome]) -> Findings:
    flaky = _unsteady([run for run in baselines if run.tests and not run.limit])
    # An error may stand for a whole file that did not load, which is no test that could ever pass.
    ran = (TestStatus.PASSED, TestStatus.FAILED)
    required = {test for run in baselines for test, status in run.tests.items() if status in ran} - flaky
    solved = all(
        run.tests and not run.limit and not _failed(run) - flaky and (flaky or _exited_cleanly(run))
        for run in baselines
    )
    return Findings(
        quarantine="The start tree passes every test already." if solved else "",
        cause=QuarantineCause.NO_BEHAVIOUR_CHANGE if solved else "",
        required=sorted(required),
        fail_to_pass=sorted(required - set().union(*map(_passed, baselines))),
        flaky=sorted(flaky),
        no_gold=True,
    )


def _describe_misses(missed: set[str], targets: set[str], outcome: Outcome) -> str:
    parts = []
    if still := len(missed & targets):
        verb = "does" if still == 1 else "do"
        parts.append(f"{still:,} of {count(len(targets), 'target test')} still {verb} not pass")
    else:
        parts.append("The target test passes" if len(targets) == 1 else "The target tests pass")
    if broken := len(missed - targets):
        parts.append(f"{count(broken, 'test')} that passed before {'does' if broken == 1 else 'do'} not")
    absent = len(missed - outcome.tests.keys())
    return (", and " if still else ", but ").join(parts) + (f" ({absent:,} did not run)." if absent else ".")


def _odd_exits(outcome: Outcome) -> set[str]:
    """Where a suite's exit code and its results disagree: each failure behind a 0, each bare non-zero."""
    odd = set()
    failures = _failed(outcome)
    for suite, code in outcome.exit_codes.items():
        failed = {test for test in failures if len(outcome.exit_codes) == 1 or test.startswith(f"{suite}: ")}
        if not code:
            odd |= {f"hidden {test}" for test in failed}
        elif not failed:
            odd.add(f"unexplained {suite}")
    return odd


def _contradiction(findings: Findings, outcome: Outcome) -> str:
    # What the gold run did too is the test command's habit, and says nothing about this patch.
    odd = _odd_exits(outcome) - set(findings.data.get("odd_exits", []))
    if any(oddity.startswith("hidden") for oddity in odd):
        return "the test command exited with 0 while reporting failures."
    if odd:
        return "the test command exited with an error that no failure explains."
    if outcome.problems and not findings.data.get("in_doubt"):
        return "the results do not add up, though the gold run's did."
    return ""
