"""Work that starts by the clock. Several schedulers may run at once without doubling it."""

from contextlib import AbstractContextManager

from evaluations.services.grading import run_lifecycle, validating
from evaluations.services.people import accounts
from evaluations.services.tasks import mining
from workers.process.periodic import repeating


def scheduling() -> AbstractContextManager[None]:
    return repeating(
        {
            run_lifecycle.sweep: 10,
            mining.queue_due_mining: 60,
            validating.revalidate_old: 3600,
            accounts.forget_expired: 3600,
        }
    )
