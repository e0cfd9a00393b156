"""What people did to a benchmark as a whole, and to tools."""

from django.conf import settings
from django.db import models

from evaluations.models.benchmarks import Benchmark
from evaluations.models.fields import AnyTextField


class ChangeEntry(models.Model):
    """A line of the history. One without a benchmark concerns the server, such as a benchmark's deletion."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, null=True, blank=True, related_name="changes")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    username = models.CharField(max_length=150, help_text="Outlives the account.")
    text = AnyTextField(help_text="What was done, as the rest of a sentence that begins with the name.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.username} {self.text}"


class ScoreImport(models.Model):
    """One import of reported scores, which can be undone."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="score_imports")
    origin = AnyTextField(help_text="The files' names.")
    digest = models.CharField(max_length=64, help_text="Of its scores.")
    scores = models.PositiveIntegerField()
    new_tool_ids = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.origin
