"""Turns records into tasks. All trees are made first, so a failed import stores nothing."""

import datetime
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.models import Benchmark, Membership, PendingChange, Role, Store, Task
from evaluations.models.fields import storable
from evaluations.patches.parsing import parse_patch
from evaluations.records import ScoreRecord, TaskRecord
from evaluations.services.boards import score_imports
from evaluations.services.grading import solutions
from evaluations.services.people.tools import check_tool_name
from evaluations.services.storage import caches, mirrors
from evaluations.services.tasks import config_file, pending_changes, versions
from evaluations.services.tasks.config_file import ConfigFile
from evaluations.task_types import TASK_TYPES
from evaluations.task_types.base import Content, Importing
from evaluations.trees.mirror import Mirror
from evaluations.trees.sources import Repository

DESCRIBING_FIELDS = (
    "repo", "task_num", "date", "language", "difficulty", "category", "tags", "subset", "chain", "position",
)  # fmt: skip
MOST_KEYS_NAMED = 500

TaskName = tuple[str, str]  # Its key and its type.


@dataclass(frozen=True)
class _Built:
    key: str
    task_type: str
    store_name: str
    content: Content
    fields: dict[str, Any]
    # The task that is stored already, if it differs in no more than its recipe, and what that comes to.
    stored_id: int | None = None
    change: PendingChange | None = None


@caches.filling()
def import_records(
    slug: str,
    records: Iterable[TaskRecord | ScoreRecord],
    *,
    config_text: str | None = None,
    config_folder: Path | None = None,
    seen: str | None = None,
    user: User | None = None,
    bundled: bool = False,
    proposed: bool = False,
    in_background: bool = False,
    progress: Callable[[str], object] = lambda origin: None,
) -> list[Task]:
    """Store tasks and reported scores, creating the benchmark if need be. Doing it again changes nothing.

    `config_text` replaces the benchmark's stored benchmark.toml, for the tasks that it has already too.
    `seen` is the digest of the text that the caller showed or read, and by default of the one stored now.
    If another is saved before this ends, the tasks are stored under it, unless `config_text` is a change
    too: that raises `Overtaken`. With `proposed`, new tasks count nowhere until they are imported without it.
    Stored tasks then get their new recipes one by one: from a worker, if they are many and `in_background`.
    """
    _check_field(Benchmark, "slug", slug, "The benchmark's slug")
    began_with = _benchmark_to_change(slug)
    read = ConfigFile.of(began_with)
    edit = config_file.Edit(seen or config_file.text_digest(read.text), config_text, config_folder)

    builder = _Builder(slug, edit.applied_to(read))
    scores = []
    for record in records:
        progress(record.origin)
        try:
            if isinstance(record, ScoreRecord):
                _check_names(record.task, record.task_type)
                check_tool_name(record.tool)
                scores.append(record)
            else:
                builder.add(record)
        except InputError as error:
            raise type(error)(f"{record.origin}: {error}") from error

    # Recipes are worked out with no lock held, so this starts over if someone else saved or imported.
    while True:
        known = _benchmark_to_change(slug)
        if began_with and known != began_with:
            raise InputError(f"{began_with} was deleted in the meantime, so nothing was stored.")
        stored = ConfigFile.of(known)
        wanted = edit.applied_to(stored)
        builder.move_to(wanted)
        changed = wanted != stored
        # Adding a task to thousands must not read or lock them all.
        keys = None if changed or scores else {key for key, _ in builder.built}
        current = versions.coming_digests(_concerned(known, keys)) if known else {}
        others = builder.others(known, current) if known and changed else []
        built = builder.carried_over(known, current, proposed)

        with transaction.atomic():
            if known and not Benchmark.objects.filter(pk=known.pk, slug=known.slug).exists():
                continue
            benchmark, created = Benchmark.objects.get_or_create(
                slug=known.slug if known else slug, defaults={"name": slug, "bundled": bundled}
            )
            if created and user:
                Membership.objects.create(benchmark=benchmark, user=user, role=Role.MAINTAINER)
            concerned = _concerned(benchmark, keys)
            list(concerned.select_for_update(no_key=True).order_by("pk").values_list("pk"))
            if (
                not config_file.save(benchmark, stored, wanted)
                or versions.coming_digests(concerned) != current
            ):
                transaction.set_rollback(True)
                continue
            # The sample may run outside a container only while it holds nothing but our own code.
            if not bundled and (builder.built or wanted.text != stored.text):
                Benchmark.objects.filter(pk=benchmark.pk).update(bundled=False)
                benchmark.bundled = False
            task_ids = _store_tasks(benchmark, built, builder.mirror_names, proposed)
            pending_changes.note([*others, *(each.change for each in built if each.change)])
            if known and known.lenient != benchmark.lenient:
                pending_changes.note_apply_mode(benchmark)
            if scores:
                task_ids += [task.pk for task in score_imports.store_scores(benchmark, scores, user)]
            if left_to_worker := in_background and pending_changes.are_many(benchmark):
                pending_changes.request_run(benchmark, user)
            Benchmark.touch(benchmark.pk)
        if not left_to_worker:
            pending_changes.carry_out(concerned)
        tasks = benchmark.tasks.select_related("version__store").in_bulk(task_ids)
        return [tasks[pk] for pk in task_ids if pk in tasks]


