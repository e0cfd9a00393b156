"""What auditing found in each task. Findings quote hidden tests and gold, so they are for maintainers."""

from django.conf import settings
from django.db import models

from evaluations.audit.findings import Evidence, Finding, FindingKind
from evaluations.models.fields import AnyJSONField, AnyTextField
from evaluations.models.tasks import Task, Validation, Version


class Audit(models.Model):
    """Says what a task's findings were last read from."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="audit")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    validation = models.ForeignKey(Validation, models.SET_NULL, null=True, blank=True, related_name="+")
    rules_version = models.PositiveIntegerField()
    problem = AnyTextField(blank=True, help_text="Why the task could not be read, if it could not.")
    audited_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Audit of {self.task}"


class FindingQuerySet(models.QuerySet["StoredFinding"]):
    def open(self) -> "FindingQuerySet":
        return self.filter(current=True, dismissed_at=None)

    def dismissed(self) -> "FindingQuerySet":
        return self.filter(current=True).exclude(dismissed_at=None)


class StoredFinding(models.Model):
    """It belongs to the task and not to a version, so that a dismissal outlives both."""

    task = models.ForeignKey(Task, models.CASCADE, related_name="audit_findings")
    identity = models.CharField(max_length=32)
    kind = models.CharField(max_length=30, choices=[(kind.value, kind.label) for kind in FindingKind])
    subject = AnyTextField()
    detail = AnyTextField()
    stored_evidence = AnyJSONField(default=dict, blank=True)
    current = models.BooleanField(default=True, help_text="The latest audit or probe found it.")
    probed = models.CharField(max_length=64, blank=True, help_text="A digest of the code that a probe ran.")
    dismissed_at = models.DateTimeField(null=True, blank=True)
    dismissed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    dismissal_reason = AnyTextField(blank=True)

    objects = FindingQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["task", "identity"], name="one_finding_per_identity")]

    def __str__(self) -> str:
        return f"{self.kind} in {self.task}"

    @property
    def evidence(self) -> Evidence:
        return Evidence.from_json(self.stored_evidence)

    @property
    def finding(self) -> Finding:
        return Finding(FindingKind(self.kind), self.subject, self.detail, self.evidence)
