from typing import Any

from django import forms
from django.contrib.auth.models import User

from evaluations.models import Benchmark
from evaluations.services.tasks import config_file, recipes
from webapp.forms.config_file import ConfigFileForm

PLACEHOLDER = (
    '[repos.NAME]\ninstall = ["pip install -e . pytest"]\ntest = "pytest --junitxml={report} {test_files}"'
)


class ConfigForm(ConfigFileForm):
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

    def __init__(self, benchmark: Benchmark, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(benchmark, user, *args, **kwargs)
        self.fields["task"].queryset = recipes.tasks_with_recipes(benchmark)  # type: ignore[attr-defined]

    def clean_config(self) -> str:
        text = self.cleaned_data["config"].replace("\r\n", "\n")
        if config_file.text_digest(text) == self.stored_digest:
            return self.benchmark.config
        self.check_text(text)
        return text

    def check_not_overtaken(self) -> None:
        """Raise `Overtaken` if saving would replace what someone else saved while this page was open."""
        edit = config_file.Edit(self.cleaned_data["seen"], self.cleaned_data["config"])
        edit.applied_to(config_file.ConfigFile.of(self.benchmark))