def configure(
    benchmark: Benchmark, config_text: str, seen: str | None = None, *, in_background: bool = False
) -> None:
    """Replace benchmark.toml. Tasks whose recipe changes get a new version. Raises `Overtaken`."""
    import_records(benchmark.slug, [], config_text=config_text, seen=seen, in_background=in_background)
    benchmark.refresh_from_db()


def _benchmark_to_change(slug: str) -> Benchmark | None:
    if benchmark := Benchmark.at_slug(slug):
        benchmark.refuse_if_archived()
    return benchmark


def _concerned(benchmark: Benchmark, keys: set[str] | None) -> QuerySet[Task]:
    """At least the tasks with these keys, and their chains, which are locked whole. None means all."""
    if keys is None or len(keys) > MOST_KEYS_NAMED:
        return benchmark.tasks.all()
    named = benchmark.tasks.filter(key__in=keys)
    if chains := set(named.exclude(chain="").values_list("chain", flat=True)):
        return benchmark.tasks.filter(Q(key__in=keys) | Q(chain__in=chains))
    return named


class _Builder:
    def __init__(self, slug: str, file: ConfigFile) -> None:
        self.slug, self.file, self.config = slug, file, file.parse()
        self._others: dict[TaskName, tuple[str | None, PendingChange | None]] = {}
        self.built: dict[tuple[str, str], _Built] = {}
        self.mirror_names: dict[str, str] = {}  # By the store's name.
        self._origins: dict[tuple[str, str], str] = {}
        self._repositories: dict[str, Repository] = {}
        self._base_trees: dict[tuple[str, str], str] = {}
        self._facts: dict[tuple[str, str], tuple[datetime.date, str]] = {}

    def _mirror(self, store_name: str) -> Mirror:
        if store_name not in self.mirror_names:
            self.mirror_names[store_name] = mirrors.mirror_name(self.slug, store_name)
        return mirrors.local_mirror(self.mirror_names[store_name])

    def add(self, record: TaskRecord) -> None:
        _check_names(record.key, record.task_type)
        task_type = TASK_TYPES[record.task_type]
        store_name = record.repo or record.task_type
        mirror = self._mirror(store_name)
        importing = Importing(
            mirror, self.config, lambda each: self._base_tree(each, mirror), self._commit_facts
        )
        content = task_type.build(record, importing)
        fields = {name: getattr(record, name) for name in DESCRIBING_FIELDS}
        for name, value in fields.items():
            if value and name != "tags":
                _check_field(Task, name, value, f"Its {name}")
        if record.commit and not record.date and record.repo in self._repositories:
            fields["date"] = self._repositories[record.repo].commit_date(record.commit)
        fields |= {"title": task_type.title(record, content)[:200]} | _gold_size(mirror, content)
        task = (record.key, record.task_type)
        if task in self.built and self.built[task].content != content:
            raise InputError(
                f"The task {record.key} differs from the one of that key at {self._origins[task]}."
            )
        self.built[task], self._origins[task] = _Built(*task, store_name, content, fields), record.origin

    def move_to(self, file: ConfigFile) -> None:
        """Give what has been built the recipes of another benchmark.toml."""
        if file == self.file:
            return
        self.file, self.config, self._others = file, file.parse(), {}
        for task, each in self.built.items():
            mirror = self._mirror(each.store_name)
            content = TASK_TYPES[each.task_type].reconfigure(mirror, each.content, self.config)
            self.built[task] = replace(each, content=content)

    def carried_over(
        self, benchmark: Benchmark | None, digests: dict[TaskName, str | None], proposed: bool
    ) -> list[_Built]:
        """What has been built, where the tasks that are stored already keep the recipes that they have."""
        built = dict(self.built)
        then = ConfigFile.of(benchmark).parse()
        for name, each in self.built.items():
            if not (benchmark and digests.get(name)):
                continue
            tasks = benchmark.tasks.select_related("version__store", "pending_change")
            if not (task := tasks.filter(key=each.key, task_type=each.task_type).first()):
                continue
            version = solutions.current_version(task)
            if version.store.name != each.store_name:
                continue
            stored, content = versions.coming_content(version), each.content
            if stored != content:
                content = task.type.carry_over(
                    mirrors.open_mirror(version), stored, content, then, self.config
                )
                built[name] = replace(each, content=content)
            if _is_described_by(task, each, proposed) and _same_but_for_recipe(stored, content):
                change = versions.change_to(version, content)
                built[name] = replace(built[name], stored_id=task.pk, change=change)
        return list(built.values())

    def others(self, benchmark: Benchmark, digests: dict[TaskName, str | None]) -> list[PendingChange]:
        """The changes to the tasks outside this import. Each is worked out once, unless its task changes."""
        self._others = {name: kept for name, kept in self._others.items() if kept[0] == digests.get(name)}
        contents = versions.reconfigured(benchmark, self.config, skip={*self._others, *self.built})
        for task, content in contents.items():
            name = task.key, task.task_type
            self._others[name] = (
                digests.get(name),
                versions.change_to(solutions.current_version(task), content),
            )
        return [change for _, change in self._others.values() if change]

    def _base_tree(self, record: TaskRecord, mirror: Mirror) -> str:
        if record.repo not in self._repositories:
            self._repositories[record.repo] = open_repository(self.config.url(record.repo))
        name = (record.repo, record.commit)
        if name not in self._base_trees:
            self._base_trees[name] = self._repositories[record.repo].copy_tree(record.commit, mirror)
        return self._base_trees[name]

    def _commit_facts(self, record: TaskRecord) -> tuple[datetime.date, str]:
        repository, name = self._repositories[record.repo], (record.repo, record.commit)
        if name not in self._facts:
            self._facts[name] = repository.commit_date(record.commit), repository.last_tag(record.commit)
        return self._facts[name]


