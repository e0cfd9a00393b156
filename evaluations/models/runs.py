"""Runs: every piece of background work, with its lease, steps and logs."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from evaluations.models.benchmarks import Benchmark
from evaluations.models.fields import AnyJSONField, AnyTextField, CompressedJSONField
from evaluations.models.submissions import VERDICT_CHOICES, Submission
from evaluations.models.tasks import Validation, Version
from evaluations.run_kinds import RunTraits, traits_of
from evaluations.verdicts import Outcome


class Run(models.Model):
    """One execution. A rerun is a new row."""

    class Status(models.TextChoices):
        WAITING = "waiting", "Waiting for validation"
        QUEUED = "queued"
        RUNNING = "running"
        FINISHED = "finished"
        CANCELLED = "cancelled"

    OPEN = (Status.WAITING, Status.QUEUED, Status.RUNNING)

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="runs")
    kind = models.CharField(max_length=30, help_text="Names its job: grade, reference, import and so on.")
    payload = AnyJSONField(default=dict, blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    version = models.ForeignKey(Version, models.CASCADE, null=True, blank=True, related_name="runs")
    validation = models.ForeignKey(Validation, models.CASCADE, null=True, blank=True, related_name="runs")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, blank=True, related_name="runs")
    role = models.CharField(max_length=20, blank=True, help_text="Of a reference run: baseline or gold.")

    status = models.CharField(max_length=20, choices=Status.choices, default=Status.QUEUED)
    queue = models.CharField(max_length=20, default="runs")
    turn = models.PositiveIntegerField(default=0, help_text="Its place in its own batch; lower goes first.")
    tries = models.PositiveIntegerField(default=0)
    max_tries = models.PositiveIntegerField(default=5)
    not_before = models.DateTimeField(null=True, blank=True)
    worker = models.CharField(max_length=200, blank=True)
    lease = models.CharField(max_length=32, blank=True, help_text="Only its holder may write results.")
    lease_expires_at = models.DateTimeField(null=True, blank=True)

    verdict = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    reason = AnyTextField(blank=True)
    cause = models.CharField(max_length=30, blank=True)
    metrics = AnyJSONField(default=dict, blank=True)
    flags = AnyJSONField(default=list, db_default=[], blank=True, help_text="What it asks a reviewer to see.")
    tree = models.CharField(max_length=64, blank=True, help_text="The graded tree.")
    sandbox = models.CharField(max_length=20, blank=True)
    environment = AnyJSONField(default=dict, blank=True, help_text="Image, architecture and limits.")
    cache_key = models.CharField(max_length=64, blank=True, db_index=True)
    cached_from = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "queue", "turn", "id"])]

    def __str__(self) -> str:
        return f"Run {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN

    @property
    def traits(self) -> RunTraits:
        return traits_of(self.kind)

    @cached_property
    def outcome(self) -> Outcome | None:
        stored = StoredOutcome.objects.filter(run_id=self.cached_from_id or self.pk).first()
        return Outcome.from_json(stored.data) if stored else None


class StoredOutcome(models.Model):
    """A run's test results, apart from it because they are large."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    data = CompressedJSONField()


class Step(models.Model):
    run = models.ForeignKey(Run, models.CASCADE, related_name="steps")
    try_number = models.PositiveIntegerField(default=1)
    name = AnyTextField()
    role = models.CharField(max_length=20, blank=True, db_default="", default="", help_text="A `StepRole`.")
    command = AnyTextField(blank=True)
    exit_code = models.IntegerField(null=True, blank=True)
    size = models.PositiveBigIntegerField(default=0, help_text="Bytes of log stored.")
    cut_bytes = models.PositiveBigIntegerField(default=0, help_text="Bytes left out between head and tail.")
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def seconds(self) -> float | None:
        return (self.finished_at - self.started_at).total_seconds() if self.finished_at else None


class LogChunk(models.Model):
    """A part of a step's log. `data` is compressed with zlib if it is shorter than `end - start`."""

    step = models.ForeignKey(Step, models.CASCADE, related_name="chunks")
    start = models.PositiveBigIntegerField()
    end = models.PositiveBigIntegerField()
    data = models.BinaryField()


class Worker(models.Model):
    """A process that takes runs, and when it last answered."""

    name = models.CharField(max_length=200, unique=True)
    host = models.CharField(max_length=200)
    pid = models.PositiveIntegerField()
    slots = models.PositiveIntegerField()
    sandbox = models.CharField(max_length=200, blank=True)
    isolates = models.BooleanField(null=True, blank=True, help_text="Whether its sandboxes do, once known.")
    obstacle = AnyTextField(blank=True, db_default="", help_text="Why it cannot run sandboxes now.")
    takes_sample = models.BooleanField(db_default=True, help_text="Whether it can run the sample even so.")
    seen_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name
