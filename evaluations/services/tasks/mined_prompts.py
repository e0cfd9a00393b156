"""Writes a new candidate's prompts, and keeps the tracker's issues that they may come from."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from django.db import transaction

from evaluations.audit import material
from evaluations.audit.checking import Auditor
from evaluations.audit.interface import with_interface
from evaluations.audit.prompts import shown_fix, thin_prompt
from evaluations.mining import edit_prompts, symptom_reports, tracker_exports
from evaluations.mining.derived import Derived
from evaluations.mining.edit_prompts import NoAnswer, PromptModel, Refusal
from evaluations.mining.forges import MAX_ISSUES
from evaluations.models.mining import Candidate, MinedRepository, TrackerIssue
from evaluations.task_types.repository import AGENT_NAME, EDIT_NAME

if TYPE_CHECKING:
    from evaluations.mining.history import Change, History

TRIES = 3
MAX_KEYS = 200


@transaction.atomic
def store_issues(repository: MinedRepository, issues: Mapping[str, str]) -> None:
    """Add an export's issues to those that are known. Earlier candidates keep their prompts."""
    TrackerIssue.objects.bulk_create(
        [TrackerIssue(repository=repository, key=key, text=text) for key, text in issues.items()],
        batch_size=200,
        update_conflicts=True,
        unique_fields=["repository", "key"],
        update_fields=["text"],
    )


def tracker_text(repository: MinedRepository, change: Change) -> str:
    """The stored issues that the change names by their keys."""
    keys = tracker_exports.keys_in(change.message, change.commit.message)[:MAX_KEYS]
    texts = dict(repository.tracker_issues.filter(key__in=keys).values_list("key", "text"))
    return "\n\n---\n\n".join([texts[key] for key in keys if key in texts][:MAX_ISSUES])


def write_prompts(
    candidate: Candidate,
    change: Change,
    derived: Derived,
    history: History,
    *,
    issue: str,
    model: PromptModel | None,
    warn: Callable[[str], object],
) -> None:
    """Set both prompts and their authors. Each ends with the interface that the tests rely on."""
    read = material.from_commits(
        history.git_dir, candidate.base_commit, candidate.commit, change.gold_patch, change.test_patch
    )
    said = issue or change.message
    missing: dict[str, list[str]] = {}

    def written(task: material.Material, name: str, write: Callable[[Sequence[Refusal]], str]) -> str:
        try:
            return _audited(task, write)
        except NoAnswer as error:
            missing.setdefault(str(error), []).append(name)
            return ""

    if derived.edit_patch:
        part = read.leaving(derived.edit_file)
        text = written(part, EDIT_NAME, partial(model.write, said, derived)) if model else ""
        candidate.edit_prompt_author = Candidate.Author.MODEL if text else Candidate.Author.COMMIT
        text = text or edit_prompts.from_commit(change.message, derived)
        candidate.edit_prompt = with_interface(text, Auditor(part).interface(text))

    text = ""
    if model and (not issue or _objection(read, issue)):  # What a user really wrote is better, if it is fair.
        write = partial(symptom_reports.write_report, model, said, change.gold_patch, change.test_patch)
        text = written(read, AGENT_NAME, write)
    source = Candidate.Author.ISSUE if issue else Candidate.Author.COMMIT
    candidate.prompt_author = Candidate.Author.MODEL if text else source
    candidate.prompt = with_interface(text or said, Auditor(read).interface(text or said))
    for reason, names in missing.items():
        warn(f"The model wrote no {' or '.join(names)} prompt for {candidate.key}: {reason}.")


def _audited(task: material.Material, write: Callable[[Sequence[Refusal]], str]) -> str:
    refused: list[Refusal] = []
    for _ in range(TRIES):
        text = write(refused)
        if not (objection := _objection(task, text)):
            return text
        refused.append(Refusal(text, objection))
    raise NoAnswer(f"each of its {TRIES} answers showed the fix or said too little")


def _objection(task: material.Material, prompt: str) -> str:
    return " ".join(finding.detail for finding in [*shown_fix(task, prompt), *thin_prompt(prompt)])
