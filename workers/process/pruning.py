"""Deleting and pruning, with this host's snapshots, which the services know nothing of."""

import logging
import time
from collections import defaultdict
from contextlib import AbstractContextManager

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from evaluations.errors import PlatformError
from evaluations.models import Benchmark, Store
from evaluations.services.cleaning import deleting, pruning
from workers.process.periodic import repeating
from workers.sandboxes import BACKENDS, open_backend
from workers.sandboxes.snapshots import sources

logger = logging.getLogger(__name__)

HOST_SECONDS = 600


def delete_benchmark(benchmark: Benchmark, user: User | None) -> int:
    """Returns the bytes freed. Other hosts drop their caches of it when they next prune."""
    return deleting.delete_benchmark(benchmark, user) + _prune_snapshots()


def prune() -> int:
    """All that `goldrun prune` does. Returns the bytes freed."""
    freed = prune_host() + pruning.prune_database()  # The first makes room for the second's writes.
    pruning.compact_database(always=True)
    return freed


def prune_database() -> None:
    pruning.prune_database()
    pruning.compact_database()


def prune_host() -> int:
    return pruning.prune_git_caches() + _prune_snapshots()


def pruning_host() -> AbstractContextManager[None]:
    """Every worker and web server does this for its own data folder, though not while it is starting."""
    started = time.monotonic()

    def prune_if_due() -> None:
        if time.monotonic() - started >= HOST_SECONDS:
            prune_host()

    return repeating({prune_if_due: HOST_SECONDS})


def _prune_snapshots() -> int:
    notes = sources.noted(settings.GOLDRUN_HOME)  # Before the stores, so that no newer store is missed.
    stored = set(Store.objects.values_list("mirror_name", flat=True))
    orphans = defaultdict(set)
    for note in notes:
        name, key, mirror = note.parts[-3:]
        if mirror not in stored and name in BACKENDS:
            orphans[name].add(key)
    freed = 0
    for name, keys in orphans.items():
        try:
            backend = open_backend(name, settings.GOLDRUN_HOME)
            freed += sources.evict(backend, keys, pruning.quiet_since(timezone.now()).timestamp())
        except PlatformError as error:
            logger.warning("A deleted benchmark's snapshots are left for later. %s", error)
    return freed
