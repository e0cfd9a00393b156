"""Forms for mining a repository and for editing its candidates."""

import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.contrib.auth.models import User

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.formats.files.rows import suffix_of
from evaluations.mining.tracker_exports import read_issues
from evaluations.models import Benchmark
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.services.tasks import mining, mining_goals, recipes
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME, EDIT_NAME
from webapp.forms.datasets import TYPE_CHOICES, ConfigForm, LongText

SCHEDULES = {0: "Only when asked", 1: "Every hour", 24: "Every day", 168: "Every week"}
SETTINGS = ("since", "paths", "limit", "accept", "every_hours")


class MiningForm(ConfigForm):
    """Shows how `repository` is mined, if one is given. `shown` says whose settings the page held."""

    shown = forms.CharField(required=False, widget=forms.HiddenInput)
    repo = forms.CharField(
        label="Repository",
        max_length=500,
        help_text="A git URL, GitHub's owner/name, or a name in benchmark.toml.",
    )
    until_ready = forms.IntegerField(
        label="Fit tasks to find",
        min_value=1,
        max_value=mining_goals.MAX_GOAL,
        required=False,
        help_text="A fit task has passed validation, and its audit found no fault in its prompt. Give a "
        "number such as 20, and Goldrun goes back until it has that many, even past the limit below, and "
        "accepts them. Leave it empty to decide on each candidate yourself.",
    )
    since = forms.CharField(
        max_length=200,
        required=False,
        help_text="Only changes since this date, such as 2025-03-31, or since this tag.",
    )
    limit = forms.IntegerField(
        min_value=1,
        max_value=mining.MAX_LIMIT,
        required=False,
        help_text=f"How many recent changes. With this and the date empty, it is {mining.DEFAULT_LIMIT}.",
    )
    paths = forms.CharField(
        max_length=1000,
        required=False,
        help_text="Only changes to code under these paths, with commas between them.",
    )
    every_hours = forms.TypedChoiceField(label="Mine again", choices=SCHEDULES, coerce=int, initial=0)
    accept = forms.BooleanField(label="Accept every candidate without showing it to me", required=False)
    issues = forms.FileField(
        label="Issue tracker's export",
        required=False,
        help_text="CSV or JSON. A commit that names an issue's key gets that issue as its prompt.",
    )
    config = LongText(
        6,
        mono=True,
        label="benchmark.toml",
        required=False,
        help_text="The recipe: how to install and test the repository. Goldrun detects what you leave out.",
    )

    def __init__(
        self,
        benchmark: Benchmark,
        user: User,
        *arguments: Any,
        repository: MinedRepository | None = None,
        **options: Any,
    ) -> None:
        super().__init__(benchmark, user, *arguments, **options)
        if repository:
            self.initial.update({name: getattr(repository, name) for name in SETTINGS})
            self.initial.update(
                repo=repository.name, shown=repository.name, paths=", ".join(repository.paths)
            )
            schedule: Any = self.fields["every_hours"]
            schedule.choices = SCHEDULES | {  # The command line takes any number of hours.
                hours: f"Every {hours} hours" for hours in {repository.every_hours} - SCHEDULES.keys()
            }

    def settings(self) -> dict[str, Any]:
        """The keywords of `set_up`. A field left empty clears only a setting that the page showed."""
        said = {name: self.cleaned_data[name] for name in SETTINGS}
        stored = self.benchmark.mined_repositories.filter(name=self.name).first()
        if stored and stored.name != self.cleaned_data["shown"]:
            said = {name: value or getattr(stored, name) for name, value in said.items()}
        return said | {"limit": said["limit"] or (None if said["since"] else mining.DEFAULT_LIMIT)}

    def clean_issues(self) -> dict[str, str]:
        if not (upload := self.cleaned_data["issues"]):
            return {}
        with tempfile.TemporaryDirectory(prefix="goldrun-issues-") as folder:
            path = Path(folder, "issues" + suffix_of(upload.name)[:10])
            with path.open("wb") as copy:
                copy.writelines(upload.chunks())
            try:
                return read_issues(path, upload.name)
            except InputError as error:
                raise forms.ValidationError(str(error)) from error

    def clean_paths(self) -> list[str]:
        return [path.strip() for path in self.cleaned_data["paths"].split(",") if path.strip()]

    def clean(self) -> None:
        if self.errors:
            return
        try:
            text = self.cleaned_data["config"] or self.benchmark.config
            config = recipes.check_from_browser(self.benchmark, text, self.user)
            stored = self.benchmark.mined_repositories.filter(name=self.cleaned_data["repo"]).first()
            if stored and not config.repo(stored.name).url:
                self.name, self.url = stored.name, stored.url
            else:
                self.name, self.url = mining.locate(self.cleaned_data["repo"], config, host_paths=False)
        except InputError as error:
            self.add_error("repo", str(error))


class CandidateForm(forms.Form):
    seen = forms.CharField(required=False, widget=forms.HiddenInput)
    task_types = forms.MultipleChoiceField(label="Tasks to make", widget=forms.CheckboxSelectMultiple)
    prompt = LongText(12, label="Agent prompt")

    def __init__(self, candidate: Candidate, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.candidate = candidate
        self.initial = {name: getattr(candidate, name) for name in ("task_types", "prompt", "edit_prompt")}
        self.initial["seen"] = digest_of(candidate.prompt, candidate.edit_prompt, candidate.snippets)
        possible = {
            AGENT_NAME: True,
            EDIT_NAME: candidate.edit_patch,
            AUTOCOMPLETE_NAME: candidate.autocomplete_patch,
        }
        types: Any = self.fields["task_types"]
        types.choices = [choice for choice in TYPE_CHOICES if possible.get(choice[0])]
        types.disabled = candidate.state == Candidate.State.ACCEPTED
        self.fields["prompt"].help_text = (
            f"This is {candidate.get_prompt_author_display()}. "
            "It should name whatever the hidden tests rely on, and not give the fix away."
        )
        if candidate.edit_patch:
            self.fields["edit_prompt"] = LongText(
                6,
                help_text=f"For {candidate.edit_file}. This is {candidate.get_edit_prompt_author_display()}.",
            )
        for number, hunk in enumerate(candidate.snippets, 1):
            self.fields[f"snippets_{number}"] = LongText(
                len(hunk["lines"]) + 1,
                mono=True,
                label=f"Autocomplete snippets, hunk {number}",
                help_text=f"In {hunk['path']}. One a line.",
                initial="\n".join(hunk["lines"]),
            )

    def clean(self) -> None:
        if self.cleaned_data.get("seen") not in ("", self.initial["seen"]):
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["seen"] = self.initial["seen"]  # type: ignore[index]
            raise forms.ValidationError(
                "Someone changed this candidate while you had it open, so nothing was saved. Saving again "
                f"replaces their text. The agent prompt is now: {self.candidate.prompt}"
            )

    def edits(self) -> dict[str, Any]:
        said = self.cleaned_data
        typed = [said[f"snippets_{number}"] for number in range(1, len(self.candidate.snippets) + 1)]
        return {
            "prompt": said["prompt"],
            "edit_prompt": said.get("edit_prompt", ""),
            "snippets": [[line.strip() for line in text.split("\n") if line.strip()] for text in typed],
            "task_types": said["task_types"],
        }
