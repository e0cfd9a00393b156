"""Correcting what an evaluator stated about a submission."""

from typing import Any

from django import forms

from evaluations.models import Submission
from webapp.forms.evaluating import DetailsForm


class CorrectionForm(DetailsForm):
    transcript = None  # type: ignore[assignment]
    reason = forms.CharField(
        required=False, max_length=2000, help_text="The history keeps it, with the figures that stood before."
    )

    def __init__(self, submission: Submission, data: Any = None) -> None:
        minutes = None if submission.seconds is None else round(submission.seconds / 60, 2)
        super().__init__(
            data, initial={"minutes": minutes, "cost_usd": submission.cost_usd, "notes": submission.notes}
        )
        # A page that was opened earlier then changes only what its reader changed.
        for name in self.initial:
            self.fields[name].show_hidden_initial = True

    def corrections(self) -> dict[str, Any]:
        changed = {name: self.cleaned_data[name] for name in self.changed_data if name != "reason"}
        if "minutes" in changed:
            minutes = changed.pop("minutes")
            changed["seconds"] = None if minutes is None else minutes * 60
        return changed
