"""A pilot: a small sample of tasks that all tools share, so that their scores can be compared early."""

from django.db import transaction
from django.utils import timezone

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark, Task
from evaluations.models.workspaces import Pilot
from evaluations.wording import count


def pilot_task_ids(benchmark: Benchmark, task_type: str) -> frozenset[int] | None:
    """The tasks of the type's pilot, or None if it has none."""
    pilot = Pilot.objects.filter(benchmark=benchmark, task_type=task_type).first()
    return frozenset(pilot.task_ids) if pilot else None


@transaction.atomic
def draw_pilot(benchmark: Benchmark, task_type: str, size: int, seed: int) -> Pilot:
    """Draw `size` ready tasks, or whole chains, in place of any earlier pilot.

    The seed ranks the keys, so a larger pilot holds a smaller one, and task types agree on their issues.
    """
    units: dict[str, list[int]] = {}
    ready = benchmark.tasks.filter(task_type=task_type, state=Task.State.READY)
    for pk, key, chain in ready.values_list("pk", "key", "chain"):
        units.setdefault(chain or key, []).append(pk)
    if not 1 <= size <= len(units):
        raise InputError(f"A pilot of {size} cannot be drawn from {count(len(units), 'ready task')}.")
    drawn = sorted(units, key=lambda key: digest_of(seed, key))[:size]
    task_ids = sorted(pk for key in drawn for pk in units[key])
    drawing = {"seed": seed, "task_ids": task_ids, "created_at": timezone.now()}
    pilot, _ = Pilot.objects.update_or_create(benchmark=benchmark, task_type=task_type, defaults=drawing)
    Benchmark.touch(benchmark.pk)
    return pilot


def end_pilot(benchmark: Benchmark, task_type: str) -> None:
    Pilot.objects.filter(benchmark=benchmark, task_type=task_type).delete()
    Benchmark.touch(benchmark.pk)
