"""The job that mines a repository, or accepts candidates that were mined before."""

from evaluations.models.mining import Candidate, MinedRepository
from evaluations.payloads import MinePayload
from evaluations.services.tasks import candidates, mining, mining_goals
from evaluations.wording import count
from workers.claims import Claim
from workers.jobs.progress import narrated


def mine(claim: Claim) -> None:
    run, asked = claim.run, MinePayload.from_json(claim.run.payload)
    own = Candidate.objects.filter(repository__benchmark=run.benchmark).select_related(
        "repository__benchmark"
    )
    chosen = own.filter(pk__in=asked.candidates)
    said = []
    repositories = run.benchmark.mined_repositories
    if asked.repository and (repository := repositories.filter(pk=asked.repository).first()):
        if asked.towards_goal:
            _step(claim, repository)
            return
        with narrated(claim, f"Read the history of {repository.name}") as say:
            history = mining.open_history(mining.url_of(repository))
            mined = mining.find_candidates(repository, history, say, claim.stop.wait)
        said += [
            f"Found {count(len(mined.candidates), 'new candidate')} in {repository}.",
            *mined.warnings[-3:],
        ]
        if asked.accept:
            chosen = own.filter(repository=repository, state=Candidate.State.PROPOSED)
        else:
            with narrated(claim, "Check the candidates") as say:
                if checked := candidates.check(own.filter(repository=repository), run.user, say):
                    said.append(f"Queued the validation of {count(checked, 'candidate')}.")
    if chosen:
        with narrated(claim, "Make tasks") as say:
            tasks = candidates.accept(chosen, run.user, say)
        said.append(f"Queued the validation of {count(len(tasks), 'task')}.")
        if unusable := len(chosen) - len({task.key for task in tasks}):
            said.append(f"{count(unusable, 'candidate')} could not be used.")
    claim.finish(reason=" ".join(said), metrics={})


def _step(claim: Claim, repository: MinedRepository) -> None:
    with narrated(claim, f"Look for fit tasks in {repository.name}") as say:
        warnings = mining_goals.step(repository, say, claim.stop.wait)
    claim.finish(reason=" ".join(warnings[-3:]), metrics={})
    mining_goals.queue_step(repository.pk)
