"""Assistants that run by themselves."""

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from evaluations.models.benchmarks import Benchmark, Tool
from evaluations.models.fields import AnyJSONField, AnyTextField
from evaluations.models.runs import Run
from evaluations.models.submissions import Submission
from evaluations.models.tasks import Task


class Launch(models.Model):
    """One headless assistant, set to work on a list of tasks. Launching its tool again resumes it."""

    class State(models.TextChoices):
        RUNNING = "running"
        FINISHED = "finished"
        STOPPED = "stopped"
        CANCELLED = "cancelled"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="launches")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="+")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    definition = AnyJSONField()
    model = models.CharField(max_length=200)
    api = models.CharField(max_length=20)
    base_url = models.CharField(max_length=500)
    key_variable = models.CharField(max_length=100, blank=True, help_text="Its name, never its value.")
    task_ids = models.JSONField()
    task_type = models.CharField(
        max_length=30, blank=True, db_default="", help_text="Of the tasks asked for."
    )
    task_patterns = AnyJSONField(default=list, db_default=[], blank=True)
    repeat_days = models.PositiveIntegerField(null=True, blank=True, help_text="On new tasks of that kind.")
    repeated_at = models.DateTimeField(null=True, blank=True)
    attempts = models.PositiveIntegerField(default=1)
    concurrency = models.PositiveIntegerField(default=2)
    timeout_seconds = models.PositiveIntegerField(null=True, blank=True)
    prices = models.JSONField(default=dict, blank=True, help_text="Dollars for a million tokens, by kind.")
    max_cost_usd = models.FloatField(null=True, blank=True, help_text="For one attempt.")
    budget_usd = models.FloatField(null=True, blank=True)
    open_network = models.BooleanField(default=False)
    state = models.CharField(max_length=20, choices=State.choices, default=State.RUNNING)
    reason = AnyTextField(blank=True)
    round = models.PositiveIntegerField(default=1, help_text="Rises each time that it is resumed.")
    queue = models.CharField(max_length=20, default="episodes")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "tool"], name="one_launch_per_tool")]

    def __str__(self) -> str:
        return f"Launch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("launch", args=[self.benchmark.slug, self.pk])


class Episode(models.Model):
    """One attempt in a live sandbox: by a launch's assistant, or by the ORS client that holds `session`."""

    run = models.OneToOneField(Run, models.CASCADE, related_name="episode")
    task = models.ForeignKey(Task, models.CASCADE, related_name="+")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="+")
    sample = models.PositiveIntegerField(default=0)
    parent = models.ForeignKey(Submission, models.SET_NULL, null=True, blank=True, related_name="+")
    submission = models.ForeignKey(Submission, models.SET_NULL, null=True, blank=True, related_name="+")

    launch = models.ForeignKey(Launch, models.CASCADE, null=True, blank=True, related_name="episodes")
    round = models.PositiveIntegerField(default=1)
    cost_usd = models.FloatField(null=True, blank=True)
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Episode {self.pk}"


class Session(models.Model):
    """An ORS client's hold on one episode."""

    key = models.CharField(max_length=200, unique=True)
    token = models.ForeignKey("ApiToken", models.CASCADE, related_name="+")
    wanted = AnyJSONField(help_text="The task asked for, which may come before the environment's name.")
    episode = models.OneToOneField(Episode, models.CASCADE, null=True, blank=True, related_name="session")
    closed = models.BooleanField(default=False)
    seen_at = models.DateTimeField(default=timezone.now)


class Call(models.Model):
    """A tool call, which the web process writes and the episode's worker answers."""

    episode = models.ForeignKey(Episode, models.CASCADE, related_name="calls")
    name = models.CharField(max_length=50)
    arguments = models.TextField(help_text="JSON, kept as text because it may hold a NUL.")
    output = models.BinaryField(null=True, blank=True)
    exit_code = models.IntegerField(null=True, blank=True)
