"""Whether this host can run sandboxes now. One that cannot would turn every queued run into an error."""

import logging
import shutil
from dataclasses import dataclass

from django.conf import settings

from evaluations.errors import InputError, PlatformError
from workers.sandboxes import choose_backend
from workers.sandboxes.snapshots import budget

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Readiness:
    obstacle: str = ""
    takes_sample: bool = True  # Without Docker, the bundled sample may still run on the host.


def examine(*, may_evict: bool) -> Readiness:
    if obstacle := _obstacle(bundled=False, may_evict=may_evict):
        return Readiness(obstacle, takes_sample=not _obstacle(bundled=True, may_evict=may_evict))
    return Readiness()


def log_change(old: Readiness, new: Readiness) -> None:
    if new.obstacle and not old.obstacle:
        left = "all runs but the sample's" if new.takes_sample else "runs"
        logger.warning("This worker leaves %s in the queue. %s", left, new.obstacle)
    elif old.obstacle and not new.obstacle:
        logger.warning("This worker takes runs again.")


def _obstacle(*, bundled: bool, may_evict: bool) -> str:
    try:
        backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=bundled)
        backend.ping()
        budget.keep_reserve(backend, may_evict=may_evict)
        if shutil.disk_usage(settings.GOLDRUN_HOME).free < budget.FULL_BYTES:
            return "The disk of the worker's data folder is full. Free some space there."
    except (InputError, PlatformError, OSError) as error:
        return str(error)
    return ""
