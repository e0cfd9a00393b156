"""Prompts for edit tasks: written by a model if one is configured, else put together from the commit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import requests

from evaluations.configuration import configured
from evaluations.mining.derived import Derived
from evaluations.wording import some

TIMEOUT_SECONDS = 120
MAX_SHOWN_CHARACTERS = 24_000
INSTRUCTIONS = (
    "You write tasks for a benchmark of coding assistants. You get an issue and the change that was made "
    "to one file to fix it. Write the request that a developer would type to have that change made: two "
    "to five sentences that say what must behave differently. Give the exact name of every function, "
    "parameter and message that other code or tests rely on. Do not give the code itself, and do not "
    "mention the diff. Answer with the request alone."
)


class NoAnswer(Exception):
    """The model gave no usable prompt."""


@dataclass(frozen=True)
class Refusal:
    """An earlier answer, and what the audit had against it."""

    answer: str
    objection: str


@dataclass(frozen=True)
class PromptModel:
    """A model behind an OpenAI-compatible endpoint."""

    url: str
    name: str
    key: str = field(repr=False)

    @classmethod
    def configured(cls) -> "PromptModel | None":
        settings = configured()
        if not settings.prompt_model:
            return None
        return cls(settings.prompt_model_url, settings.prompt_model, settings.prompt_model_key)

    def write(self, issue: str, derived: Derived, refused: Sequence[Refusal] = ()) -> str:
        change = derived.edit_patch.decode(errors="replace")[:MAX_SHOWN_CHARACTERS]
        shown = f"<issue>\n{issue[:MAX_SHOWN_CHARACTERS]}\n</issue>\n\n<change>\n{change}</change>"
        return self.ask(INSTRUCTIONS, shown, refused)

    def ask(
        self, instructions: str, shown: str, refused: Sequence[Refusal] = (), *, keep_code: bool = False
    ) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": shown}]
        for each in refused:
            again = f"That will not do. {each.objection} Write it again, and describe only the behaviour."
            messages += [{"role": "assistant", "content": each.answer}, {"role": "user", "content": again}]
        try:
            response = requests.post(
                f"{self.url}/chat/completions",
                json={"model": self.name, "messages": messages},
                headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
                timeout=TIMEOUT_SECONDS,
            )
        except requests.RequestException as error:
            raise NoAnswer(f"it did not answer ({type(error).__name__})") from error
        if not response.ok:
            raise NoAnswer(f"it answered {response.status_code}")
        try:
            choice = response.json()["choices"][0]
            # The model's reasoning would give the answer away, and so may a block of code.
            unwanted = r"(?s)<think>.*?</think>" + ("" if keep_code else r"|```.*?(```|\Z)")
            text = re.sub(unwanted, "", choice["message"]["content"]).strip()
        except (ValueError, LookupError, TypeError) as error:
            raise NoAnswer("its answer was not a chat completion") from error
        if not text or choice.get("finish_reason") == "length":
            raise NoAnswer("its answer was empty or cut short")
        return text


def from_commit(message: str, derived: Derived) -> str:
    names = some([f"`{name}`" for name in derived.changed_names], 10)
    return f"{message}\n\nThe change is to {names}." if names else message
