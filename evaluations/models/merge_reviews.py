"""What people thought of resolved patches, without knowing whose they were."""

import uuid

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluations.models.fields import AnyJSONField, AnyTextField
from evaluations.models.submissions import Submission
from evaluations.models.tasks import Task, Version


class MergeReview(models.Model):
    """One person's turn at one patch. It is open until they answer or skip it."""

    class Reason(models.TextChoices):
        GOOD = "good", "Good as it is"
        NITS = "nits", "Only small things to polish"
        WRONG = "wrong", "Wrong or incomplete, though the tests pass"
        RISKY = "risky", "Could break something else"
        SCOPE = "scope", "Changes more than was asked"
        QUALITY = "quality", "Hard to read or to maintain"
        CONVENTIONS = "conventions", "Ignores how this project does things"

    ACCEPTING = (Reason.GOOD, Reason.NITS)

    key = models.UUIDField(
        default=uuid.uuid4, unique=True, help_text="Its address, which gives nothing away."
    )
    task = models.ForeignKey(Task, models.CASCADE, related_name="merge_reviews")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    submission = models.ForeignKey(
        Submission,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="merge_reviews",
        help_text="None is gold.",
    )
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    username = models.CharField(max_length=150, help_text="Outlives the account.")
    would_merge = models.BooleanField(null=True, blank=True)
    reason = models.CharField(max_length=20, choices=Reason.choices, blank=True)
    note = AnyTextField(blank=True)
    comments = AnyJSONField(default=list, blank=True, help_text="Each with its path, line and text.")
    is_sample = models.BooleanField(default=False, help_text="Made up for the sample benchmark.")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Blind review {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("blind_patch", args=[self.task.benchmark.slug, self.key])
