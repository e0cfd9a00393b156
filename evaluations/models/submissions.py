"""What tools handed in, and what others reported of them."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from evaluations.models.benchmarks import Tool
from evaluations.models.fields import AnyJSONField, AnyTextField
from evaluations.models.storage import Asset
from evaluations.models.tasks import Task, Version
from evaluations.run_kinds import kinds_where
from evaluations.verdicts import Verdict

VERDICT_CHOICES = [(verdict.value, verdict.label) for verdict in Verdict]

# Judged where the work was done, and left without a verdict that holds. No rerun can give it one.
NEEDS_NEW_ATTEMPT = models.Q(
    verdict__in=["", Verdict.ERROR],
    run__status__in=["finished", "cancelled"],
    run__kind__in=kinds_where(lambda traits: traits.is_episode),
)


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def standing(self) -> "SubmissionQuerySet":
        """Those that answer the task as it is asked now, and were not withdrawn."""
        return self.filter(withdrawn=False, outdated=False)

    def answers(self) -> "SubmissionQuerySet":
        """Those that spare their tool the task: they count, and have a verdict or can still get one."""
        return self.filter(counted=True).exclude(NEEDS_NEW_ATTEMPT)


class Submission(models.Model):
    """One patch by one tool on one task version. The patch never changes."""

    class Source(models.TextChoices):
        GRADED = "graded", "Graded here"
        PRODUCED = "produced", "Produced here"

    task = models.ForeignKey(Task, models.CASCADE, related_name="submissions")
    version = models.ForeignKey(Version, models.CASCADE, related_name="submissions")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="submissions")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="submissions"
    )
    source = models.CharField(max_length=20, choices=Source.choices, default=Source.GRADED)
    parent = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="children")
    patch = models.ForeignKey(Asset, models.PROTECT, related_name="+", help_text="As it came.")
    against_base = models.BooleanField(default=False)
    identity = models.CharField(
        max_length=64,
        unique=True,
        help_text="Digest of tool, task, question, bytes, parent and sample number.",
    )
    sample = models.PositiveIntegerField(default=0)
    attempt = models.PositiveIntegerField(default=1)
    declared_attempts = models.PositiveIntegerField(default=1)

    # What applying the patch gave. A regrade against other hidden tests applies it again.
    start_tree = models.CharField(max_length=64)
    solution_tree = models.CharField(max_length=64, blank=True, help_text="Empty if it did not apply.")
    repairs = AnyJSONField(default=list, blank=True)
    ignored_paths = AnyJSONField(default=list, blank=True)
    applied_leniently = models.BooleanField(default=False, db_default=False)
    flags = AnyJSONField(default=list, blank=True)
    needs_review = models.BooleanField(default=False)

    # The standing result, which `services.grading.counting` keeps in step with the run and any override.
    run = models.ForeignKey("Run", models.SET_NULL, null=True, blank=True, related_name="+")
    verdict = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    override = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    cause = models.CharField(max_length=30, blank=True)
    metrics = AnyJSONField(default=dict, blank=True)
    counted = models.BooleanField(default=False)
    outdated = models.BooleanField(default=False, help_text="The start tree or prompt has changed since.")
    withdrawn = models.BooleanField(default=False)
    withdrawal_asked = models.BooleanField(
        default=False, db_default=False, help_text="It counts until a maintainer agrees."
    )
    saw_gold = models.BooleanField(default=False, help_text="Its evaluator had opened this issue's gold.")

    # Unknown is null, never zero.
    seconds = models.FloatField(null=True, blank=True)
    cost_usd = models.FloatField(null=True, blank=True)
    price_source = AnyTextField(blank=True, db_default="", help_text="Of a cost that Goldrun counted.")
    input_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    cached_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    output_tokens = models.PositiveBigIntegerField(null=True, blank=True)
    open_network = models.BooleanField(default=False)
    notes = AnyTextField(blank=True)
    transcript = models.ForeignKey(Asset, models.PROTECT, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["task", "tool"])]

    def __str__(self) -> str:
        return f"Submission {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("submission", args=[self.pk])


class ReportedScore(models.Model):
    """A result that was not graded here. A graded submission beats it."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="reported_scores")
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="reported_scores")
    score = models.FloatField()
    origin = AnyTextField()
    imports = AnyJSONField(
        default=list,
        db_default=[],
        blank=True,
        help_text="Each import that gave it, oldest first: a `ScoreImport`'s id or null, score and origin.",
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["task", "tool"], name="one_reported_score")]
