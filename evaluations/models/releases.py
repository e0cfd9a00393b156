"""Leaderboards that never change."""

from django.conf import settings
from django.db import models

from evaluations.models.benchmarks import Benchmark
from evaluations.models.fields import AnyTextField

FILTERED = "This release was frozen from a filtered view"


class Release(models.Model):
    """A named copy of a benchmark's tasks and results at one moment."""

    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="releases")
    name = models.CharField(max_length=80)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    created_at = models.DateTimeField(auto_now_add=True)
    selection = AnyTextField(blank=True, db_default="", help_text="The filters that it was frozen under.")
    note = AnyTextField(blank=True, db_default="")
    withdrawal = AnyTextField(blank=True, db_default="", help_text="Why it was withdrawn, if it was.")

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["benchmark", "name"], name="one_release_per_name")]

    def __str__(self) -> str:
        return self.name

    def caveats(self, *, name_filters: bool = True) -> list[str]:
        """What must be said wherever its figures are shown. Filters may name private repositories."""
        said = {
            "This release was withdrawn": self.withdrawal,
            FILTERED: self.selection,
            "A maintainer's note on this release": self.note,
        }
        return [
            f"{lead}: {text}" if name_filters or lead != FILTERED else f"{lead}."
            for lead, text in said.items()
            if text
        ]


class FrozenSheet(models.Model):
    """One task type's part of a release. It refers to no other row, so no later change can reach it."""

    release = models.ForeignKey(Release, models.CASCADE, related_name="sheets")
    task_type = models.CharField(max_length=30)
    data = models.BinaryField(help_text="Compressed JSON.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["release", "task_type"], name="one_sheet_per_type")]
