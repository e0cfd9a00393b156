"""Gives a task new content without losing what was graded on the old."""

from collections.abc import Collection
from typing import Any

from django.db.models import Max, Q, QuerySet, Value
from django.db.models.functions import Coalesce, NullIf

from evaluations.digests import digest_of
from evaluations.models import Benchmark, PendingChange, Store, Task, Validation, Version
from evaluations.models.fields import storable
from evaluations.models.mining import Candidate
from evaluations.models.reviews import HistoryEntry
from evaluations.recipes.config import Config
from evaluations.records import TaskRecord
from evaluations.services.grading import regrading, solutions, validating
from evaluations.services.storage import mirrors
from evaluations.services.tasks.config_file import ConfigFile
from evaluations.task_types.base import Content
from evaluations.trees.mirror import Mirror

MENDED_TAG = f"prompt {Candidate.Author.MAINTAINER.label}"
DEPENDS_ON_APPLY_MODE = Q(solution_tree="") | Q(applied_leniently=True)


def trees_in(content: Content) -> list[str]:
    return [
        content.start_tree,
        content.gold_tree,
        content.tests_tree,
        content.base_tree,
        *content.trees.values(),
    ]


def fields_of(content: Content) -> dict[str, Any]:
    """As a version stores them."""
    return storable(vars(content) | {"recipe": content.recipe.to_json()})


def coming_content(version: Version) -> Content:
    """The content of a task's current version, once the task has got the change that it may be due."""
    pending = getattr(version.task, "pending_change", None)
    return _changed(version.content, pending) if pending else version.content


def coming_digests(tasks: QuerySet[Task]) -> dict[tuple[str, str], str | None]:
    """Of that content, by each task's key and type. Carrying out a pending change leaves them the same."""
    digest = Coalesce(NullIf("pending_change__digest", Value("")), "version__digest")
    return {(key, task_type): each for key, task_type, each in tasks.values_list("key", "task_type", digest)}


def change_to(version: Version, content: Content) -> PendingChange | None:
    """What to note so that the task of this current version comes to have `content`. Nothing is stored."""
    pending = getattr(version.task, "pending_change", None)
    # The pending change may be carried out before this one replaces it, so its fields are all set again.
    noted, wanted = pending.fields if pending else {}, fields_of(content)
    fields = {
        name: value for name, value in wanted.items() if name in noted or value != getattr(version, name)
    }
    digest = digest_of(wanted)
    if not fields or digest == ((pending and pending.digest) or version.digest):
        return None
    return PendingChange(task_id=version.task_id, fields=fields, digest=digest)


def take_pending_change(task: Task) -> None:
    """Carry out the change that the task is due, if any. The caller holds the task's lock."""
    if pending := PendingChange.objects.filter(task=task).first():
        before = solutions.current_version(task)
        if pending.fields:
            set_content(task, _changed(before.content, pending))
        if pending.apply_again and (task.version == before or not task.is_in_use):
            _apply_again(task)
        pending.delete()
        Benchmark.touch(task.benchmark_id)


def _changed(content: Content, pending: PendingChange) -> Content:
    return Version(**fields_of(content) | pending.fields).content


def reconfigured(
    benchmark: Benchmark, config: Config, skip: Collection[tuple[str, str]]
) -> dict[Task, Content]:
    """The content that each task would have under another config, but for the keys and types in `skip`."""
    contents, then = {}, ConfigFile.of(benchmark).parse()
    opened: dict[int, Mirror] = {}
    for task in benchmark.tasks.exclude(version=None).select_related("version__store", "pending_change"):
        if (task.key, task.task_type) not in skip:
            version = solutions.current_version(task)
            if version.store_id not in opened:
                opened[version.store_id] = mirrors.open_mirror(version)
            contents[task] = under(version, then, config, opened[version.store_id])
    return contents


def under(version: Version, then: Config, now: Config, mirror: Mirror | None = None) -> Content:
    """What a task's current version, which goes by one benchmark.toml, would be under another."""
    task_type, content = version.task.type, coming_content(version)
    mirror = mirror or mirrors.open_mirror(version)
    return task_type.carry_over(mirror, content, task_type.reconfigure(mirror, content, now), then, now)


def set_content(
    task: Task, content: Content, store: Store | None = None, *, proven_by: Validation | None = None
) -> None:
    """Add a version unless the current one is the same. The caller holds the task's lock.

    `proven_by` is a validation that ran the very same code, tests and recipe, and is copied, not repeated.
    """
    fields = fields_of(content)
    digest = digest_of(fields)
    if task.version and task.version.digest == digest:
        return
    is_first = task.version is None
    task.version = Version.objects.create(
        task=task,
        number=(task.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        store=store or solutions.current_version(task).store,
        digest=digest,
        question_digest=digest_of(content.start_tree, fields["prompt"]),
        **fields,
    )
    task.validation = _copied(proven_by, task.version) if proven_by else None
    if task.is_in_use:
        task.state = task.state_in_use
    task.save(update_fields=["version", "validation", "state"])
    if not is_first:
        validating.start_over(task)


def set_prompt(task: Task, prompt: str) -> None:
    """Give the task a maintainer's prompt. No test runs again for that. The caller holds the task's lock."""
    take_pending_change(task)
    version = solutions.current_version(task)
    content = task.type.with_prompt(version.content, prompt)
    under_way = version.validations.filter(state=Validation.State.RUNNING).exists()
    set_content(task, content, proven_by=None if under_way else task.validation)
    task.title = task.type.title(TaskRecord("a maintainer", task.key, task.task_type, prompt), content)[:200]
    task.tags = tagged_as_mended(task.tags)
    task.save(update_fields=["title", "tags"])


def tagged_as_mended(tags: Collection[str]) -> list[str]:
    authors = {f"prompt {label}" for label in Candidate.Author.labels}
    return [*(tag for tag in tags if tag not in authors), MENDED_TAG]


def mended_tasks(benchmark: Benchmark) -> list[Task]:
    """Those whose present prompt was written on the curation page."""
    entries = HistoryEntry.objects.filter(action=HistoryEntry.Action.MEND)
    return [task for task in benchmark.tasks.filter(pk__in=entries.values("task")) if MENDED_TAG in task.tags]


def _copied(validation: Validation, version: Version) -> Validation:
    kept = ("state", "reason", "stored_findings", "gold_run_id", "baseline_run_id", "finished_at")
    return version.validations.create(**{name: getattr(validation, name) for name in kept})


def apply_again(benchmark: Benchmark) -> None:
    """Grade again the submissions that a change of the apply mode can affect."""
    for task in benchmark.tasks.exclude(version=None):
        _apply_again(task)


def _apply_again(task: Task) -> None:
    affected = regrading.regradable(task).filter(DEPENDS_ON_APPLY_MODE)
    runs = [regrading.grade_again(submission) for submission in affected]
    if runs and not task.validation_id:
        validating.request_validation(task, turn=1)
