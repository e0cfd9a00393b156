"""Goes back through a repository's history until so many of its agent tasks are fit.

No run waits for another, which would hold a worker's slot. A short mining run, called a step here, queues the
validations that the goal still needs and ends. The end of a validation queues the next step.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Run, Task, Validation
from evaluations.models.mining import MinedRepository
from evaluations.payloads import MinePayload
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, run_lifecycle, validating
from evaluations.services.queueing import queue
from evaluations.services.tasks import auditing, candidates, mining
from evaluations.services.tasks.candidates import agent_tasks
from evaluations.services.tasks.funnel import PLAIN_FAULTS, Funnel, Place, Stage, funnel_of
from evaluations.verdicts import QuarantineCause, Verdict
from evaluations.wording import count

State = MinedRepository.GoalState

MAX_GOAL = 1000
LEAST_BATCH = 10
# So many in a row mean that the next would go the same way.
FAILURES_THAT_STOP = 3
RECIPE_FAULTS_THAT_STOP = 10
RECIPE_FAULTS = (
    QuarantineCause.GOLD_FAILS,
    QuarantineCause.NO_RESULTS,
    QuarantineCause.BUILD_FAILED,
    QuarantineCause.PAST_LIMIT,
    QuarantineCause.NO_TEST_COMMAND,
    QuarantineCause.INSTALL_FAILED,
    QuarantineCause.IMAGE_FAILED,
)
# The edit and autocomplete tasks of an accepted candidate are validated after all that the goal needs.
TURN_OF_OTHER_TYPES = MAX_GOAL + 1


@dataclass(frozen=True)
class GoalProgress:
    goal: int
    funnel: Funnel
    seconds: float
    seconds_left: float | None  # None until a validation has ended.

    @property
    def fit(self) -> int:
        return min(self.funnel.fit, self.goal)


def start(repository: MinedRepository, goal: int, user: User | None, *, limit: int | None = None) -> None:
    """Fit tasks from earlier count, so the same goal again adds nothing. `limit` bounds the search."""
    if not 0 < goal <= MAX_GOAL:
        raise InputError(f"The number of fit tasks must be from 1 to {MAX_GOAL:,}, not {goal}.")
    MinedRepository.objects.filter(pk=repository.pk).update(
        goal=goal,
        goal_state=State.RUNNING,
        goal_reason="",
        goal_started_at=timezone.now(),
        limit=limit,
        user=user,
    )
    repository.refresh_from_db()
    queue_step(repository.pk)


def stop(repository: MinedRepository) -> None:
    """What was accepted stays, and starting again goes on from there."""
    _end(repository, State.STOPPED, "It was stopped.")
    for run in _steps(repository).filter(status__in=Run.OPEN):
        run_lifecycle.cancel(run)


def is_running(repository: MinedRepository) -> bool:
    return MinedRepository.objects.filter(pk=repository.pk, goal_state=State.RUNNING).exists()


def open_runs(repository: MinedRepository) -> list[Run]:
    """What the goal waits for, in the order in which it will be done."""
    references = Run.objects.filter(kind=RunKind.REFERENCE, version__task__in=agent_tasks(repository))
    return list((_steps(repository) | references).filter(status__in=Run.OPEN).order_by("turn", "pk"))


def queue_due_steps() -> None:
    """Safe at any time and from many hosts at once."""
    for pk in MinedRepository.objects.filter(goal_state=State.RUNNING).values_list("pk", flat=True):
        queue_step(pk)


def queue_step(repository_id: int) -> None:
    """Queue the next step, if none is open and something has happened since the last one began."""
    with transaction.atomic():
        running = MinedRepository.objects.filter(pk=repository_id, goal_state=State.RUNNING)
        repository = running.select_for_update(no_key=True).first()
        if repository is None or _steps(repository).filter(status__in=Run.OPEN).exists():
            return
        last = _steps(repository).filter(created_at__gte=repository.goal_started_at).order_by("pk").last()
        if not (last and (last.status == Run.Status.CANCELLED or last.verdict == Verdict.ERROR)):
            if last is None or _has_news(repository, last):
                payload = MinePayload(repository.pk, towards_goal=True)
                queue.enqueue(repository.benchmark, RunKind.MINE, payload, repository.user)
            return
    _end(repository, State.FAILED if last.verdict else State.STOPPED, last.reason)


def step(
    repository: MinedRepository, say: mining.Say, wait: Callable[[float], object] = time.sleep
) -> list[str]:
    """Accept what is fit, and have as many candidates checked as are still missing. Gives the warnings."""
    warnings: list[str] = []
    while is_running(repository):
        repository.refresh_from_db()
        repository.benchmark.refuse_if_archived()
        for task in auditing.unaudited(agent_tasks(repository).exclude(validation=None)):
            auditing.audit_quietly(task)
        funnel = funnel_of(repository)
        if fit := _to_accept(repository, funnel):
            candidates.accept([fit.candidate], repository.user, say, first_turn=TURN_OF_OTHER_TYPES)
            continue
        checking = funnel.checking
        if funnel.fit >= repository.goal:
            _end(repository, State.REACHED)
        elif trouble := _trouble(repository, funnel):
            _end(repository, *trouble)
        elif (room := repository.goal - funnel.fit - checking) <= 0:
            break
        elif untried := _untried(repository, funnel)[:room]:
            for turn, place in enumerate(untried, start=1):
                _check(place, repository.user, say, turn)
        else:
            history = mining.open_history(mining.url_of(repository))
            batch = max(room, LEAST_BATCH, len(funnel.places) // 4)
            mined = mining.find_candidates(repository, history, say, wait, new=batch)
            warnings += mined.warnings
            if mined.candidates:
                continue
            if not checking and mined.stopped_early:
                _end(repository, State.STOPPED, mined.warnings[-1])
            elif not checking:
                _end(repository, State.EXHAUSTED, _nothing_left(repository))
            break
    return warnings


def progress_of(repository: MinedRepository) -> GoalProgress:
    """The time left assumes that the next candidates take as long, and are fit as often, as those so far."""
    funnel, started = funnel_of(repository), repository.goal_started_at
    seconds = (timezone.now() - started).total_seconds() if started else 0.0
    left = None
    if done := _validated_since_start(repository, funnel):
        # Adding one to each side keeps the share above zero while none has been fit.
        share = (sum(place.stage == Stage.FIT for place in done) + 1) / (len(done) + 1)
        left = max(repository.goal - funnel.fit, 0) / share * seconds / len(done)
    return GoalProgress(repository.goal, funnel, seconds, left)


def _steps(repository: MinedRepository) -> QuerySet[Run]:
    mining_runs = Run.objects.filter(benchmark=repository.benchmark_id, kind=RunKind.MINE)
    return mining_runs.filter(payload__repository=repository.pk, payload__towards_goal=True)


def _has_news(repository: MinedRepository, last_step: Run) -> bool:
    validations = Validation.objects.filter(version__task__in=agent_tasks(repository))
    ended = validations.filter(finished_at__gte=last_step.started_at or last_step.created_at)
    return ended.exists() or not validations.filter(state=Validation.State.RUNNING).exists()


def _to_accept(repository: MinedRepository, funnel: Funnel) -> Place | None:
    waiting = [place for place in funnel.at(Stage.FIT) if place.task and not place.task.is_in_use]
    return waiting[0] if waiting and funnel.fit - len(waiting) < repository.goal else None


def _untried(repository: MinedRepository, funnel: Funnel) -> list[Place]:
    """Starting again also retries the validations that could not be run."""
    tried = _validated_since_start(repository, funnel)
    return [
        place
        for place in funnel.places
        if place.stage == Stage.UNCHECKED or (place.stage == Stage.FAILED and place not in tried)
    ]


def _check(place: Place, user: User | None, say: mining.Say, turn: int) -> None:
    """Reading is quick and validating is slow, so a prompt that is plainly unfit gets no validation."""
    if not (task := place.task or candidates.propose(place.candidate, user, say)):
        return
    auditing.audit_quietly(task)
    if faults := auditing.open_findings(task).filter(kind__in=PLAIN_FAULTS):
        say(f"Passing over {task.key}: {faults[0].finding.kind.label.lower()}.")
    else:
        say(f"Checking {task.key}.")
        validating.request_validation(task, turn=turn)


def _validated_since_start(repository: MinedRepository, funnel: Funnel) -> list[Place]:
    """The one that ended last comes first."""
    started = repository.goal_started_at
    ended = [
        (place.validation.finished_at, place)
        for place in funnel.places
        if started and place.validation and place.validation.finished_at and place.stage != Stage.UNCHECKED
        if place.validation.finished_at >= started
    ]
    return [place for _, place in sorted(ended, key=lambda pair: pair[0], reverse=True)]


def _trouble(repository: MinedRepository, funnel: Funnel) -> tuple[State, str] | None:
    latest = [place.validation for place in _validated_since_start(repository, funnel) if place.validation]
    failed = list(takewhile(lambda each: each.state == Validation.State.FAILED, latest))
    if len(failed) >= FAILURES_THAT_STOP:
        return (
            State.FAILED,
            f"{len(failed)} validations in a row could not be run. The last: {failed[0].reason}",
        )
    faulty = list(takewhile(lambda each: each.findings.quarantine_cause in RECIPE_FAULTS, latest))
    if len(faulty) >= RECIPE_FAULTS_THAT_STOP:
        return State.STOPPED, (
            f"The tests of {len(faulty)} candidates in a row did not run well, which points to the recipe. "
            f"The last: {faulty[0].reason}"
        )
    return None


def _nothing_left(repository: MinedRepository) -> str:
    bounds = {
        f" since {repository.since}": repository.since,
        " in those paths": repository.paths,
        f" among the newest {count(repository.limit or 0, 'change')}": repository.limit,
    }
    within = "".join(words for words, applies in bounds.items() if applies)
    return f"No other change to both code and tests is left{within}."


def _end(repository: MinedRepository, state: State, reason: str = "") -> None:
    running = MinedRepository.objects.filter(pk=repository.pk, goal_state=State.RUNNING)
    if running.update(goal_state=state, goal_reason=reason) and state != State.REACHED:
        for pk in agent_tasks(repository).filter(state=Task.State.PROPOSED).values_list("pk", flat=True):
            with transaction.atomic():
                if (task := counting.lock_task(pk)).state == Task.State.PROPOSED:
                    validating.give_up(task, "Mining was stopped.")
    repository.refresh_from_db()
