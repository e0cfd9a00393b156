"""Gives a task new content without losing what was graded on the old."""

from collections.abc import Collection

from django.db.models import Max, Q

from evaluations.digests import digest_of
from evaluations.models import Benchmark, Store, Task, Version
from evaluations.models.fields import storable
from evaluations.recipes.config import Config
from evaluations.services.grading import regrading, solutions, validating
from evaluations.services.storage import mirrors
from evaluations.services.tasks.config_file import ConfigFile
from evaluations.task_types.base import Content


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


def set_content(task: Task, content: Content, store: Store | None = None) -> None:
    """Add a version unless the current one is the same. The caller holds the task's lock."""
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
    task.validation, task.state = None, Task.State.PENDING if task.is_in_use else task.state
    task.save(update_fields=["version", "validation", "state"])
    if not is_first:
        validating.start_over(task)


def apply_again(benchmark: Benchmark) -> None:
    """Grade again the submissions that a change of the apply mode can affect."""
    for task in benchmark.tasks.exclude(version=None):
        affected = regrading.regradable(task).filter(Q(solution_tree="") | Q(applied_leniently=True))
        runs = [regrading.grade_again(submission) for submission in affected]
        if runs and not task.validation_id:
            validating.request_validation(task, turn=1)
