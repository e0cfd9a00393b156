"""Forms for creating a benchmark, and for importing and exporting."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.text import slugify

from evaluations.formats.files.downloads import HUB_NAME, HUB_PREFIX
from evaluations.models import SAMPLE_SLUG, Benchmark
from evaluations.services.tasks import exporting
from evaluations.task_types import TASK_TYPES
from webapp.forms.config_file import ConfigFileForm

TYPE_CHOICES = [(name, name.capitalize()) for name in TASK_TYPES]


class LongText(forms.CharField):
    """Browsers send a text area's lines with CRLF."""

    def __init__(self, rows: int, mono: bool = False, **options: Any) -> None:
        attributes = {"rows": rows} | ({"class": "mono", "spellcheck": "false"} if mono else {})
        super().__init__(widget=forms.Textarea(attributes), **options)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ConfigForm(ConfigFileForm):
    """Cleans `config` to None where it was left as it was shown."""

    def clean_config(self) -> str | None:
        text = self.cleaned_data["config"]
        if not text or not self.is_change(text):
            return None
        self.check_text(text)
        return f"{text}\n"


class BenchmarkForm(forms.ModelForm):
    slug = forms.SlugField(
        max_length=80,
        required=False,
        help_text="Its short name in addresses and commands. Left empty, it is made from the name.",
    )
    description = LongText(3, required=False)

    class Meta:
        model = Benchmark
        fields = ["name", "slug", "description"]

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:80]
        if not slug and "name" in self.cleaned_data:
            raise forms.ValidationError(
                "Give a slug: the name has no Latin letter or digit to make one from."
            )
        if slug == SAMPLE_SLUG:
            raise forms.ValidationError("That slug is kept for the sample benchmark.")
        return slug


class SeveralFiles(forms.FileField):
    class Input(forms.FileInput):
        allow_multiple_selected = True

    widget = Input

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        clean_one = super().clean
        return [clean_one(each, initial) for each in data or []]


class ImportOptionsForm(ConfigForm):
    config = LongText(
        8,
        mono=True,
        label="benchmark.toml",
        required=False,
        help_text="Where each repository is and how it is tested. What you leave out is detected.",
    )
    task_type = forms.ChoiceField(
        choices=[("", "As the files say"), *TYPE_CHOICES],
        required=False,
        help_text="For scores and predictions whose file name does not say.",
    )
    tool_name = forms.CharField(
        label="Tool", max_length=200, required=False, help_text="In place of the name that predictions give."
    )
    subset = forms.CharField(
        max_length=200,
        required=False,
        help_text="For function tasks and samples, in place of the file's name.",
    )
    languages = forms.CharField(
        max_length=200, required=False, help_text="For iterative tasks, such as python, rust."
    )
    validate = forms.BooleanField(label="Validate new tasks straight away", required=False, initial=True)

    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in ImportOptionsForm.base_fields if name != "seen"]

    def payload(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ImportOptionsForm.base_fields}


class ImportForm(ImportOptionsForm):
    files_given = SeveralFiles(
        label="Files",
        required=False,
        help_text="JSON, JSONL, Parquet, CSV or Excel, gzipped or not. Send a folder as a zip or tar file.",
    )
    dataset = forms.CharField(
        label="Or a dataset on the Hugging Face hub",
        max_length=200,
        required=False,
        help_text="Such as livebench/liveswebench. Add :dev for a split other than test.",
    )

    def clean_dataset(self) -> str:
        name = self.cleaned_data["dataset"].removeprefix(HUB_PREFIX)
        if name and not HUB_NAME.fullmatch(name):
            raise forms.ValidationError(
                "A dataset's name looks like owner/name. Paths and URLs work on the command line only."
            )
        return name

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["files_given"]) == bool(self.cleaned_data["dataset"]):
            raise forms.ValidationError("Either choose files or name a dataset.")


class ExportForm(forms.Form):
    format = forms.ChoiceField(choices=[(name, each.label) for name, each in exporting.FORMATS.items()])
    task_type = forms.ChoiceField(choices=[("", "All that the format holds"), *TYPE_CHOICES], required=False)
