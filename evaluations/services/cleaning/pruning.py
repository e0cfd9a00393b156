"""Removes what nothing refers to, from the database and from this host's git caches.

It is safe beside running work: what a run, a request or an import has only just stored is left for next time.
"""

import logging
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from django.db import OperationalError, connection, transaction
from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Length
from django.utils import timezone

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.models import Benchmark, LogChunk, Run, Step, Store, Submission, Task
from evaluations.services.storage import caches, mirrors, unused_assets
from evaluations.services.tasks import browser_imports, mining
from evaluations.trees.packs import FEW_PACKS
from evaluations.trees.sources import cache_name

logger = logging.getLogger(__name__)

# Longer than any request takes between saving something and referring to it.
GRACE = timedelta(minutes=10)
EXPIRED = b"[This log has expired, because a later run took this one's place.]\n"


def quiet_since(moment: datetime) -> datetime:
    """That moment, or the start of the oldest run under way if that is earlier."""
    oldest = Run.objects.filter(status=Run.Status.RUNNING).aggregate(start=Min("started_at"))["start"]
    return min(moment, oldest or moment)


def prune_database() -> int:
    """Returns the bytes freed."""
    for store in Store.objects.annotate(number=Count("packs")).filter(number__gt=FEW_PACKS):
        while mirrors.repack(store):
            pass
    freed = browser_imports.forget_stale_files() + expire_logs()
    return freed + unused_assets.remove_unused(quiet_since(timezone.now()) - GRACE)


def expire_logs() -> int:
    """Replace the logs of superseded runs with a line that says so, after GOLDRUN_SUPERSEDED_LOG_DAYS."""
    if not (days := configured().superseded_log_days):
        return 0
    old = _superseded_runs().filter(finished_at__lt=timezone.now() - timedelta(days=days))
    freed = 0
    for pk in list(Step.objects.filter(run__in=old, size__gt=len(EXPIRED)).values_list("pk", flat=True)):
        with transaction.atomic():
            if step := Step.objects.select_for_update().filter(pk=pk, size__gt=len(EXPIRED)).first():
                stored = step.chunks.aggregate(size=Sum(Length("data"), default=0))["size"]
                step.chunks.all().delete()
                LogChunk.objects.create(step=step, start=0, end=len(EXPIRED), data=EXPIRED)
                Step.objects.filter(pk=pk).update(size=len(EXPIRED), cut_bytes=0)
                freed += max(stored - len(EXPIRED), 0)
    return freed


def _superseded_runs() -> QuerySet[Run]:
    """Runs that no verdict rests on, and that none can come to rest on."""
    deciding = Submission.objects.exclude(run=None).values("run")
    # Cancelling a rerun goes back to the run before it, so that one stays until the rerun has a verdict.
    settled = Q(submission__run__status=Run.Status.FINISHED) & ~Q(pk__in=deciding)
    validations = Run.objects.filter(pk__in=deciding).exclude(validation=None).values("validation")
    current = Task.objects.exclude(validation=None).values("validation")
    # A mended prompt's validation is a copy, whose runs are those of the one before.
    copied = Task.objects.filter(validation__gold_run__validation__isnull=False)
    revalidated = (
        Q(submission=None, validation__isnull=False, validation__lt=F("version__task__validation"))
        & ~Q(validation__in=current)
        & ~Q(validation__in=copied.values("validation__gold_run__validation"))
        & ~Q(validation__in=validations)
    )
    lent = Run.objects.filter(cached_from=OuterRef("pk"))
    return Run.objects.filter(settled | revalidated, ~Exists(lent))


def compact_database(*, always: bool = False) -> None:
    """Give SQLite's free pages back to the disk, and empty its journal, which still holds deleted bytes.

    Rewriting the file holds up every writer, so that waits until no run is under way, and unless `always`
    until a quarter of the file is free. Free pages are zeroed either way. PostgreSQL vacuums by itself.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    with connection.cursor() as cursor:
        free, pages = (cursor.execute(f"PRAGMA {n}_count").fetchone()[0] for n in ("freelist", "page"))
        if (always or 4 * free > pages) and not Run.objects.filter(status=Run.Status.RUNNING).exists():
            try:
                cursor.execute("VACUUM")
            except OperationalError as error:  # It needs room for a second copy, and can wait.
                logger.warning("The database file was not compacted: %s", error)
        # A backup reads for a long time, and writers would queue behind a checkpoint that waited for it.
        patience = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute("PRAGMA busy_timeout = 2000")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {patience}")


def repository_caches(benchmarks: Iterable[Benchmark]) -> set[str]:
    """The folders into which these benchmarks' repositories are fetched."""
    urls = set()
    for benchmark in benchmarks:
        mined = dict(benchmark.mined_repositories.values_list("name", "url"))
        urls |= set(mined.values())
        with suppress(InputError):
            config = mining.config_of(benchmark)
            for name in {*config.repos, *mined, *benchmark.stores.values_list("name", flat=True)}:
                with suppress(InputError):
                    urls.add(config.url(name))
    return set(map(cache_name, urls))


def prune_git_caches(just_dropped: Collection[str] = ()) -> int:
    """Remove the mirrors and fetched repositories that no benchmark names. Returns the bytes freed."""
    with caches.unless_filling() as alone:
        if not alone:
            return 0
        stored = {f"{name}.git" for name in Store.objects.values_list("mirror_name", flat=True)}
        unused = [folder for folder in caches.mirrors_folder().glob("*/") if folder.name not in stored]
        fetched = list(caches.repositories_folder().glob("*/"))
        named = repository_caches(Benchmark.objects.all()) if fetched else set()
        unused += [
            folder
            for folder in fetched
            if folder.name not in named and (folder.name in just_dropped or not _fetched_lately(folder))
        ]
        return sum(map(caches.remove_folder, unused))


def _fetched_lately(folder: Path) -> bool:
    """As when a repository is read before it is added to a benchmark."""
    stamps = [path.stat().st_mtime for path in (folder, folder / "FETCH_HEAD") if path.exists()]
    return time.time() - max(stamps, default=0) < GRACE.total_seconds()
