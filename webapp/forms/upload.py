"""One answer to one task, as a file or pasted."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from evaluations.errors import InputError, NotADiff, NotApplied
from evaluations.formats.records import Files, Prediction
from evaluations.formats.sources import open_source, read_folder
from evaluations.limits import check_size
from evaluations.models import Task
from evaluations.patches.parsing import parse_patch
from evaluations.services.assets import save_stream
from evaluations.services.submitting import check_tool_name
from evaluations.text import decode_text

ZIP_MARK = b"PK\x03\x04"


class AnswerForm(forms.Form):
    """Enough to check an answer. A file wins over pasted text."""

    file = forms.FileField(required=False, allow_empty_file=True)
    text = forms.CharField(
        label="Or paste it",
        required=False,
        strip=False,
        widget=forms.Textarea({"class": "mono", "rows": 12, "spellcheck": "false", "wrap": "off"}),
    )

    def __init__(self, task: Task, *args: Any) -> None:
        super().__init__(*args)
        self.task = task

    def clean(self) -> None:
        if self.has_error("file") or self.has_error("text"):
            return
        file, text = self.cleaned_data["file"], self.cleaned_data["text"]
        if not file and not text.strip():
            raise forms.ValidationError(
                "Choose a file or paste the patch. If the tool changed nothing, upload an empty file."
            )
        try:
            self.prediction = self._read(file, text)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def _read(self, file: UploadedFile | None, text: str) -> Prediction:
        name = (file.name if file else "") or "The pasted text"
        if file is None:
            # A browser sends every line end of a text area as CRLF, whatever was pasted.
            content = text.replace("\r\n", "\n").encode()
        else:
            check_size(name, file.size or 0, "patch_mb")
            content = file.read()
        if file and content.startswith(ZIP_MARK):
            return Prediction(name, self.task.key, files=self._unpack(file, name))
        if self.task.task_type == "function" and content.strip() and not _is_diff(content):
            return Prediction(name, self.task.key, text={"solution": decode_text(content, name)})
        return Prediction(name, self.task.key, patch=content, alone=True)

    def _unpack(self, file: UploadedFile, name: str) -> Files:
        if self.task.version and self.task.version.base_tree:
            raise InputError(f"{name} is a zip. Hand a folder in from this task's workspace page.")
        with tempfile.NamedTemporaryFile(suffix=".zip") as copy:
            file.seek(0)
            shutil.copyfileobj(file, copy)
            copy.flush()
            with open_source(Path(copy.name), name) as source:
                return read_folder(source.path)


class UploadForm(AnswerForm):
    tool = forms.CharField(
        max_length=200,
        help_text="The assistant that wrote it: one row of the leaderboard. A new name makes a new tool.",
        widget=forms.TextInput({"list": "tools", "autocomplete": "off"}),
    )
    minutes = forms.FloatField(label="Minutes taken", required=False, min_value=0, max_value=100_000)
    cost_usd = forms.FloatField(label="Cost in US dollars", required=False, min_value=0, max_value=1_000_000)
    notes = forms.CharField(required=False, max_length=20_000, widget=forms.Textarea({"rows": 3}))
    transcript = forms.FileField(required=False, help_text="The conversation, as text.")

    def clean_tool(self) -> str:
        try:
            return check_tool_name(self.cleaned_data["tool"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def clean_transcript(self) -> UploadedFile | None:
        if transcript := self.cleaned_data["transcript"]:
            try:
                check_size("The transcript", transcript.size, "log_mb")
            except InputError as error:
                raise forms.ValidationError(str(error)) from error
        return transcript

    def save_details(self) -> dict[str, Any]:
        """Store the transcript, and give the submission's optional fields."""
        data = self.cleaned_data
        return {
            "seconds": None if data["minutes"] is None else data["minutes"] * 60,
            "cost_usd": data["cost_usd"],
            "notes": data["notes"],
            "transcript": save_stream(data["transcript"]) if data["transcript"] else None,
        }


def _is_diff(content: bytes) -> bool:
    try:
        parse_patch(content)
    except NotApplied as error:
        return not isinstance(error, NotADiff)
    return True
