"""Deleting a benchmark, or a mined repository, with the bytes that it brought."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Asset, Benchmark, LogChunk, Pack, Run, Submission, Task, Tool, Version
from evaluations.models.assistants import Launch
from evaluations.models.benchmarks import FormerSlug
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.payloads import ImportPayload, MinePayload
from evaluations.run_kinds import RunKind
from evaluations.services.cleaning import pruning
from evaluations.services.grading import run_lifecycle
from evaluations.services.people import changes, tools
from evaluations.services.storage import unused_assets
from evaluations.services.tasks import proposed_tasks
from evaluations.wording import count

RUNS_AT_ONCE = 50


def contents_of(benchmark: Benchmark) -> str:
    """What would go with it, for a question or a message."""
    submissions = Submission.objects.filter(task__benchmark=benchmark).count()
    tasks, releases = benchmark.tasks.count(), benchmark.releases.count()
    return f"{count(tasks, 'task')}, {count(submissions, 'submission')} and {count(releases, 'release')}"


def delete_benchmark(benchmark: Benchmark, user: User | None) -> int:
    """Its runs are stopped. Returns the bytes freed in the database and in this host's git caches."""
    began, contents = timezone.now(), contents_of(benchmark)
    # Nothing new starts in it from here on.
    Benchmark.objects.filter(pk=benchmark.pk).update(archived=True)
    benchmark.launches.update(state=Launch.State.CANCELLED)
    _cancel(benchmark.runs.filter(status__in=Run.OPEN).order_by("-status"))
    repositories = pruning.repository_caches([benchmark])
    tool_ids = {
        *Submission.objects.filter(task__benchmark=benchmark).values_list("tool", flat=True),
        *Tool.objects.filter(reported_scores__task__benchmark=benchmark).values_list("pk", flat=True),
    }
    in_use = set(Asset.objects.values_list("pk", flat=True)) - unused_assets.find_unused(timezone.now())
    # Logs are most of the rows. A few at a time, so that other benchmarks' workers can renew their leases.
    run_ids = list(benchmark.runs.values_list("pk", flat=True))
    for at in range(0, len(run_ids), RUNS_AT_ONCE):
        LogChunk.objects.filter(step__run__in=run_ids[at : at + RUNS_AT_ONCE]).delete()
    with transaction.atomic():
        list(benchmark.tasks.select_for_update().order_by("pk").values_list("pk"))
        own = _own_assets(benchmark)
        FormerSlug.objects.filter(slug=benchmark.slug).delete()
        if Benchmark.objects.filter(pk=benchmark.pk).delete()[0]:
            changes.record(None, user, f"deleted the benchmark {benchmark.slug}, with its {contents}.")
        tools.forget_if_bare(tool_ids)
    freed = unused_assets.remove_unused(began, own)
    # Whatever else was in use before and is not now was this benchmark's too.
    freed += unused_assets.remove_unused(pruning.quiet_since(began), in_use)
    freed += pruning.prune_git_caches(repositories)
    pruning.compact_database(always=True)
    return freed


def _own_assets(benchmark: Benchmark) -> set[int]:
    """Those that are never saved ahead of their reference, so no run elsewhere can be about to need them."""
    uploads = benchmark.runs.filter(kind=RunKind.IMPORT).values_list("payload", flat=True)
    return {
        *Pack.objects.filter(store__benchmark=benchmark).values_list("asset", flat=True),
        *Submission.objects.filter(task__benchmark=benchmark).values_list("patch", flat=True),
        *Asset.objects.filter(
            digest__in={ImportPayload.from_json(payload).asset for payload in uploads}
        ).values_list("pk", flat=True),
    }


def tasks_mined_from(repository: MinedRepository) -> QuerySet[Task]:
    accepted = repository.candidates.filter(state=Candidate.State.ACCEPTED)
    numbers = accepted.values("task_num")
    return repository.benchmark.tasks.filter(repo=repository.name, task_num__in=numbers).exclude(version=None)


def remove_repository(repository: MinedRepository, user: User | None, *, with_tasks: bool = False) -> str:
    """Forget its schedule and candidates, and perhaps the tasks made from them. Returns what went."""
    benchmark, name = repository.benchmark, repository.name
    benchmark.refuse_if_archived()
    candidates = set(repository.candidates.values_list("pk", flat=True))
    _cancel(
        run
        for run in benchmark.runs.filter(kind=RunKind.MINE, status__in=Run.OPEN)
        if (asked := MinePayload.from_json(run.payload)).repository == repository.pk
        or (asked.candidates and candidates.issuperset(asked.candidates))
    )
    with transaction.atomic():
        went = count(len(candidates), "candidate")
        if with_tasks:
            went += f", {_delete_tasks(benchmark, tasks_mined_from(repository))}"
        # Tasks that were only being tried out go with their candidates.
        _delete_tasks(benchmark, benchmark.tasks.filter(repo=name, state=Task.State.PROPOSED))
        repository.delete()
        changes.record(benchmark, user, f"removed the mined repository {name}, with its {went}.")
        Benchmark.touch(benchmark.pk)
    proposed_tasks.discard_unwanted()
    return went


def _delete_tasks(benchmark: Benchmark, chosen: QuerySet[Task]) -> str:
    """Their trees and patches are left for pruning."""
    tasks = Task.objects.filter(pk__in=list(chosen.select_for_update().values_list("pk", flat=True)))
    runs = Run.objects.filter(version__task__in=tasks)
    if other := Run.objects.filter(cached_from__in=runs).exclude(pk__in=runs).first():
        raise InputError(f"{other}, of another task, took its result from one of these. Nothing was removed.")
    submissions = Submission.objects.filter(task__in=tasks).count()
    went = f"{count(tasks.count(), 'task')} and {count(submissions, 'submission')}"
    stores = set(Version.objects.filter(task__in=tasks).values_list("store", flat=True))
    tasks.delete()
    benchmark.stores.filter(pk__in=stores).exclude(pk__in=Version.objects.values("store")).delete()
    return went


def _cancel(runs: Iterable[Run]) -> None:
    for run in runs:
        run_lifecycle.cancel(run)
