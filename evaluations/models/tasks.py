"""Tasks, their unchanging versions, and what validating each version found."""

from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse

from evaluations.models.benchmarks import Benchmark
from evaluations.models.fields import AnyJSONField, AnyTextField, CompressedJSONField
from evaluations.models.storage import Store
from evaluations.recipes.recipe import Recipe
from evaluations.task_types import TASK_TYPES
from evaluations.task_types.base import Content, TaskType
from evaluations.verdicts import Findings


class TaskQuerySet(models.QuerySet["Task"]):
    def accepted(self) -> Self:
        """Without those that stand for candidates, which only maintainers know of."""
        return self.exclude(state=Task.State.PROPOSED)

    def in_use(self) -> Self:
        """Without those that are in no queue and no score, whatever their validation says."""
        return self.exclude(state__in=Task.SET_ASIDE)


class Task(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", "Not validated yet"
        READY = "ready"
        QUARANTINED = "quarantined"
        LISTED = "listed", "Known from reported scores only"
        PROPOSED = "proposed", "Not accepted yet"
        RETIRED = "retired"

    # Only a person ends these states. No validation or new version does.
    SET_ASIDE = (State.PROPOSED, State.RETIRED)

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="tasks")
    key = models.CharField(max_length=300)
    task_type = models.CharField(max_length=30)
    state = models.CharField(max_length=20, choices=State.choices, default=State.PENDING)
    was_ready = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Its last validation, of whichever version, found it ready. It stays in the scores.",
    )
    title = AnyTextField(blank=True)
    version = models.ForeignKey("Version", models.SET_NULL, null=True, blank=True, related_name="+")
    validation = models.ForeignKey("Validation", models.SET_NULL, null=True, blank=True, related_name="+")
    manual_review = models.BooleanField(
        default=False, help_text="A person reads the log and gives the verdict."
    )
    rebuilt_at = models.DateTimeField(
        null=True, blank=True, help_text="When a maintainer last asked for its snapshot to be replaced."
    )
    results_revision = models.PositiveBigIntegerField(
        default=0, db_default=0, editable=False, help_text="Rises whenever a submission's standing changes."
    )

    repo = models.CharField(max_length=300, blank=True)
    task_num = models.PositiveBigIntegerField(null=True, blank=True)
    date = models.DateField(null=True, blank=True)
    language = models.CharField(max_length=50, blank=True)
    difficulty = models.CharField(max_length=50, blank=True)
    category = models.CharField(max_length=100, blank=True)
    tags = AnyJSONField(default=list, blank=True)
    subset = models.CharField(max_length=200, blank=True)
    chain = models.CharField(max_length=300, blank=True)
    position = models.PositiveIntegerField(default=0)
    gold_lines = models.PositiveIntegerField(null=True, blank=True, help_text="Lines left to add or remove.")
    gold_files = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TaskQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "key", "task_type"], name="one_task_per_key")
        ]

    def __str__(self) -> str:
        return f"{self.key} ({self.task_type})"

    def get_absolute_url(self) -> str:
        return reverse("task", args=[self.pk])

    @property
    def type(self) -> TaskType:
        return TASK_TYPES[self.task_type]

    @property
    def is_in_use(self) -> bool:
        return self.state not in self.SET_ASIDE

    @property
    def state_in_use(self) -> str:
        """The state that its validation gives it while it is in use."""
        if self.validation:
            return self.validation.state
        return self.State.PENDING if self.version_id else self.State.LISTED

    def chain_tasks(self) -> "models.QuerySet[Task]":
        """The tasks of its chain, in order."""
        chain = {"benchmark_id": self.benchmark_id, "task_type": self.task_type, "chain": self.chain}
        return Task.objects.filter(**chain).order_by("position")


class Version(models.Model):
    """A task's content. It never changes: importing something different adds a version."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    store = models.ForeignKey(Store, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, help_text="Of all the content.")
    question_digest = models.CharField(max_length=64, help_text="Of the start tree and the prompt.")
    prompt = AnyTextField(blank=True)
    start_tree = models.CharField(max_length=64)
    gold_tree = models.CharField(max_length=64, blank=True)
    tests_tree = models.CharField(max_length=64, blank=True)
    base_tree = models.CharField(max_length=64, blank=True)
    trees = models.JSONField(default=dict, blank=True)
    recipe = AnyJSONField()
    data = AnyJSONField(default=dict, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{self.task}, version {self.number}"

    @cached_property
    def content(self) -> Content:
        return Content(
            start_tree=self.start_tree,
            prompt=self.prompt,
            recipe=Recipe.from_json(self.recipe),
            gold_tree=self.gold_tree,
            tests_tree=self.tests_tree,
            base_tree=self.base_tree,
            data=self.data,
            trees=self.trees,
        )


class PendingChange(models.Model):
    """What a saved benchmark.toml means for a task that has yet to get it."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="pending_change")
    fields = AnyJSONField(default=dict, help_text="Those in which its next version differs, if it gets one.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of that version.")
    apply_again = models.BooleanField(default=False, help_text="Patches are applied more or less strictly.")


class Validation(models.Model):
    """One round of baseline and gold runs, which are its `runs` of the kind "reference"."""

    class State(models.TextChoices):
        RUNNING = "running"
        READY = "ready"
        QUARANTINED = "quarantined"
        FAILED = "failed", "Could not be run"

    version = models.ForeignKey(Version, models.CASCADE, related_name="validations")
    state = models.CharField(max_length=20, choices=State.choices, default=State.RUNNING)
    reason = AnyTextField(blank=True)
    stored_findings = CompressedJSONField(default=dict, blank=True)
    gold_run = models.ForeignKey("Run", models.SET_NULL, null=True, blank=True, related_name="+")
    baseline_run = models.ForeignKey("Run", models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Validation {self.pk}"

    @cached_property
    def findings(self) -> Findings:
        return Findings.from_json(self.stored_findings)


class GoldResult(models.Model):
    """What gold did in a run beyond its validation, which a submission needed and later ones may."""

    validation = models.ForeignKey(Validation, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    data = AnyJSONField(help_text="The task type's own.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["validation", "key"], name="one_gold_result_per_key")]
