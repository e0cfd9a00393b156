"""The web process's side of an ORS episode. It only writes and reads rows."""

import json
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from evaluations.configuration import configured
from evaluations.errors import InputError, LimitError
from evaluations.models import Run, Task, Worker
from evaluations.models.accounts import ApiToken
from evaluations.models.assistants import Call, Episode, Session
from evaluations.ors_tools import SUBMIT
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, solutions, validating
from evaluations.services.queueing import queue

NEEDS_DOCKER = (
    "Assistants and ORS episodes need Docker, because the local sandbox isolates nothing. "
    "Start an engine, and leave GOLDRUN_SANDBOX unset or set it to docker."
)


def idle_seconds() -> int:
    return configured().episode_idle_seconds


@transaction.atomic
def begin(session: Session, task: Task) -> Episode:
    """Queue the session's episode, unless it has one. Raises `LimitError` past the token's cap."""
    token = ApiToken.objects.select_for_update(no_key=True).get(pk=session.token_id)
    assert token.tool
    session.refresh_from_db()
    if session.episode:
        return session.episode
    check_workers()
    check_room(token)
    task = counting.lock_task(task.pk)
    validating.request_validation(task)
    earlier = (rows.filter(task=task, tool=token.tool) for rows in (Episode.objects, task.submissions))
    samples = [rows.aggregate(last=Max("sample"))["last"] for rows in earlier]
    sample = max((number + 1 for number in samples if number is not None), default=0)
    parent = solutions.parent_for(task, token.tool, sample)
    run = queue.enqueue(task.benchmark, RunKind.EPISODE, user=token.user, version=task.version)
    session.episode = Episode.objects.create(
        run=run, task=task, tool=token.tool, sample=sample, parent=parent
    )
    session.save(update_fields=["episode"])
    return session.episode


def check_room(token: ApiToken) -> None:
    cap = configured().episodes_per_token
    if Session.objects.filter(token=token, closed=False, episode__run__status__in=Run.OPEN).count() >= cap:
        raise LimitError(
            f"This token has {cap} episodes open, which is the limit (GOLDRUN_EPISODES_PER_TOKEN)."
        )


def touch(session: Session) -> None:
    Session.objects.filter(pk=session.pk).update(seen_at=timezone.now())


def close(session: Session) -> None:
    """The worker notices, and hands in an empty attempt if there was no answer."""
    Session.objects.filter(pk=session.pk).update(closed=True)


@transaction.atomic
def add_call(episode: Episode, name: str, arguments: dict[str, Any]) -> Call | None:
    """None means that the episode has had its answer."""
    Episode.objects.select_for_update(no_key=True).get(pk=episode.pk)
    if episode.calls.filter(name=SUBMIT).exists():
        return None
    return episode.calls.create(name=name, arguments=json.dumps(arguments))


def workers_problem() -> str:
    """Why no episode could start, as far as the workers' own rows tell, or ""."""
    recent = timezone.now() - timedelta(seconds=queue.lease_seconds())
    isolating = set(Worker.objects.filter(seen_at__gt=recent).values_list("isolates", flat=True)) - {None}
    return NEEDS_DOCKER if isolating == {False} else ""


def check_workers() -> None:
    if problem := workers_problem():
        raise InputError(problem)
