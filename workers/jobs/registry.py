"""Which function does each kind of run, and what its failures mean."""

import logging
from collections.abc import Callable
from contextlib import suppress

from django.db import DatabaseError, InterfaceError, connection

from evaluations.errors import (
    ImageError,
    InputError,
    InstallError,
    NetworkError,
    PlatformError,
    RecipeError,
    Stopped,
)
from evaluations.metrics import RecipeFault
from evaluations.models import Run
from evaluations.registry import Registry
from evaluations.run_kinds import traits_of
from evaluations.services.grading import run_lifecycle
from evaluations.services.tasks import mining_goals
from evaluations.verdicts import ErrorCause, QuarantineCause
from workers.claims import Claim

logger = logging.getLogger(__name__)

JOBS: Registry[Callable[[Claim], None]] = Registry(
    grade="workers.jobs.grading:grade",
    reference="workers.jobs.grading:run_reference",
    trial="workers.jobs.trials:try_recipe",
    probe="workers.jobs.probing:probe",
    upload="workers.jobs.imports:import_upload",
    mine="workers.jobs.mining:mine",
    reconfigure="workers.jobs.reconfiguring:reconfigure",
    assistant="workers.jobs.headless:run_assistant",
    episode="workers.jobs.episodes:serve_episode",
)
QUARANTINE_CAUSES: dict[type, QuarantineCause] = {
    InstallError: QuarantineCause.INSTALL_FAILED,
    ImageError: QuarantineCause.IMAGE_FAILED,
}


def execute(claim: Claim) -> None:
    """Do a claimed run, and leave it finished, failed or queued again."""
    run = claim.run
    try:
        JOBS[run.kind](claim)
        if run.status == Run.Status.RUNNING:
            run_lifecycle.finish(run)
    except Stopped:
        run_lifecycle.give_back(run)
    except Exception as error:
        if not _was_deleted(run):
            claim.failed = True
            _record(run, error)
    if traits_of(run.kind).validates:
        with suppress(DatabaseError):  # Periodic work does the same.
            mining_goals.queue_due_steps()


def _was_deleted(run: Run) -> bool:
    """As when its benchmark was, which leaves its job nowhere to write."""
    try:
        return not Run.objects.filter(pk=run.pk).exists()
    except (DatabaseError, InterfaceError):
        return False


def _record(run: Run, error: Exception) -> None:
    if isinstance(error, RecipeError):
        metrics = RecipeFault(quarantine_cause=QUARANTINE_CAUSES.get(type(error), QuarantineCause.OTHER))
        run_lifecycle.fail(
            run, str(error), retry=False, cause=ErrorCause.RECIPE, metrics=run.metrics | metrics
        )
    elif isinstance(error, InputError):
        run_lifecycle.fail(run, str(error), retry=False, cause=ErrorCause.INPUT)
    elif isinstance(error, PlatformError):
        logger.warning("%s failed on try %s: %s", run, run.tries, error, extra={"run": run.pk})
        run_lifecycle.fail(
            run, str(error), cause=ErrorCause.NETWORK if isinstance(error, NetworkError) else ""
        )
    else:
        logger.error("%s failed on try %s", run, run.tries, exc_info=error, extra={"run": run.pk})
        if isinstance(error, DatabaseError):
            connection.close()
        run_lifecycle.fail(
            run, f"Goldrun itself failed with {type(error).__name__}. The worker's log has the details."
        )
