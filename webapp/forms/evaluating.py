from typing import Any

from django import forms

from evaluations.errors import InputError
from evaluations.limits import check_size
from evaluations.models import Tool
from evaluations.services.people.tools import check_tool_name, namesake
from evaluations.services.storage import assets


class ToolForm(forms.ModelForm):
    class Meta:
        model = Tool
        fields = ["name", "model", "version", "mode", "cutoff", "web_access"]
        labels = {"web_access": "May search the web"}
        help_texts = {
            "name": "It labels a leaderboard row, so include the model if you compare several.",
            "mode": "Such as agent, edit or inline. Different modes are not comparable.",
            "cutoff": "The day on which the model's training data ends. It may have seen earlier fixes.",
        }
        widgets = {"cutoff": forms.DateInput({"type": "date"}, "%Y-%m-%d")}

    def clean_name(self) -> str:
        try:
            name = check_tool_name(self.cleaned_data["name"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        if name != self.instance.name and namesake(name, self.instance):
            raise forms.ValidationError(
                "A tool with this name exists already. Case, spaces and hyphens do not tell names apart."
            )
        return name


class PilotForm(forms.Form):
    size = forms.IntegerField(label="Tasks", min_value=1, max_value=1_000_000)
    seed = forms.IntegerField(min_value=0, max_value=2**31 - 1, initial=1, help_text="It fixes the draw.")


class WorkForm(forms.Form):
    file = forms.FileField(label="A patch, or a zip of the folder", required=False, allow_empty_file=True)
    text = forms.CharField(
        label="Or paste a patch",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 4, "class": "mono"}),
    )

    def offer_solution(self) -> None:
        self.fields["file"].label = "The solution, a patch, or a zip of the folder"
        self.fields["text"].label = "Or paste the solution or a patch"

    def clean(self) -> None:
        if not self.errors and not self.cleaned_data["file"] and not self.cleaned_data["text"].strip():
            raise forms.ValidationError("Choose a file or paste a patch.")


class DetailsForm(forms.Form):
    """What an evaluator may add to a submission. A blank is unknown, never zero."""

    minutes = forms.FloatField(label="Time in minutes", required=False, min_value=0, max_value=1e7)
    cost_usd = forms.FloatField(label="Cost in US dollars", required=False, min_value=0, max_value=1e9)
    notes = forms.CharField(required=False, max_length=100_000, widget=forms.Textarea({"rows": 2}))
    transcript = forms.FileField(required=False, help_text="A file of what the assistant said and did.")

    def clean_transcript(self) -> Any:
        if transcript := self.cleaned_data["transcript"]:
            try:
                check_size("The transcript", transcript.size, "log_mb")
            except InputError as error:
                raise forms.ValidationError(str(error)) from error
        return transcript

    def details(self) -> dict[str, Any]:
        """The keywords of `submit`. This stores the transcript."""
        minutes, transcript = self.cleaned_data["minutes"], self.cleaned_data["transcript"]
        return {
            "seconds": None if minutes is None else minutes * 60,
            "cost_usd": self.cleaned_data["cost_usd"],
            "notes": self.cleaned_data["notes"],
            "transcript": assets.save_stream(transcript) if transcript else None,
        }