def open_repository(url: str) -> Repository:
    """The token goes to its own host alone, whatever address a maintainer types."""
    host = configured().git_host
    ours = re.match(rf"https?://{re.escape(host)}(:\d+)?/", url, re.IGNORECASE)
    token = configured().git_token if ours else ""
    return Repository(url, caches.repositories_folder(), token)


def _is_described_by(task: Task, built: _Built, proposed: bool) -> bool:
    is_being_accepted = task.state == Task.State.PROPOSED and not proposed
    return not is_being_accepted and storable(built.fields) == {
        name: getattr(task, name) for name in built.fields
    }


def _same_but_for_recipe(one: Content, other: Content) -> bool:
    return versions.fields_of(one) == versions.fields_of(replace(other, recipe=one.recipe))


def _check_names(key: str, task_type: str) -> None:
    _check_field(Task, "key", key, "Its key")
    if task_type not in TASK_TYPES:
        raise InputError(f"There is no task type {task_type!r}, only {', '.join(TASK_TYPES)}.")


def _check_field(model: type[Benchmark | Task], name: str, value: object, what: str) -> None:
    if isinstance(value, str) and not value.isprintable():
        raise InputError(f"{what}, {value[:60]!r}, holds a character that cannot be printed.")
    try:
        model._meta.get_field(name).clean(value, None)  # type: ignore[union-attr]
    except ValidationError as error:
        raise InputError(f"{what}, {str(value)[:60]!r}, will not do. {' '.join(error.messages)}") from error


def _gold_size(mirror: Mirror, content: Content) -> dict[str, int | None]:
    if not content.gold_tree or not (diff := mirror.diff(content.start_tree, content.gold_tree)):
        return {"gold_lines": None, "gold_files": None}
    try:
        files = parse_patch(diff).files
    except InputError:  # A reference solution may be larger than any patch that we would take.
        return {"gold_lines": None, "gold_files": None}
    return {"gold_lines": sum(file.added + file.removed for file in files), "gold_files": len(files)}


def _store_tasks(
    benchmark: Benchmark, built: list[_Built], mirror_names: dict[str, str], proposed: bool
) -> list[int]:
    by_name = {}
    fresh = [each for each in built if not each.stored_id]
    for name in dict.fromkeys(each.store_name for each in fresh):
        by_name[name], _ = Store.objects.get_or_create(
            benchmark=benchmark,
            name=name,
            defaults={"mirror_name": mirror_names[name]},
        )
        contents = [each.content for each in fresh if each.store_name == name]
        mirrors.save_trees(
            by_name[name], [tree for content in contents for tree in versions.trees_in(content)]
        )
    task_ids = []
    mended = {(task.key, task.task_type): task for task in versions.mended_tasks(benchmark)}
    for each in built:
        if each.stored_id:
            task_ids.append(each.stored_id)
            continue
        if known := mended.get((each.key, each.task_type)):
            each = _with_mended_prompt(each, known)
        task, _ = Task.objects.update_or_create(
            benchmark=benchmark,
            key=each.key,
            task_type=each.task_type,
            defaults=each.fields,
            create_defaults=each.fields | ({"state": Task.State.PROPOSED} if proposed else {}),
        )
        if task.state == Task.State.PROPOSED and not proposed:
            task.state = task.state_in_use
            task.save(update_fields=["state"])
        versions.set_content(task, each.content, by_name[each.store_name])
        PendingChange.objects.filter(task=task).update(fields={}, digest="")
        task_ids.append(task.pk)
    return task_ids


def _with_mended_prompt(built: _Built, task: Task) -> _Built:
    """A prompt that a maintainer has replaced does not come back. One that is new to the task wins."""
    content, tags = built.content, built.fields["tags"]
    replaced = task.versions.filter(prompt=content.prompt, start_tree=content.start_tree).exists()
    if not (replaced and task.version) or versions.MENDED_TAG in tags:
        return built
    return replace(
        built,
        content=task.type.with_prompt(content, task.type.written_prompt(task.version.content)),
        fields=built.fields | {"title": task.title, "tags": versions.tagged_as_mended(tags)},
    )
