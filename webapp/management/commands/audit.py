from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any

from evaluations.audit.findings import Finding
from evaluations.errors import InputError, PlatformError
from evaluations.models import Run, Task
from evaluations.payloads import ProbePayload
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks import auditing
from evaluations.verdicts import Verdict
from evaluations.wording import count
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.first_use import administrator
from workers.process.waiting import OwnRuns, check_sandbox

MAX_MUTANTS = 1000


class Command(GoldrunCommand):
    help = "List what makes each task unfair: names that nothing states, a fix in the prompt, weak tests."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", nargs="?", help="a dataset to read alone; nothing is stored or run")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "task", metavar="KEY", help="only this task")
        add_flag(parser, "task_type", help="only tasks of this type")
        add_flag(parser, "probe", action="store_true", help="also run the tests on wrong versions of gold")
        add_flag(
            parser, "mutants", type=int, help=f"how many of those a task; {ProbePayload.mutants} by default"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        self.needs_database = options["file"] is None
        super().handle(*args, **options)

    def run(
        self, file: str | None, benchmark: str | None, probe: bool, mutants: int | None, **options: Any
    ) -> None:
        named = {"key": options["task"], "task_type": options["task_type"]}
        wanted = {name: value for name, value in named.items() if value}
        if mutants is not None and not (probe and 0 < mutants <= MAX_MUTANTS):
            raise InputError(f"--mutants goes with --probe, and is from 1 to {MAX_MUTANTS:,}.")
        if file is None:
            self._audit_benchmark(benchmark, wanted, probe, mutants)
        elif benchmark or probe:
            raise InputError(
                "A file is read alone. For --benchmark or --probe, import it and leave it out here."
            )
        else:
            self._audit_file(file, wanted)

    def _audit_file(self, file: str, wanted: dict[str, str]) -> None:
        from evaluations.audit.datasets import audit_record
        from evaluations.formats.reading import read_tasks
        from evaluations.records import TaskRecord

        results = [
            (record.key, record.task_type, audit_record(record))
            for record in read_tasks(file)
            if isinstance(record, TaskRecord)
            and all(getattr(record, name) == value for name, value in wanted.items())
        ]
        if not results:
            raise InputError(f"{file} has no {'such ' if wanted else ''}task to audit.")
        for result in results:
            self._print(*result)
        self._sum_up([findings for *_, findings in results])

    def _audit_benchmark(
        self, slug: str | None, wanted: dict[str, str], probe: bool, mutants: int | None
    ) -> None:
        benchmark = find_benchmark(slug, to_change=probe)
        considered = benchmark.tasks.all() if "key" in wanted else benchmark.tasks.accepted()
        if not (tasks := list(considered.filter(**wanted))):
            raise InputError(
                f"The benchmark {benchmark.slug} has no {'such ' if wanted else ''}task to audit."
            )
        notes: dict[int, str] = {}
        failed = 0
        if probe:
            check_sandbox(benchmark)
            failed = self._probe([task for task in tasks if auditing.is_audited(task)], mutants, notes)
        results = []
        for task in tasks:
            results.append([stored.finding for stored in auditing.audit_task(task)])
            more = {"probe": notes[task.pk]} if task.pk in notes else {}
            self._print(task.key, task.task_type, results[-1], state=task.state, **more)
        self._sum_up(results)
        if failed:
            raise PlatformError(f"{count(failed, 'task')} could not be probed. Run this again to retry.")

    def _probe(self, tasks: list[Task], mutants: int | None, notes: dict[int, str]) -> int:
        """Validate where that is still to do, note how each probe went, and count those that failed."""
        pending = [task for task in tasks if task.state == Task.State.PENDING]
        validations = [request_validation(task, turn=turn) for turn, task in enumerate(pending)]
        with OwnRuns() as own:
            if pending:
                self.progress(f"Validating {count(len(pending), 'task')} first.")
            for validation in validations:
                own.validated(validation, self.progress)
            probes = {}
            for turn, task in enumerate(tasks):
                task.refresh_from_db()
                notes[task.pk] = auditing.why_not_probed(task)
                if not notes[task.pk]:
                    probes[task] = auditing.request_probe(task, administrator(), mutants=mutants, turn=turn)
            self.progress(f"Probing {count(len(probes), 'task')}.")
            ended = list(self.waiting(own, list(probes.values())))
        notes |= {task.pk: run.reason for task, run in zip(probes, ended, strict=True)}
        for task in tasks:
            self.progress(f"{task}: {notes[task.pk]}")
        unvalidated = sum(task.state == Task.State.PENDING for task in tasks)
        return unvalidated + sum(
            run.verdict == Verdict.ERROR or run.status == Run.Status.CANCELLED for run in ended
        )

    def _print(self, key: str, task_type: str, findings: Sequence[Finding], **more: str) -> None:
        named = {"task": key, "task_type": task_type}
        if self.json:
            self.row(named | {"findings": [finding.to_json() for finding in findings]} | more)
            return
        lines = [f"{key} ({task_type}): {count(len(findings), 'finding') if findings else 'no finding'}"]
        for finding in findings:
            lines.append(f"  {finding.kind}: {finding.detail}")
            lines += [f"    {line}" for line in finding.evidence.diff.expandtabs(4).splitlines()]
        for line in lines:
            self.stdout.write("".join(char if char.isprintable() else repr(char)[1:-1] for char in line))

    def _sum_up(self, results: Sequence[Sequence[Finding]]) -> None:
        self.progress(
            f"Audited {count(len(results), 'task')}, and found something in {sum(map(bool, results)):,}."
        )
