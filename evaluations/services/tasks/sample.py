"""Loads the bundled sample benchmark."""

from django.conf import settings
from django.contrib.auth.models import User
from filelock import FileLock

from evaluations.models import SAMPLE_SLUG, Benchmark
from evaluations.services.grading import batches
from evaluations.services.tasks import importing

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
        batches.submit_batch(Benchmark.objects.get(slug=SAMPLE_SLUG), sample_predictions(), user=user)
        loaded.touch()
