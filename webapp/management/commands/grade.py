import re
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from evaluations.errors import InputError, PlatformError
from evaluations.formats.reading import read_predictions
from evaluations.judging import FAILURES
from evaluations.models import Run, Submission
from evaluations.records import ReadOptions
from evaluations.run_kinds import StepRole
from evaluations.services.grading import batches, forecasts
from evaluations.services.storage import logs
from evaluations.verdicts import Verdict
from evaluations.wording import count
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator
from webapp.commandline.results import result_fields
from workers.process.waiting import OwnRuns, check_sandbox

SHOWN = ("task", "task_type", "tool", "verdict", "counted", "reason")


class Command(GoldrunCommand):
    help = (
        "Grade a patch, a predictions file, a results tree or a solution folder, and wait for the verdicts."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "tool_name", default="", help="in place of the name that the input gives")
        add_flag(parser, "task_type", default="", help="where the input does not say")
        add_flag(parser, "task", default="", metavar="KEY", help="the task that a patch or folder answers")
        add_flag(parser, "subset", default="", help="for function samples whose ids several subsets share")
        add_flag(parser, "skip_unknown", action="store_true", help="list rows for unknown tasks, and go on")
        add_flag(parser, "keep", action="store_true", help="leave each sandbox in place, for debugging")

    def run(self, path: Path, benchmark: str | None, skip_unknown: bool, keep: bool, **options: Any) -> None:
        found = find_benchmark(benchmark)
        said = ReadOptions(**{name: options[name] for name in ("tool_name", "task_type", "task", "subset")})
        predictions = (
            replace(each, tool=said.tool_name or each.tool, task_type=each.task_type or said.task_type)
            for each in read_predictions(path, said)
        )
        skip = (lambda message: self.progress(f"Skipped {message}")) if skip_unknown else None
        entries = batches.plan_batch(found, predictions, skip)
        if not entries and not skip_unknown:
            raise InputError(f"{path} holds nothing to grade.")
        check_sandbox(found)

        errors, unisolated = 0, False
        stored = Submission.objects.select_related("task", "tool", "run")
        with OwnRuns() as own:
            newest = forecasts.newest_submission_id()
            submissions = batches.submit_planned(entries, user=administrator(), keep=keep, on_stored=own.add)
            self.progress(forecasts.describe_stored(submissions, newest))
            for run in self.waiting(own, [each.run for each in submissions if each.run]):
                submission = stored.get(pk=run.submission_id or 0)
                run.submission = submission
                fields = result_fields(submission, run)
                failures = _failures(run)
                fields["failures"] = failures
                errors += fields["verdict"] == Verdict.ERROR
                unisolated |= run.sandbox == "local"
                notes = [*submission.repairs, *(f"Ignored {path}." for path in submission.ignored_paths)]
                if len(failures) == 1:
                    notes += [" ".join(text.split())[:200] for text in failures.values()]
                self.row(fields, {name: fields[name] for name in SHOWN} | {"notes": " ".join(notes)})
                for step in run.steps.filter(role=StepRole.KEPT_SANDBOX) if keep else []:
                    self.progress(f"Kept for {submission.task.key}: {logs.read_log(step).decode().strip()}")
        if unisolated:
            self.progress("These ran in the local sandbox, which isolates nothing.")
        if errors:
            raise PlatformError(f"{count(errors, 'run')} ended in an error of ours. Run this again to retry.")


def _failures(run: Run) -> dict[str, str]:
    """The first few failures that decided the verdict, targets first, with their texts.

    They give hidden tests away, so no evaluator's command has them.
    """
    if run.verdict != Verdict.UNRESOLVED or not (outcome := run.outcome) or not run.validation:
        return {}
    if run.submission and (broken := run.submission.task.type.broken_elsewhere(outcome)):
        return {test: _gist(text) or status for test, (status, text) in list(broken.items())[:5]}
    findings, gold_run = run.validation.findings, run.validation.gold_run
    gold = gold_run.outcome.tests if gold_run and gold_run.outcome else {}
    targets, required, flaky = set(findings.fail_to_pass), set(findings.required), set(findings.flaky)
    failed = [
        test
        for test, status in outcome.tests.items()
        if status in FAILURES and test not in flaky and gold.get(test) not in FAILURES
    ]
    # A file that did not load is no required test, but it is why those in it are missing.
    deciding = [test for test in failed if test in required or test not in gold] or failed
    deciding += [test for test in outcome.messages if test not in outcome.tests]
    deciding.sort(key=lambda test: (test not in targets, test not in required))
    return {test: _gist(outcome.messages.get(test, "")) for test in deciding[:5]}


def _gist(failure: str) -> str:
    """Without a Python traceback's frames, which would read as if this command had crashed."""
    return re.sub(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)*", "", failure).strip()
