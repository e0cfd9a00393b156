"""How far each of a benchmark's tasks can be trusted to give a right verdict."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Length

from evaluations.models import Benchmark, Task, Validation
from evaluations.services.grading.validating import request_validation
from evaluations.verdicts import Findings

# A verdict that rests on fewer tests than this is easily earned by a wrong patch.
FEW_TESTS = 3
READ_ROWS = 20  # Findings can list many thousands of tests.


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


@dataclass
class Overview:
    """What holds of all the tasks, without their findings. Each figure counts the tasks by its value."""

    total: int = 0
    shown_ids: list[int] = field(default_factory=list)
    concerns: Counter[str] = field(default_factory=Counter)
    states: Counter[str] = field(default_factory=Counter)
    required_tests: Counter[int | None] = field(default_factory=Counter)
    gold_lines: Counter[int | None] = field(default_factory=Counter)
    prompt_chars: Counter[int | None] = field(default_factory=Counter)


def overview_of(benchmark: Benchmark, task_type: str = "", concern: str = "") -> Overview:
    """The tasks that are shown are those with this concern, or all."""
    overview = Overview()
    for row in _rows(_runnable(benchmark), task_type):
        overview.total += 1
        overview.concerns.update(row.concerns)
        overview.states[row.state] += 1
        overview.required_tests[row.backing[0] if row.backing else None] += 1
        overview.gold_lines[row.task.gold_lines] += 1
        overview.prompt_chars[row.prompt_chars] += 1
        if not concern or concern in row.concerns:
            overview.shown_ids.append(row.task.pk)
    return overview


def _runnable(benchmark: Benchmark) -> QuerySet[Task]:
    return benchmark.tasks.in_use().exclude(version=None)


def health_of(benchmark: Benchmark, task_type: str = "", ids: Collection[int] | None = None) -> list[Health]:
    """Of all tasks, or of those with these ids."""
    return list(_rows(_runnable(benchmark).filter(Q() if ids is None else Q(pk__in=ids)), task_type))


def _rows(runnable: QuerySet[Task], task_type: str) -> Iterator[Health]:
    """Quarantined tasks first, then those that wait."""
    rank = Case(When(state=Task.State.QUARANTINED, then=0), When(state=Task.State.PENDING, then=1), default=2)
    validations = Validation.objects.filter(version=OuterRef("version"))
    latest = validations.order_by("-pk")
    tasks = (
        runnable.order_by(rank, "pk")
        .filter(Q(task_type=task_type) if task_type else Q())
        .select_related("validation")
        .annotate(
            prompt_chars=Length("version__prompt"),
            validating=Exists(validations.filter(state=Validation.State.RUNNING)),
            latest_state=Subquery(latest.values("state")[:1]),
            latest_reason=Subquery(latest.values("reason")[:1]),
        )
    )
    for task in tasks.iterator(READ_ROWS):
        yield Health(
            task,
            task.validation.findings if task.validation else None,
            task.prompt_chars,
            task.validating,
            task.latest_reason if task.latest_state == Validation.State.FAILED else "",
        )


def validate_unready(benchmark: Benchmark) -> int:
    """Queue every task that is not ready, quarantined ones again, and say how many."""
    tasks = list(_runnable(benchmark).exclude(state=Task.State.READY))
    for turn, task in enumerate(tasks):
        request_validation(task, again=True, turn=turn)
    return len(tasks)
