"""Gives a task new content without losing what was graded on the old."""

from collections.abc import Collection

from django.db.models import Max, Q

from evaluations.digests import digest_of
from evaluations.models import Benchmark, Store, Task, Validation, Version
from evaluations.models.fields import storable
from evaluations.models.mining import Candidate
from evaluations.models.reviews import HistoryEntry
from evaluations.recipes.config import Config
from evaluations.records import TaskRecord
from evaluations.services.grading import regrading, solutions, validating
from evaluations.services.storage import mirrors
from evaluations.services.tasks.config_file import ConfigFile
from evaluations.task_types.base import Content

MENDED_TAG = f"prompt {Candidate.Author.MAINTAINER.label}"


def trees_in(content: Content) -> list[str]:
    return [
        content.start_tree,
        content.gold_tree,
        content.tests_tree,
        content.base_tree,
        *content.trees.values(),
    ]


def reconfigured(
    benchmark: Benchmark, config: Config, skip: Collection[tuple[str, str]]
) -> dict[Task, Content]:
    """The content that each task would have under another config, but for the keys and types in `skip`."""
    contents, then = {}, ConfigFile.of(benchmark).parse()
    for task in benchmark.tasks.exclude(version=None).select_related("version__store"):
        if (task.key, task.task_type) not in skip:
            version = solutions.current_version(task)
            contents[task] = under(version, then, config)
    return contents


def under(version: Version, then: Config, now: Config) -> Content:
    """What a version that was stored under one benchmark.toml would be under another."""
    task_type, mirror = version.task.type, mirrors.open_mirror(version)
    fresh = task_type.reconfigure(mirror, version.content, now)
    return task_type.carry_over(mirror, version.content, fresh, then, now)


def set_content(
    task: Task, content: Content, store: Store | None = None, *, proven_by: Validation | None = None
) -> None:
    """Add a version unless the current one is the same. The caller holds the task's lock.

    `proven_by` is a validation that ran the very same code, tests and recipe, and is copied, not repeated.
    """
    fields = storable(vars(content) | {"recipe": content.recipe.to_json()})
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
        affected = regrading.regradable(task).filter(Q(solution_tree="") | Q(applied_leniently=True))
        runs = [regrading.grade_again(submission) for submission in affected]
        if runs and not task.validation_id:
            validating.request_validation(task, turn=1)
