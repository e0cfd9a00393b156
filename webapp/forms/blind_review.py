"""A blind reviewer's answer."""

from collections.abc import Sequence
from typing import Any

from django import forms

from evaluations.models.merge_reviews import MergeReview
from evaluations.services.evaluating.blind_review import LineComment
from webapp.presenters.blind_diffs import BlindFile

LONGEST_COMMENT = 5000


def _reasons(accepting: bool) -> list[tuple[str, str]]:
    return [
        (each.value, each.label)
        for each in MergeReview.Reason
        if (each in MergeReview.ACCEPTING) == accepting
    ]


class MergeForm(forms.Form):
    reason = forms.ChoiceField(
        label="Would you merge it?",
        choices=[("Yes", _reasons(True)), ("No", _reasons(False))],
        widget=forms.RadioSelect,
        error_messages={"required": "Say whether you would merge it, by choosing a reason."},
    )
    note = forms.CharField(required=False, max_length=LONGEST_COMMENT, widget=forms.Textarea({"rows": 3}))

    def __init__(self, files: Sequence[BlindFile], data: Any = None) -> None:
        super().__init__(data)
        self.lines = {name: (file, row) for file in files for name, row in file.rows if name}
        # Only the lines that were commented on become fields.
        for name in self.lines.keys() & self.data.keys():
            self.fields[name] = forms.CharField(required=False, max_length=LONGEST_COMMENT)

    def comments(self) -> list[LineComment]:
        return [
            {"path": file.change.path, "line": row.new or row.old or 0, "removed": not row.new, "text": text}
            for name, (file, row) in self.lines.items()
            if (text := self.cleaned_data.get(name))
        ]
