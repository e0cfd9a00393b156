"""What the forms that hold the text of benchmark.toml share."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.services.tasks import config_file, recipes


class ConfigFileForm(forms.Form):
    """Subclasses add the field `config`. `seen` is the digest of the stored text that the page showed."""

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, benchmark: Benchmark, user: User, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.benchmark, self.user = benchmark, user
        self.stored_digest = config_file.text_digest(benchmark.config)
        self.shows_stored_text = False
        if self.initial.get("config") is None:
            self.initial.update(config=benchmark.config, seen=self.stored_digest)
        self.initial["seen"] = self.initial.get("seen") or self.stored_digest

    def clean_seen(self) -> str:
        return self.cleaned_data["seen"] or self.stored_digest

    def is_change(self, text: str) -> bool:
        return config_file.text_digest(text) not in (self.data.get("seen"), self.stored_digest)

    def check_text(self, text: str) -> None:
        try:
            recipes.check_from_browser(self.benchmark, text, self.user)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error

    def refuse(self, error: InputError) -> None:
        """Say why the text was not saved. What was typed stays."""
        if isinstance(error, config_file.Overtaken):
            self.benchmark.refresh_from_db()
            self.show_stored_text()
        self.add_error("config", str(error))

    def show_stored_text(self) -> None:
        """Put the newer text beside the one that was typed. Having been seen, it may then be replaced."""
        self.shows_stored_text = True
        self.initial["seen"] = seen = config_file.text_digest(self.benchmark.config)
        if self.is_bound:
            self.data = {**{name: self.data.get(name) for name in self.fields}, "seen": seen}
