"""What a maintainer does with candidates."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from django.contrib.auth.models import User

from evaluations.errors import InputError
from evaluations.mining.derived import changes_one_code_file
from evaluations.models import Benchmark, Run, Task
from evaluations.models.mining import Candidate
from evaluations.payloads import MinePayload
from evaluations.records import Snippets, TaskRecord
from evaluations.run_kinds import RunKind
from evaluations.services.grading import validating
from evaluations.services.queueing import queue
from evaluations.services.tasks import config_file, importing, mining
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
        tags=[],
    )
    return [record for record in (agent, edit, autocomplete) if record.task_type in candidate.task_types]


def accept(candidates: Iterable[Candidate], user: User | None, say: Callable[[str], object]) -> list[Task]:
    """Import each as tasks and queue their validation. One that cannot be imported holds up no other."""
    accepted: list[Task] = []
    for turn, candidate in enumerate(candidates, start=1):
        try:
            tasks = _import(candidate, user)
        except InputError as error:
            say(f"{candidate.key} cannot be a task: {error}")
            if candidate.state != Candidate.State.ACCEPTED:
                _set_state(candidate, Candidate.State.UNUSABLE, str(error))
            continue
        for task in tasks:
            validating.request_validation(task, turn=turn)
        _set_state(candidate, Candidate.State.ACCEPTED)
        say(f"Accepted {candidate.key}.")
        if EDIT_NAME in candidate.task_types and is_only_a_hint(candidate):
            say(f"The edit task of {candidate.key} is only its {HINT_TAG}, and is tagged so.")
        accepted += tasks
    return accepted


def _import(candidate: Candidate, user: User | None) -> list[Task]:
    """The repository's `url` is added to whichever benchmark.toml is the newest."""
    repository, benchmark = candidate.repository, candidate.repository.benchmark
    while True:
        benchmark.refresh_from_db()
        with suppress(config_file.Overtaken):
            return importing.import_records(
                benchmark.slug,
                records_of(candidate),
                config_text=mining.with_url(benchmark.config, repository.name, repository.url),
                seen=config_file.text_digest(benchmark.config),
                user=user,
            )


def request_accepting(benchmark: Benchmark, candidates: Iterable[Candidate], user: User) -> Run:
    """Reading a repository takes too long for a request, so a worker does it."""
    return queue.enqueue(
        benchmark, RunKind.MINE, MinePayload(candidates=[each.pk for each in candidates]), user
    )


def drop(candidate: Candidate) -> None:
    """It stays on record, so that mining does not propose it again."""
    if candidate.state == Candidate.State.ACCEPTED:
        raise InputError(f"{candidate.key} has become tasks already, so it cannot be dropped.")
    _set_state(candidate, Candidate.State.DROPPED)


def edit(
    candidate: Candidate, *, prompt: str, edit_prompt: str, snippets: list[list[str]], task_types: list[str]
) -> None:
    """`snippets` has the lines of each hunk, in the order in which the candidate has them."""
    if prompt != candidate.prompt:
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
