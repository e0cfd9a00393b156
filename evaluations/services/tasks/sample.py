"""Loads the bundled sample benchmark."""

from collections.abc import Sequence
from itertools import cycle

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone
from filelock import FileLock

from evaluations.models import SAMPLE_SLUG, Benchmark, Submission, Task
from evaluations.models.merge_reviews import MergeReview
from evaluations.services.grading import batches
from evaluations.services.people import setups
from evaluations.services.people.tools import tool_named
from evaluations.services.tasks import importing
from evaluations.task_types import DEFAULT_TASK_TYPE

NAME = "Sample benchmark"
DESCRIPTION = (
    "A small library with its issues, and answers from three sample tools. None is a real assistant."
)


def load_sample(user: User | None = None) -> None:
    """Import the sample and queue its answers, once for a data folder: a deleted sample stays deleted."""
    from evaluations.sample.loading import SAMPLE_CONFIG, sample_predictions, sample_tasks

    loaded = settings.GOLDRUN_HOME / "sample-loaded"
    with FileLock(settings.GOLDRUN_HOME / "sample.lock"):
        if loaded.exists() or Benchmark.objects.filter(slug=SAMPLE_SLUG, bundled=False).exists():
            return
        importing.import_records(
            SAMPLE_SLUG, sample_tasks(), config_text=SAMPLE_CONFIG, user=user, bundled=True
        )
        Benchmark.objects.filter(slug=SAMPLE_SLUG).update(name=NAME, description=DESCRIPTION)
        benchmark = Benchmark.objects.get(slug=SAMPLE_SLUG)
        _describe_tools(user)
        _add_reviews(batches.submit_batch(benchmark, sample_predictions(), user=user))
        _add_spending(benchmark)
        loaded.touch()


def _describe_tools(user: User | None) -> None:
    from evaluations.sample.made_up import SETUPS

    for name, setup in SETUPS.items():
        if not setups.is_fixed(tool := tool_named(name, user)):
            setups.set_setup(tool, setup)


def _add_spending(benchmark: Benchmark) -> None:
    from evaluations.sample.made_up import SPENDING

    for name, (cost_usd, seconds) in SPENDING.items():
        submissions = Submission.objects.filter(task__benchmark=benchmark, tool__name=name)
        submissions.update(cost_usd=cost_usd, seconds=seconds, price_source="Sample data.")
    Benchmark.touch(benchmark.pk)


def _add_reviews(submissions: Sequence[Submission]) -> None:
    """They count once their patches turn out to be resolved."""
    from evaluations.sample.made_up import REASONS, REVIEWERS

    reviewed = [each for each in submissions if each.task.task_type == DEFAULT_TASK_TYPE]
    patches: list[tuple[str, Task, Submission | None]] = [
        (each.tool.name, each.task, each) for each in reviewed
    ]
    patches += [("", task, None) for task in dict.fromkeys(each.task for each in reviewed)]
    turns = {tool: cycle(reasons) for tool, reasons in REASONS.items()}
    for tool, task, submission in patches:
        for reviewer, reason in zip(REVIEWERS, next(turns[tool]), strict=True):
            answer = {"reason": reason, "would_merge": reason in MergeReview.ACCEPTING}
            MergeReview.objects.get_or_create(
                task=task,
                submission=submission,
                username=reviewer,
                is_sample=True,
                defaults={"version": task.version, "finished_at": timezone.now(), **answer},
            )
