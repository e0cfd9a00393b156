"""What a maintainer does with candidates."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from evaluations.errors import InputError
from evaluations.mining.derived import changes_one_code_file
from evaluations.models import Benchmark, Run, Task
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.payloads import MinePayload
from evaluations.records import CHECKED_GAPS, Snippets, TaskRecord
from evaluations.run_kinds import RunKind
from evaluations.services.grading import counting, validating
from evaluations.services.queueing import queue
from evaluations.services.tasks import config_file, importing, mining, proposed_tasks, versions
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME, EDIT_NAME

HINT_TAG = "agent task plus a hint"


def is_only_a_hint(candidate: Candidate) -> bool:
    """Whether its edit task is its agent task again, with the file and the functions named."""
    return candidate.edit_prompt_author == Candidate.Author.COMMIT and changes_one_code_file(
        bytes(candidate.gold_patch)
    )


def records_of(candidate: Candidate) -> list[TaskRecord]:
    """Each task is tagged with where its prompt came from."""
    agent = TaskRecord(
        origin=f"commit {candidate.commit[:10]}",
        key=candidate.key,
        task_type=AGENT_NAME,
        prompt=candidate.prompt,
        repo=candidate.repository.name,
        task_num=candidate.task_num,
        commit=candidate.base_commit,
        gold_patch=bytes(candidate.gold_patch),
        test_patch=bytes(candidate.test_patch),
        date=candidate.committed_at.date(),
        language=candidate.language,
        tags=[f"prompt {candidate.get_prompt_author_display()}"],
    )
    edit = replace(
        agent,
        task_type=EDIT_NAME,
        prompt=candidate.edit_prompt,
        part_patch=bytes(candidate.edit_patch),
        tags=[
            f"prompt {candidate.get_edit_prompt_author_display()}",
            *[HINT_TAG] * is_only_a_hint(candidate),
        ],
    )
    autocomplete = replace(
        agent,
        task_type=AUTOCOMPLETE_NAME,
        prompt="",
        part_patch=bytes(candidate.autocomplete_patch),
        snippets=[Snippets(**each) for each in candidate.snippets],
        data=CHECKED_GAPS,
        tags=[],
    )
    return [record for record in (agent, edit, autocomplete) if record.task_type in candidate.task_types]


def behind(task: Task) -> Candidate | None:
    """The candidate that the task was made from, if it was mined."""
    mined = Candidate.objects.filter(repository__benchmark=task.benchmark_id, repository__name=task.repo)
    found = mined.filter(task_num=task.task_num or 0).select_related("repository__benchmark").first()
    return found if found and found.key == task.key else None


def agent_tasks(repository: MinedRepository) -> QuerySet[Task]:
    """Those that have a candidate's key, even if they came from a file."""
    prefix = Candidate(repository=repository, task_num=0).key.removesuffix("0")
    tasks = Task.objects.filter(benchmark=repository.benchmark_id, task_type=AGENT_NAME)
    return tasks.filter(key__regex=rf"^{re.escape(prefix)}[0-9]+$")


def makes_agent_task(candidate: Candidate) -> bool:
    return AGENT_NAME in candidate.task_types


def propose(candidate: Candidate, user: User | None, say: Callable[[str], object]) -> Task | None:
    """Make its agent task, which can be validated and audited but counts nowhere until it is accepted."""
    if task := _agent_task_of(candidate).first():
        return task
    try:
        return _import(candidate, user, proposed=True)[0]
    except InputError as error:
        _refuse(candidate, error, say)
        return None


def check(candidates: QuerySet[Candidate], user: User | None, say: Callable[[str], object]) -> int:
    """Queue the validation of those that wait for a maintainer and have had none. Says how many."""
    queued = 0
    for candidate in candidates.filter(state=Candidate.State.PROPOSED):
        task = propose(candidate, user, say) if makes_agent_task(candidate) else None
        if task and task.state == Task.State.PROPOSED and not task.validation_id:
            queued += 1
            validating.request_validation(task, turn=queued)
            say(f"Checking {candidate.key}.")
    return queued


def accept_proposed(task: Task, user: User) -> None:
    """Put the task to use at once, and have a worker make its candidate's others. Needs the task's lock."""
    task.state = task.state_in_use
    task.save(update_fields=["state"])
    validating.request_validation(task)
    if candidate := behind(task):
        _set_state(candidate, Candidate.State.ACCEPTED)
        if set(candidate.task_types) - {task.task_type}:
            request_accepting(task.benchmark, [candidate], user)
    Benchmark.touch(task.benchmark_id)


