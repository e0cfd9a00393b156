"""What each kind of run is asked to do, as it is stored in `Run.payload`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self


@dataclass(frozen=True)
class Payload:
    def to_json(self) -> dict[str, Any]:
        """Values at their default are left out."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value != field.default}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Keys that this release does not know are passed over."""
        return cls(**{field.name: stored[field.name] for field in fields(cls) if field.name in stored})


@dataclass(frozen=True)
class GradePayload(Payload):
    apply: bool = False  # Apply the patch afresh, rather than trust the tree that it gave when handed in.
    fresh: bool = False  # Go past the result cache.
    keep: bool = False  # Leave the sandbox in place afterwards, for a person to look at.


@dataclass(frozen=True)
class ReferencePayload(Payload):
    tree: str
    controls: bool = False  # Try the task type's control tests in this run.


@dataclass(frozen=True)
class TrialPayload(Payload):
    config: str  # The text of the benchmark.toml to try.
    seen: str = ""  # The digest of the stored text that it was made from.


@dataclass(frozen=True)
class ProbePayload(Payload):
    # The budget: it stops at whichever comes first.
    mutants: int = 20
    seconds: int = 15 * 60


@dataclass(frozen=True)
class MinePayload(Payload):
    repository: int | None = None  # The mined repository whose history is to be read.
    accept: bool = False  # Make tasks of all its proposed candidates.
    candidates: Sequence[int] = ()  # Candidates found before, to make tasks of.
    towards_goal: bool = False  # Take one step towards the repository's goal, in place of all that.


@dataclass(frozen=True)
class ImportPayload(Payload):
    # What to read: uploaded files, packed into one asset, or a dataset on the hub.
    asset: str = ""
    names: Sequence[str] = ()
    dataset: str = ""

    # The import form's options.
    config: str | None = None  # The text of benchmark.toml, if the form changed it.
    seen: str = ""  # The digest of the stored text that the form showed.
    task_type: str = ""
    tool_name: str = ""
    subset: str = ""
    languages: str = ""
    validate: bool = True

    # Only the run that carries a preview out has these.
    previewed_by: int | None = None
    total: int = 0
