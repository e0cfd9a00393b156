"""One answer to one task, as a file or pasted."""

from typing import IO, Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from evaluations.errors import InputError
from evaluations.limits import check_size
from evaluations.models import Task, Tool
from evaluations.records import Prediction
from evaluations.services.grading.solutions import current_version, read_answer, start_tree_for
from evaluations.services.people.tools import check_tool_name, find_tool
from evaluations.services.storage.mirrors import open_mirror
from evaluations.workspaces.zips import is_zip, read_zip
from webapp.forms.evaluating import DetailsForm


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
        elif is_zip(file.read(4)):
            file.seek(0)
            return Prediction(name, self.task.key, patch=self._difference(file))
        else:
            file.seek(0)
            check_size(name, file.size or 0, "patch_mb")
            content = file.read()
        return read_answer(self.task, name, content)

    def known_tool(self) -> Tool | None:
        """In a chain, the tool decides the start tree."""
        return find_tool(self.data.get("tool", ""))

    def _difference(self, archive: IO[bytes]) -> bytes:
        version = current_version(self.task)
        mirror = open_mirror(version)
        start = start_tree_for(self.task, self.known_tool())
        instructions = list(tool.setup.files) if (tool := self.known_tool()) else []
        return mirror.diff(start, read_zip(archive, mirror, start, instructions, version.prompt).tree)


class UploadForm(AnswerForm, DetailsForm):
    tool = forms.CharField(
        max_length=200,
        help_text="The assistant that wrote it: one row of the leaderboard. A new name makes a new tool.",
        widget=forms.TextInput({"list": "tools", "autocomplete": "off"}),
    )

    def clean_tool(self) -> str:
        try:
            return check_tool_name(self.cleaned_data["tool"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