def accept(
    candidates: Iterable[Candidate], user: User | None, say: Callable[[str], object], first_turn: int = 1
) -> list[Task]:
    """Import each as tasks and queue their validation. One that cannot be imported holds up no other."""
    accepted: list[Task] = []
    for turn, candidate in enumerate(candidates, start=first_turn):
        # A long list takes a while, in which a maintainer may have mended or dropped this one.
        chosen_as = candidate.state
        candidate.refresh_from_db()
        if candidate.state == Candidate.State.DROPPED != chosen_as:
            continue
        try:
            tasks = _import(candidate, user)
        except InputError as error:
            _refuse(candidate, error, say)
            continue
        for task in tasks:
            validating.request_validation(task, turn=turn)
        _set_state(candidate, Candidate.State.ACCEPTED)
        say(f"Accepted {candidate.key}.")
        if EDIT_NAME in candidate.task_types and is_only_a_hint(candidate):
            say(f"The edit task of {candidate.key} is only its {HINT_TAG}, and is tagged so.")
        accepted += tasks
    return accepted


def _refuse(candidate: Candidate, error: InputError, say: Callable[[str], object]) -> None:
    say(f"{candidate.key} cannot be a task: {error}")
    if candidate.state != Candidate.State.ACCEPTED:
        _set_state(candidate, Candidate.State.UNUSABLE, str(error))


def _import(candidate: Candidate, user: User | None, *, proposed: bool = False) -> list[Task]:
    """The repository's `url` is added to whichever benchmark.toml is the newest."""
    repository, benchmark = candidate.repository, candidate.repository.benchmark
    while True:
        benchmark.refresh_from_db()
        with suppress(config_file.Overtaken):
            return importing.import_records(
                benchmark.slug,
                [each for each in records_of(candidate) if each.task_type == AGENT_NAME or not proposed],
                config_text=mining.with_url(benchmark.config, repository.name, repository.url),
                seen=config_file.text_digest(benchmark.config),
                user=user,
                proposed=proposed,
            )


def request_accepting(benchmark: Benchmark, candidates: Iterable[Candidate], user: User) -> Run:
    """Reading a repository takes too long for a request, so a worker does it."""
    return queue.enqueue(
        benchmark, RunKind.MINE, MinePayload(candidates=[each.pk for each in candidates]), user
    )


def drop(candidate: Candidate, reason: str = "") -> None:
    """It stays on record, so that mining does not propose it again."""
    if candidate.state == Candidate.State.ACCEPTED:
        raise InputError(f"{candidate.key} has become tasks already, so it cannot be dropped.")
    _set_state(candidate, Candidate.State.DROPPED, reason)


def note_prompt(candidate: Candidate, task_type: str, prompt: str) -> None:
    """Follow a maintainer's change to one of its tasks, so that accepting it again undoes nothing."""
    name = "prompt" if task_type == AGENT_NAME else "edit_prompt"
    changes = {name: prompt, f"{name}_author": Candidate.Author.MAINTAINER}
    Candidate.objects.filter(pk=candidate.pk).update(**changes)


def edit(
    candidate: Candidate, *, prompt: str, edit_prompt: str, snippets: list[list[str]], task_types: list[str]
) -> None:
    """`snippets` has the lines of each hunk, in the order in which the candidate has them."""
    if prompt != candidate.prompt:
        _reword_proposed(candidate, prompt)
        candidate.prompt, candidate.prompt_author = prompt, Candidate.Author.MAINTAINER
    if edit_prompt != candidate.edit_prompt:
        candidate.edit_prompt, candidate.edit_prompt_author = edit_prompt, Candidate.Author.MAINTAINER
    pairs = zip(candidate.snippets, snippets, strict=True)
    candidate.snippets = [hunk | {"lines": lines} for hunk, lines in pairs]
    candidate.task_types = task_types
    edited = ["prompt", "prompt_author", "edit_prompt", "edit_prompt_author", "snippets", "task_types"]
    candidate.save(update_fields=edited)


def _set_state(candidate: Candidate, state: Candidate.State, reason: str = "") -> None:
    candidate.state, candidate.reason = state, reason
    candidate.save(update_fields=["state", "reason"])
    if task := _agent_task_of(candidate).filter(state=Task.State.PROPOSED).first():
        proposed_tasks.discard(task.pk)


@transaction.atomic
def _reword_proposed(candidate: Candidate, prompt: str) -> None:
    if task := _agent_task_of(candidate).filter(state=Task.State.PROPOSED).first():
        versions.set_prompt(counting.lock_task(task.pk), prompt)


def _agent_task_of(candidate: Candidate) -> QuerySet[Task]:
    return candidate.repository.benchmark.tasks.filter(key=candidate.key, task_type=AGENT_NAME)
