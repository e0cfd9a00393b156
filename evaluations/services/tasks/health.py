"""How far each of a benchmark's tasks can be trusted to give a right verdict."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Length

from evaluations.models import Benchmark, Task, Validation
from evaluations.services.grading.validating import request_validation
from evaluations.verdicts import Findings

# A verdict that rests on fewer tests than this is easily earned by a wrong patch.
FEW_TESTS = 3


@dataclass(frozen=True)
class Health:
    task: Task
    findings: Findings | None
    prompt_chars: int | None
    validating: bool
    trouble: str  # Why the latest validation could not be finished, if it could not.

    @property
    def state(self) -> str:
        return "validating" if self.validating else self.task.state

    @property
    def backing(self) -> tuple[int, int] | None:
        """How many tests a verdict requires, and how many of those did not pass before the fix."""
        if self.task.state != Task.State.READY or not self.findings or not self.findings.required:
            return None
        return len(self.findings.required), len(self.findings.fail_to_pass)

    @property
    def concerns(self) -> set[str]:
        """The names by which the page filters."""
        found = self.findings or Findings()
        thin = self.backing and self.backing[0] < FEW_TESTS and not self.task.type.one_test_covers_many_inputs
        marks = {"flaky": found.flaky, "thin": thin, "warnings": found.warnings or found.no_gold}
        return {self.task.state, *(name for name, present in marks.items() if present)}


def _runnable(benchmark: Benchmark) -> QuerySet[Task]:
    return benchmark.tasks.in_use().exclude(version=None)


def health_of(benchmark: Benchmark, task_type: str = "") -> list[Health]:
    """Quarantined tasks first, then those that wait."""
    validations = Validation.objects.filter(version=OuterRef("version"))
    latest = validations.order_by("-pk")
    tasks = (
        _runnable(benchmark)
        .filter(Q(task_type=task_type) if task_type else Q())
        .select_related("validation")
        .annotate(
            prompt_chars=Length("version__prompt"),
            validating=Exists(validations.filter(state=Validation.State.RUNNING)),
            latest_state=Subquery(latest.values("state")[:1]),
            latest_reason=Subquery(latest.values("reason")[:1]),
        )
    )
    rows = [
        Health(
            task,
            task.validation.findings if task.validation else None,
            task.prompt_chars,
            task.validating,
            task.latest_reason if task.latest_state == Validation.State.FAILED else "",
        )
        for task in tasks
    ]
    order: dict[str, int] = {Task.State.QUARANTINED: 0, Task.State.PENDING: 1}
    return sorted(rows, key=lambda row: order.get(row.task.state, 2))


def validate_unready(benchmark: Benchmark) -> int:
    """Queue every task that is not ready, quarantined ones again, and say how many."""
    tasks = list(_runnable(benchmark).exclude(state=Task.State.READY))
    for turn, task in enumerate(tasks):
        request_validation(task, again=True, turn=turn)
    return len(tasks)
