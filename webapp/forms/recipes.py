from typing import Any

from django import forms
from django.contrib.auth.models import User

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.services.tasks import recipes

PLACEHOLDER = (
    '[repos.NAME]\ninstall = ["pip install -e . pytest"]\ntest = "pytest --junitxml={report} {test_files}"'
)


class ConfigForm(forms.Form):
    config = forms.CharField(
        label="benchmark.toml",
        required=False,
        strip=False,
        max_length=500_000,
        widget=forms.Textarea(
            {"class": "mono", "rows": 18, "spellcheck": "false", "placeholder": PLACEHOLDER}
        ),
    )
    task: forms.ModelChoiceField = forms.ModelChoiceField(
        None, label="Task to try it on", required=False, empty_label=None
    )
    seen = forms.CharField(
        required=False, widget=forms.HiddenInput
    )  # The digest of the text that was edited.

    def __init__(self, benchmark: Benchmark, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.benchmark, self.user = benchmark, user
        self.fields["task"].queryset = recipes.tasks_with_recipes(benchmark)  # type: ignore[attr-defined]
        self.initial = {"config": benchmark.config, "seen": digest_of(benchmark.config)} | dict(self.initial)

    def clean_config(self) -> str:
        text = self.cleaned_data["config"].replace("\r\n", "\n")
        if text == self.benchmark.config.replace("\r\n", "\n"):
            return self.benchmark.config
        try:
            recipes.check_from_browser(self.benchmark, text, self.user)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return text

    def check_not_overtaken(self) -> None:
        """Refuse once to replace what someone else saved while this page was open."""
        current = digest_of(self.benchmark.config)
        if self.cleaned_data["seen"] not in ("", current):
            self.data = {**{name: self.data.get(name) for name in self.fields}, "seen": current}
            raise InputError(
                "Someone saved another text since you opened this page. Save again to replace it."
            )
