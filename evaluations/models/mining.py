"""Repositories that are mined for tasks, and the candidates found in them."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluations.models.benchmarks import Benchmark
from evaluations.models.fields import AnyJSONField, AnyTextField


class MinedRepository(models.Model):
    """How one repository was last mined, and when it will be again."""

    class GoalState(models.TextChoices):
        RUNNING = "running"
        REACHED = "reached"
        EXHAUSTED = "exhausted", "The history ran out"
        STOPPED = "stopped"
        FAILED = "failed"

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="mined_repositories")
    name = models.CharField(max_length=200, help_text="Its name in benchmark.toml.")
    url = models.TextField(help_text="Or its path, if it was given on the command line.")
    since = models.CharField(max_length=200, blank=True, help_text="A date, tag or commit.")
    paths = AnyJSONField(default=list, blank=True)
    limit = models.PositiveIntegerField(null=True, blank=True)
    accept = models.BooleanField(default=False, help_text="Candidates become tasks unseen.")
    every_hours = models.PositiveIntegerField(default=0, help_text="Zero means only when asked.")
    next_at = models.DateTimeField(null=True, blank=True)
    mined_at = models.DateTimeField(null=True, blank=True)
    goal = models.PositiveIntegerField(
        default=0, db_default=0, help_text="How many fit agent tasks to go back for. Zero means no goal."
    )
    goal_state = models.CharField(max_length=20, choices=GoalState.choices, blank=True, db_default="")
    goal_reason = AnyTextField(blank=True, db_default="", help_text="Why it ended short of the goal.")
    goal_started_at = models.DateTimeField(null=True, blank=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "mined repositories"
        constraints = [models.UniqueConstraint(fields=["benchmark", "name"], name="one_mining_per_name")]

    def __str__(self) -> str:
        return self.name


class TrackerIssue(models.Model):
    """An issue from a tracker's export. It becomes the prompt of a change that names its key."""

    repository = models.ForeignKey(MinedRepository, models.CASCADE, related_name="tracker_issues")
    key = models.CharField(max_length=300, help_text="In upper case.")
    text = AnyTextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repository", "key"], name="one_issue_per_key")]

    def __str__(self) -> str:
        return self.key


class Candidate(models.Model):
    """A change to both code and tests, which becomes up to three tasks if it is accepted."""

    class State(models.TextChoices):
        PROPOSED = "proposed"
        ACCEPTED = "accepted"
        DROPPED = "dropped"
        UNUSABLE = "unusable"

    class Author(models.TextChoices):
        ISSUE = "issue", "from the issue"
        COMMIT = "commit", "from the commit message"
        MODEL = "model", "model-written"
        MAINTAINER = "maintainer", "edited by a maintainer"

    repository = models.ForeignKey(MinedRepository, models.CASCADE, related_name="candidates")
    commit = models.CharField(max_length=64, help_text="The fix.")
    base_commit = models.CharField(max_length=64)
    task_num = models.PositiveBigIntegerField()
    committed_at = models.DateTimeField()
    subject = AnyTextField()
    language = models.CharField(max_length=50, blank=True)
    state = models.CharField(max_length=20, choices=State.choices, default=State.PROPOSED)
    reason = AnyTextField(blank=True, help_text="Why it is unusable.")
    task_types = models.JSONField(default=list, help_text="Those that accepting it makes.")

    prompt = AnyTextField()
    prompt_author = models.CharField(max_length=20, choices=Author.choices)
    edit_prompt = AnyTextField(blank=True)
    edit_prompt_author = models.CharField(max_length=20, choices=Author.choices, blank=True)
    edit_file = AnyTextField(blank=True)
    snippets = AnyJSONField(default=list, blank=True, help_text="Lines and path, for each hunk to complete.")
    gold_patch = models.BinaryField()
    test_patch = models.BinaryField()
    edit_patch = models.BinaryField(default=b"")
    autocomplete_patch = models.BinaryField(default=b"")

    class Meta:
        ordering = ["-committed_at", "pk"]
        constraints = [
            models.UniqueConstraint(fields=["repository", "commit"], name="one_candidate_per_commit"),
            models.UniqueConstraint(fields=["repository", "task_num"], name="one_candidate_per_number"),
        ]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return reverse("candidate", args=[self.repository.benchmark.slug, self.pk])

    @property
    def key(self) -> str:
        return f"{self.repository.name.replace('/', '__')}-{self.task_num}"
