"""The form that launches a headless assistant."""

from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.contrib.auth.models import User

from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.models.assistants import Launch
from evaluations.services.assistants import launches
from evaluations.services.people import permissions
from evaluations.task_types import TASK_TYPES, live_task_types
from workers.assistants.definition import Definition, bundled_definitions

OWN = "command"
SHELL = forms.Textarea(attrs={"rows": 2, "class": "mono", "spellcheck": "false"})


class LaunchForm(forms.Form):
    assistant = forms.ChoiceField()
    model = forms.CharField(help_text="The model's name, as its service spells it.")
    task_type = forms.ChoiceField(required=False)
    tasks = forms.CharField(
        required=False, help_text="Keys or patterns such as shop-*, with commas between. Empty means all."
    )
    attempts = forms.IntegerField(initial=1, help_text="How many at each task. The score is their mean.")
    concurrency = forms.IntegerField(initial=2, help_text="How many attempts run at once.")
    tool_name = forms.CharField(
        required=False,
        help_text="It names the leaderboard row. Empty means the assistant with its model.",
    )
    minutes = forms.IntegerField(
        label="Minutes for an attempt",
        required=False,
        min_value=1,
        help_text="Empty means 30, or the task's own.",
    )

    repeat_days = forms.IntegerField(
        label="Repeat every so many days",
        required=False,
        help_text="It takes the tasks that are new by then.",
    )

    base_url = forms.CharField(
        label="Base URL",
        required=False,
        help_text="The model service's address. Empty means the vendor's own.",
    )
    api = forms.ChoiceField(
        label="API",
        required=False,
        choices=[("", "Automatic"), ("openai", "OpenAI"), ("anthropic", "Anthropic")],
    )
    key_variable = forms.CharField(
        required=False,
        help_text="The name of the worker's variable that holds the key. Never the key itself.",
    )
    open_network = forms.BooleanField(label="Open the network. Every result will say so.", required=False)

    input_price = forms.FloatField(
        required=False, help_text="Dollars for a million tokens. Empty means the listed price."
    )
    output_price = forms.FloatField(
        required=False, help_text="Dollars for a million tokens. Empty means the listed price."
    )
    cached_price = forms.FloatField(
        required=False, help_text="Empty means the listed share of the input price."
    )
    max_cost_usd = forms.FloatField(label="Cap for an attempt ($)", required=False)
    budget_usd = forms.FloatField(label="Budget ($)", required=False, help_text="Past it, no attempt starts.")

    command = forms.CharField(
        required=False,
        widget=SHELL,
        help_text="A shell command that reads $GOLDRUN_PROMPT_FILE and calls $OPENAI_BASE_URL.",
    )
    install = forms.CharField(
        required=False, widget=SHELL, help_text="A shell command that installs it into /opt/goldrun."
    )

    GROUPS = {
        "": [
            "assistant",
            "model",
            "task_type",
            "tasks",
            "attempts",
            "concurrency",
            "tool_name",
            "minutes",
            "repeat_days",
        ],
        "Model service and network": ["base_url", "api", "key_variable", "open_network"],
        "Prices and spending caps": [
            "input_price",
            "output_price",
            "cached_price",
            "max_cost_usd",
            "budget_usd",
        ],
        "A command of your own": ["command", "install"],
    }

    def __init__(self, data: Any, benchmark: Benchmark, user: User) -> None:
        super().__init__(data)
        self.benchmark, self.user = benchmark, user
        self.definitions = bundled_definitions()
        assistants = [(name, f"{each.label} {each.version}") for name, each in self.definitions.items()]
        present = set(launches.open_tasks(benchmark).values_list("task_type", flat=True))
        types = [(name, TASK_TYPES[name].label) for name in live_task_types() if name in present]
        self.fields["assistant"] = forms.ChoiceField(choices=[*assistants, (OWN, "A command of your own")])
        self.fields["task_type"] = forms.ChoiceField(choices=[("", "All"), *types], required=False)
        if not permissions.may_administer(user):
            # Choosing the address and the variable would let anyone have a worker's key sent to them.
            services = [(url, url) for url in launches.known_services()]
            self.fields["base_url"] = forms.ChoiceField(
                label="Base URL",
                required=False,
                choices=[("", "The vendor's own"), *services],
                help_text="An administrator lists more in GOLDRUN_MODEL_SERVICES.",
            )
            del self.fields["key_variable"]

    def groups(self) -> list[dict[str, Any]]:
        groups = []
        for title, names in self.GROUPS.items():
            fields = [self[name] for name in names if name in self.fields]
            groups.append({"title": title, "fields": fields, "open": any(f.value() for f in fields)})
        return groups

    def launch(self) -> Launch:
        """Raises `InputError`."""
        values = self.cleaned_data
        patterns = [pattern.strip() for pattern in values["tasks"].split(",") if pattern.strip()]
        prices = {kind: values[f"{kind}_price"] for kind in ("input", "cached", "output")}
        plain = ("model", "api", "base_url", "tool_name", "attempts", "concurrency", "open_network")
        return launches.start(
            self.benchmark,
            launches.choose_tasks(self.benchmark, patterns, values["task_type"]),
            definition=asdict(self._definition()),
            key_variable=values.get("key_variable", ""),
            user=self.user,
            timeout_seconds=values["minutes"] and values["minutes"] * 60,
            prices={kind: price for kind, price in prices.items() if price is not None},
            **{
                name: values[name]
                for name in (*plain, "max_cost_usd", "budget_usd", "task_type", "repeat_days")
            },
            task_patterns=patterns,
        )

    def _definition(self) -> Definition:
        name = self.cleaned_data["assistant"]
        command, install = (
            self.cleaned_data[field].replace("\r\n", "\n") for field in ("command", "install")
        )
        if (name == OWN) != bool(command):
            raise InputError(
                "To run a command of your own, choose that as the assistant and give the command."
            )
        definition = self.definitions.get(name) or Definition(OWN, command, "Own command")
        return replace(definition, install=[*definition.install, *filter(None, [install])])


class ResumeForm(forms.Form):
    budget_usd = forms.FloatField(label="Budget ($)", required=False)
