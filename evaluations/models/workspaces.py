"""An evaluator's work in progress."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluations.models.benchmarks import Benchmark, Tool
from evaluations.models.fields import AnyJSONField
from evaluations.models.submissions import Submission
from evaluations.models.tasks import Task, Version


class Pilot(models.Model):
    """A seeded sample of one task type's tasks, which every tool takes first."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="pilots")
    task_type = models.CharField(max_length=30)
    seed = models.PositiveIntegerField()
    task_ids = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "task_type"], name="one_pilot_per_type")]


class Workspace(models.Model):
    """One person's turn at a task with a tool. While it is open, nobody else gets that task for that tool."""

    class State(models.TextChoices):
        OPEN = "open"
        HANDED_IN = "handed_in"
        SKIPPED = "skipped"
        RELEASED = "released"

    task = models.ForeignKey(Task, models.CASCADE, related_name="workspaces")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    tool = models.ForeignKey(Tool, models.CASCADE, related_name="workspaces")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="workspaces")
    state = models.CharField(max_length=20, choices=State.choices, default=State.OPEN)
    start_tree = models.CharField(max_length=64)
    salt = models.CharField(max_length=32, help_text="Signed into the clone URL. A new one revokes the URL.")
    expires_at = models.DateTimeField(
        help_text="When the clone URL stops working and others may take the task."
    )
    submission = models.ForeignKey(Submission, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["task", "tool"], condition=models.Q(state="open"), name="one_open_workspace"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("open_workspace", args=[self.task_id, self.pk])


class Draft(models.Model):
    """What last arrived for a workspace. It is not graded until its evaluator confirms it."""

    class Way(models.TextChoices):
        PUSH = "push"
        PATCH = "patch"
        ZIP = "zip"

    workspace = models.OneToOneField(Workspace, models.CASCADE, related_name="+")
    way = models.CharField(max_length=10, choices=Way.choices)
    patch = models.BinaryField()
    left_out = AnyJSONField(default=list, blank=True, help_text="Dependency folders and IDE litter.")
    created_at = models.DateTimeField(auto_now_add=True)
