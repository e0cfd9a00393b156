"""The evaluator's commands on the local data folder."""

import sys
from collections.abc import Iterator, Sequence
from typing import IO

from django.utils import timezone

from evaluations.formats.files.rows import read_bytes
from evaluations.models import Run, Submission, Task
from evaluations.records import Prediction
from evaluations.services.evaluating import workspaces
from evaluations.services.grading import batches, reviewing
from evaluations.services.people.tools import find_tool
from evaluations.services.storage import logs
from evaluations.services.storage.database import prepare_database
from evaluations.workspaces.handout import Handout
from webapp.commandline.base import find_benchmark
from webapp.commandline.evaluator.site import Answer, Row, TaskRef
from webapp.commandline.first_use import administrator
from webapp.commandline.results import result_fields


class DataFolder:
    def __init__(self, slug: str | None) -> None:
        prepare_database()
        self._benchmark = find_benchmark(slug)
        self.benchmark = self._benchmark.slug

    def tasks(self) -> list[TaskRef]:
        tasks = self._benchmark.tasks.accepted().exclude(version=None)
        return [TaskRef(*row) for row in tasks.values_list("pk", "key", "task_type", "repo", "task_num")]

    def take(self, task: TaskRef, tool: str) -> None:
        """Whoever works on the data folder itself has no colleague to wait for."""

    def start(self, task: TaskRef, tool: str) -> Row:
        return workspaces.describe_start(
            Task.objects.get(pk=task.id), self._handout(task, tool), find_tool(tool)
        )

    def write_bundle(self, task: TaskRef, tool: str, out: IO[bytes]) -> None:
        self._handout(task, tool).write_bundle(out)

    def _handout(self, task: TaskRef, tool: str) -> Handout:
        return workspaces.handout_for(Task.objects.get(pk=task.id), find_tool(tool))

    def grade(self, answers: Sequence[Answer], *, again: bool) -> Iterator[Row]:
        from workers.process.waiting import OwnRuns, check_sandbox

        # Each is planned apart: several patches on one task are later attempts, not declared samples.
        plans = [batches.plan_batch(self._benchmark, [_prediction(answer)]) for answer in answers]
        check_sandbox(self._benchmark)
        user, runs, began = administrator(), [], timezone.now()
        for plan in plans:
            (submission,) = batches.submit_planned(plan, user=user)
            run = submission.run
            if again and user and run and not run.is_open and run.created_at < began:
                reviewing.rerun(submission, user)
                submission.refresh_from_db()
            runs += [submission.run] if submission.run else []
        with OwnRuns() as own:
            ended = own.as_they_end(runs, lambda message: print(message, file=sys.stderr))
            for each in ended:
                yield result_fields(Submission.objects.get(pk=each.submission_id or 0), each)

    def log(self, task: TaskRef, row: Row, *, open_gold: bool) -> bytes:
        run = Run.objects.get(pk=row["run"])
        pieces = []
        for step in (run.cached_from or run).steps.all():
            command = f"$ {step.command}\n" if step.command else ""
            pieces += [f"==> {step.name}\n{command}".encode(), logs.read_log(step), b"\n"]
        return b"".join(pieces)


def _prediction(answer: Answer) -> Prediction:
    patch = read_bytes(answer.path, str(answer.path), "patch_mb")
    task = answer.task
    return Prediction(str(answer.path), task.key, answer.tool, task.task_type, patch, sample=0, alone=True)
