"""Work that starts by the clock. Several schedulers may run at once without doubling it."""

from contextlib import AbstractContextManager

from evaluations.services.assistants.repeating import repeat_due_launches
from evaluations.services.grading import run_lifecycle, validating
from evaluations.services.people import accounts
from evaluations.services.tasks import auditing, lost_work, mining, mining_goals, proposed_tasks
from workers.process import pruning
from workers.process.periodic import PeriodicWork, repeating

# By the name of its Celery task: what to do, and the seconds between two times.
SCHEDULE: dict[str, tuple[PeriodicWork, float]] = {
    "goldrun.take_back_lost_runs": (run_lifecycle.sweep, 10),
    "goldrun.queue_lost_work": (lost_work.sweep, 30),
    "goldrun.queue_due_mining": (mining.queue_due_mining, 60),
    "goldrun.audit_unaudited": (auditing.catch_up, 60),
    "goldrun.repeat_launches": (repeat_due_launches, 600),
    "goldrun.follow_mining_goals": (mining_goals.queue_due_steps, 10),
    "goldrun.discard_unwanted_tasks": (proposed_tasks.discard_unwanted, 300),
    "goldrun.revalidate_old": (validating.revalidate_old, 3600),
    "goldrun.prune": (pruning.prune_database, 3600),
    "goldrun.forget_expired": (accounts.forget_expired, 3600),
}


def scheduling() -> AbstractContextManager[None]:
    """Follow the schedule in this process, which needs no broker. Celery's beat sends it to the workers."""
    return repeating(dict(SCHEDULE.values()))
