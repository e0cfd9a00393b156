"""What people did to a task or a submission."""

from typing import Any, NoReturn

from django.conf import settings
from django.db import models

from evaluations.models.fields import AnyTextField
from evaluations.models.runs import Run
from evaluations.models.submissions import VERDICT_CHOICES, Submission
from evaluations.models.tasks import Task


def _refuse() -> NoReturn:
    raise TypeError("The history cannot be changed. Add an entry instead.")


class HistoryQuerySet(models.QuerySet["HistoryEntry"]):
    def update(self, **kwargs: Any) -> NoReturn:
        _refuse()

    def delete(self) -> NoReturn:
        _refuse()


class HistoryEntry(models.Model):
    """Written once. It goes only when its task does."""

    class Action(models.TextChoices):
        OVERRIDE = "override", "set the verdict"
        RESTORE = "restore", "removed the override"
        CONFIRM = "confirm", "confirmed the verdict"
        FLAG = "flag", "asked for a review"
        WITHDRAW = "withdraw", "withdrew it"
        ASK_WITHDRAWAL = "ask_withdrawal", "asked to withdraw it"
        DECLINE_WITHDRAWAL = "decline_withdrawal", "declined to withdraw it"
        CORRECT = "correct", "corrected its details"
        RERUN = "rerun", "ran it again"
        CANCEL = "cancel", "cancelled a run"
        OPEN_GOLD = "open_gold", "opened the gold and hidden tests"
        OPEN_PROMPT = "open_prompt", "opened a prompt that shows the real fix"
        MANUAL_ON = "manual_on", "set the task to manual review"
        MANUAL_OFF = "manual_off", "ended manual review"
        RETIRE = "retire", "retired the task"
        UNRETIRE = "unretire", "restored the task"
        KEEP = "keep", "kept the task"
        MEND = "mend", "changed the prompt"

    task = models.ForeignKey(Task, models.CASCADE, related_name="history")
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, blank=True, related_name="history")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    username = models.CharField(max_length=150, help_text="Outlives the account.")
    action = models.CharField(max_length=20, choices=Action.choices)
    verdict_before = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    verdict_after = models.CharField(max_length=20, choices=VERDICT_CHOICES, blank=True)
    reason = AnyTextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = HistoryQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "history"

    def __str__(self) -> str:
        return f"{self.username} {self.get_action_display()}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk is not None:
            _refuse()
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        _refuse()
