from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from evaluations.errors import InputError, PlatformError
from evaluations.models import Run, Task, Validation
from evaluations.run_kinds import RunKind
from evaluations.services.grading.rebuilding import request_rebuild
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks import pending_changes
from evaluations.wording import count
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from workers.process.waiting import OwnRuns, check_sandbox


class Command(GoldrunCommand):
    help = "Run each task's start tree and gold tree with the hidden tests, and open or quarantine it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task", metavar="KEY", help="only this task")
        add_flag(parser, "task_type", help="only tasks of this type")
        add_flag(parser, "again", action="store_true", help="also run the tasks that are ready")
        add_flag(
            parser, "rebuild", action="store_true", help="as --again, but install and build afresh first"
        )

    def run(
        self, benchmark: str | None, task: str | None, task_type: str | None, again: bool, **options: Any
    ) -> None:
        rebuild, now = options.get("rebuild", False), timezone.now()
        found = find_benchmark(benchmark, to_change=True)
        wanted = {name: value for name, value in {"key": task, "task_type": task_type}.items() if value}
        considered = found.tasks.all() if task else found.tasks.in_use()
        pending_changes.carry_out(considered.filter(**wanted))
        if not (tasks := list(considered.exclude(version=None).filter(**wanted))):
            raise InputError(
                f"The benchmark {found.slug} has no {'such ' if wanted else ''}task to validate."
            )
        grading = found.runs.filter(kind=RunKind.GRADE, status__in=Run.OPEN)
        if again or rebuild or any(each.state != Task.State.READY for each in tasks) or grading.exists():
            check_sandbox(found)
        validations = [
            request_rebuild(each, at=now, turn=turn).pk
            if rebuild
            else request_validation(
                each, again=again or each.state_in_use == Task.State.QUARANTINED, turn=turn
            ).pk
            for turn, each in enumerate(tasks)
        ]
        references = [list(found.runs.filter(validation=pk, kind=RunKind.REFERENCE)) for pk in validations]
        self.progress(f"Validating {count(len(tasks), 'task')}.")
        failed = 0
        with OwnRuns() as own:
            ended = self.waiting(own, [run for runs in references for run in runs])
            for each, pk, runs in zip(tasks, validations, references, strict=True):
                for _run in runs:
                    next(ended)
                validation = own.validated(Validation(pk=pk), self.progress)
                failed += validation.state == Validation.State.FAILED
                self._print(each, validation)
            own.wait_for_regrades(self.progress, [each.version_id for each in tasks])
        self.progress("To read a run's log: goldrun logs RUN")
        if failed:
            raise PlatformError(f"{count(failed, 'task')} could not be validated. Run this again to retry.")

    def _print(self, task: Task, validation: Validation) -> None:
        findings = validation.findings
        named: dict[str, Any] = {"task": task.key, "task_type": task.task_type, "state": validation.state}
        named["run"] = validation.gold_run_id or validation.baseline_run_id
        counts = {"required": len(findings.required)}
        fallback = validation.version.content.recipe.fallback
        notes = [validation.reason, fallback and f"Its recipe uses {fallback}.", *findings.warnings]
        self.row(
            named
            | {"reason": validation.reason, "fail_to_pass": findings.fail_to_pass, "flaky": findings.flaky}
            | {"cause": findings.quarantine_cause}
            | counts
            | {"warnings": findings.warnings, "no_gold": findings.no_gold, "fallback": fallback},
            named
            | {"targets": len(findings.fail_to_pass), **counts, "flaky": len(findings.flaky)}
            | {"notes": " ".join(filter(None, notes))},
        )
