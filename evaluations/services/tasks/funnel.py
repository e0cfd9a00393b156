"""Where each of a mined repository's candidates stands, judged by its agent task."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Max

from evaluations.audit.findings import PROMPT_KINDS, FindingKind
from evaluations.models import Task, Validation
from evaluations.models.audits import StoredFinding
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.services.tasks import auditing
from evaluations.services.tasks.candidates import agent_tasks, makes_agent_task
from evaluations.verdicts import QuarantineCause

PATCHES = ("gold_patch", "test_patch", "edit_patch", "autocomplete_patch")
# No validation can change these findings, so a candidate that has one cannot turn out fit as it is.
PLAIN_FAULTS = (FindingKind.THIN_PROMPT, FindingKind.PROMPT_SHOWS_FIX)


class Stage(StrEnum):
    """In the funnel's order. A fit task is ready, and has no open finding about its prompt."""

    UNCHECKED = "Not checked yet"
    CHECKING = "Being checked"
    UNUSABLE = "Could not be made a task"
    SET_ASIDE = "Dropped or retired"
    FAILED = "Could not be validated"
    QUARANTINED = "Quarantined"
    FINDING = "Open finding"
    FIT = "Fit"


@dataclass(frozen=True)
class Place:
    candidate: Candidate
    stage: Stage
    cause: str = ""
    task: Task | None = None
    validation: Validation | None = None  # The latest of the task's version, however it went.

    @property
    def label(self) -> str:
        return f"{self.stage}: {self.cause.lower()}" if self.cause else str(self.stage)


@dataclass(frozen=True)
class Funnel:
    places: list[Place]  # The newest change first.

    def at(self, stage: Stage) -> list[Place]:
        return [place for place in self.places if place.stage == stage]

    @property
    def fit(self) -> int:
        return len(self.at(Stage.FIT))

    @property
    def checking(self) -> int:
        return len(self.at(Stage.CHECKING))

    @property
    def fell_out(self) -> int:
        return len(self.places) - self.fit - self.checking - len(self.at(Stage.UNCHECKED))

    @property
    def rows(self) -> list[tuple[str, int]]:
        """Each label with its count. Every candidate is in one row."""
        return [
            row for stage in Stage for row in Counter(place.label for place in self.at(stage)).most_common()
        ]


def funnel_of(repository: MinedRepository) -> Funnel:
    tasks = agent_tasks(repository)
    by_key = {task.key: task for task in tasks.select_related("validation", "audit")}
    validations = Validation.objects.filter(version__in=tasks.values("version"))
    newest = validations.values("version").annotate(last=Max("pk")).values("last")
    latest = {each.version_id: each for each in validations.filter(pk__in=newest).defer("stored_findings")}
    unaudited = set(auditing.unaudited(tasks).values_list("pk", flat=True))
    kinds: dict[int, set[str]] = {}
    for task_id, kind in StoredFinding.objects.open().filter(task__in=tasks).values_list("task", "kind"):
        kinds.setdefault(task_id, set()).add(kind)

    places = []
    for candidate in repository.candidates.defer(*PATCHES):
        task = by_key.get(candidate.key)
        validation = latest.get(task.version_id or 0) if task else None
        found = None if task is None or task.pk in unaudited else kinds.get(task.pk, set())
        places.append(Place(candidate, *_stage(candidate, task, validation, found), task, validation))
    return Funnel(places)


def _stage(
    candidate: Candidate, task: Task | None, latest: Validation | None, found: set[str] | None
) -> tuple[Stage, str]:
    """`found` holds the kinds of the task's open findings, and is None until it has been audited."""
    if candidate.state == Candidate.State.UNUSABLE:
        return Stage.UNUSABLE, ""
    if task is None:
        wanted = candidate.state == Candidate.State.PROPOSED and makes_agent_task(candidate)
        return Stage.UNCHECKED if wanted else Stage.SET_ASIDE, ""
    unwanted = task.state == Task.State.PROPOSED and candidate.state != Candidate.State.PROPOSED
    if unwanted or task.state in (Task.State.RETIRED, Task.State.LISTED):
        return Stage.SET_ASIDE, ""
    if latest and latest.state == Validation.State.RUNNING:
        return Stage.CHECKING, ""
    if task.validation is None:
        if plain := [kind for kind in PLAIN_FAULTS if kind in (found or ())]:
            return Stage.FINDING, plain[0].label
        # A validation that was given up has no run to blame.
        return Stage.FAILED if latest and latest.gold_run_id else Stage.UNCHECKED, ""
    if task.validation.state == Validation.State.QUARANTINED:
        return Stage.QUARANTINED, (task.validation.findings.quarantine_cause or QuarantineCause.OTHER).label
    if found is None:
        return Stage.CHECKING, ""
    if task.audit.problem:
        return Stage.FINDING, "It could not be audited"
    first = next((kind for kind in (*PLAIN_FAULTS, *PROMPT_KINDS) if kind in found), None)
    return (Stage.FINDING, first.label) if first else (Stage.FIT, "")
