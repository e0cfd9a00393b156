"""The job that gives tasks the changes of a saved benchmark.toml."""

from evaluations.services.tasks import pending_changes
from evaluations.wording import count
from workers.claims import Claim
from workers.jobs.progress import narrated


def reconfigure(claim: Claim) -> None:
    benchmark = claim.run.benchmark
    with narrated(claim, "Apply benchmark.toml") as say:
        changed = pending_changes.carry_out(
            benchmark.tasks.all(), pending_changes.TASKS_A_RUN, lambda task: say(str(task))
        )
    pending_changes.request_run(benchmark, claim.run.user)
    claim.finish(reason=f"Applied benchmark.toml to {count(changed, 'task')}.")
