"""What an audit finds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from typing import Any, Self

from evaluations.digests import digest_of


class FindingKind(StrEnum):
    UNSTATED_NAME = "unstated_name"
    UNSTATED_TEXT = "unstated_text"
    PROMPT_SHOWS_FIX = "prompt_shows_fix"
    THIN_PROMPT = "thin_prompt"
    WEAK_TESTS = "weak_tests"

    @property
    def label(self) -> str:
        return self.replace("_", " ").capitalize()


# The kinds that reading finds. The other takes a probe, which runs the tests.
PROMPT_KINDS = tuple(kind for kind in FindingKind if kind != FindingKind.WEAK_TESTS)


@dataclass(frozen=True)
class Evidence:
    """`prompt`, `tests` and `gold` hold exact strings to highlight there, each within one line."""

    prompt: Sequence[str] = ()
    tests: Sequence[str] = ()
    gold: Sequence[str] = ()
    test_path: str = ""
    gold_path: str = ""
    diff: str = ""  # A mutant, as a diff against gold.

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{each.name: stored[each.name] for each in fields(cls) if each.name in stored})


@dataclass(frozen=True)
class Finding:
    """It may quote hidden tests and gold, so it is for maintainers only."""

    kind: FindingKind
    subject: str  # What it is about, such as the name. It is the same in every audit that finds it.
    detail: str  # Sentences for a person.
    evidence: Evidence = field(default_factory=Evidence)

    @property
    def identity(self) -> str:
        """Tells it from the task's other findings."""
        return digest_of(self.kind, self.subject)[:32]

    def to_json(self) -> dict[str, Any]:
        named = {"kind": str(self.kind), "detail": self.detail, "id": self.identity}
        return named | {"evidence": self.evidence.to_json()}
