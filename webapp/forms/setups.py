"""A tool's instruction files, prompt prefix and settings."""

from typing import Any

from django import forms

from evaluations.errors import InputError
from evaluations.setups import Setup, settings_text

BLANK_FILES = 2


def _lines(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})


class SetupForm(forms.Form):
    prompt_prefix = forms.CharField(
        required=False, widget=_lines(2), help_text="It goes before every prompt."
    )
    settings = forms.CharField(
        required=False, widget=_lines(2), help_text="One a line, such as reasoning_effort = high."
    )

    def __init__(self, setup: Setup, data: Any = None, *, fixed: bool = False) -> None:
        super().__init__(
            data, initial={"prompt_prefix": setup.prompt_prefix, "settings": settings_text(setup)}
        )
        files = [*setup.files.items(), *[("", "")] * (0 if fixed else BLANK_FILES)]
        self.file_count = len(files)
        for number, (path, text) in enumerate(files):
            self.fields[f"path_{number}"] = forms.CharField(
                label="Instruction file",
                required=False,
                initial=path,
                help_text="Its path, such as AGENTS.md.",
            )
            self.fields[f"text_{number}"] = forms.CharField(
                label="Its text", required=False, strip=False, initial=text, widget=_lines(6)
            )
        for field in self.fields.values():
            field.disabled = fixed

    def clean(self) -> None:
        if self.errors:
            return
        values = self.cleaned_data
        files = [(values[f"path_{number}"], values[f"text_{number}"]) for number in range(self.file_count)]
        if any(text.strip() and not path for path, text in files):
            raise forms.ValidationError("Give each instruction file its path, or clear its text.")
        try:
            named = [(path, text) for path, text in files if path]
            self.setup = Setup.checked(named, values["prompt_prefix"], values["settings"].splitlines())
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
