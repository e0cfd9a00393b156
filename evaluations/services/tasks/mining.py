"""Turns a repository's history into candidates."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.models import Benchmark, Run
from evaluations.models.mining import Candidate, MinedRepository
from evaluations.payloads import MinePayload
from evaluations.recipes.config import Config, parse_config
from evaluations.recipes.writing import with_key
from evaluations.run_kinds import RunKind
from evaluations.services.queueing import queue
from evaluations.services.tasks import importing
from evaluations.task_types.repository import AGENT_NAME, AUTOCOMPLETE_NAME, EDIT_NAME
from evaluations.trees.sources import check_url, without_credentials

if TYPE_CHECKING:
    from evaluations.mining.history import Change, History

DEFAULT_LIMIT = 50
MAX_LIMIT = 100_000
MAX_HOURS = 24 * 366
Say = Callable[[str], object]


def config_of(benchmark: Benchmark) -> Config:
    return parse_config(benchmark.config, Path(benchmark.config_folder) if benchmark.config_folder else None)


def locate(said: str, config: Config, *, host_paths: bool) -> tuple[str, str]:
    """The name and the URL or path of the repository that the user means."""
    said = said.strip()
    if said in config.repos and config.repos[said].url:
        return said, config.url(said)
    path = Path(said).expanduser()
    if host_paths and said and ":" not in said and (path.exists() or said.startswith(("/", ".", "~"))):
        url = str(path.resolve())
    elif re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", said):
        return _checked_name(said), config.url(said)
    elif host_paths and said.startswith("file://"):
        url = str(Path(said.removeprefix("file://")).resolve())
    else:
        check_url(said)
        url = said
    for name, repo in config.repos.items():
        if repo.url and _plain(config.url(name)) == _plain(url):
            return name, config.url(name)
    name = _checked_name(re.split(r"[/:]", _plain(url))[-1])
    if other := config.repo(name).url:
        raise InputError(
            f"{config.name} says that {name} is at {without_credentials(other)}. "
            f"Mine it by its name, or give this repository a table of its own with its `url`."
        )
    return name, url


def _plain(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").rstrip("/")


def _checked_name(name: str) -> str:
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise InputError(f"A repository's name is 1 to 200 printable characters, unlike {name[:60]!r}.")
    return name


def with_url(config_text: str, name: str, url: str) -> str:
    """benchmark.toml with this repository's `url` added if it has none, so that its tasks can be read."""
    config = parse_config(config_text)
    repo = config.repo(name)
    if repo.url:
        return config_text
    table = next((known for known, each in config.repos.items() if each is repo), name)
    return with_key(config_text, table, "url", url)


def url_of(repository: MinedRepository) -> str:
    """benchmark.toml has the last word, since tasks are read from where it says."""
    config = config_of(repository.benchmark)
    return config.url(repository.name) if config.repo(repository.name).url else repository.url


def open_history(url: str) -> "History":
    from evaluations.mining.history import History

    repository = importing.open_repository(url)
    return History(repository.git_dir, repository.name)


def set_up(
    benchmark: Benchmark,
    name: str,
    url: str,
    *,
    user: User | None,
    since: str = "",
    paths: Sequence[str] = (),
    limit: int | None = None,
    accept: bool = False,
    every_hours: int | None = None,
) -> MinedRepository:
    """Note how to mine. With no `since`, `paths` or `limit`, those of the last time stay."""
    repository, created = MinedRepository.objects.get_or_create(benchmark=benchmark, name=name)
    if created or since or paths or limit:
        repository.since, repository.paths = since, list(paths)
        repository.limit = limit or (None if since else DEFAULT_LIMIT)
    if every_hours is not None:
        repository.every_hours, repository.accept = every_hours, accept
        repository.next_at = timezone.now() + timedelta(hours=every_hours) if every_hours else None
    repository.url, repository.user = url, user
    repository.save(
        update_fields=["since", "paths", "limit", "every_hours", "accept", "next_at", "url", "user"]
    )
    return repository


@dataclass
class Mined:
    candidates: list[Candidate] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stopped_early: bool = False  # The last warning says why.


def find_candidates(
    repository: MinedRepository,
    history: "History",
    say: Say,
    wait: Callable[[float], object] = time.sleep,
    *,
    new: int | None = None,
) -> Mined:
    """Store the new ones. Known ones count towards the limit, so a second run reaches no further back.

    With `new`, it ends after so many new ones, and the default limit does not apply.
    """
    from evaluations.mining.forges import RateLimited

    known = set(repository.candidates.values_list("commit", flat=True))
    proposer = _Proposer(repository, history, say, wait)
    limit = repository.limit or (None if new or repository.since else DEFAULT_LIMIT)
    with closing(history.changes(repository.since, repository.paths)) as changes:
        for change in islice(changes, limit):
            if change.commit.id in known:
                continue
            known.add(change.commit.id)
            try:
                candidate = proposer.propose(change)
                with transaction.atomic():
                    candidate.save()
            except RateLimited as error:
                proposer.warn(f"Stopped early. {error} Mining again goes on from here.")
                proposer.mined.stopped_early = True
                break
            except IntegrityError:
                continue  # Another run has just stored it.
            say(f"Found {candidate.key}: {candidate.subject}")
            proposer.mined.candidates.append(candidate)
            if len(proposer.mined.candidates) == new:
                break
    MinedRepository.objects.filter(pk=repository.pk).update(mined_at=timezone.now())
    return proposer.mined


class _Proposer:
    def __init__(
        self, repository: MinedRepository, history: "History", say: Say, wait: Callable[[float], object]
    ) -> None:
        from evaluations.mining.edit_prompts import PromptModel
        from evaluations.mining.github import GitHub
        from evaluations.mining.gitlab import GitLab

        def announced(seconds: float) -> None:
            say(f"Waiting {seconds:.0f} s for the site that hosts {repository}.")
            wait(seconds)

        self.repository, self.history, self.say = repository, history, say
        hosted_at = history.origin() or repository.url
        self.forge = GitHub.hosting(hosted_at, announced) or GitLab.hosting(hosted_at, announced)
        self.model = PromptModel.configured()
        self.mined = Mined()
        if (history.git_dir / "shallow").exists():
            self.warn(
                f"{history.name} is a shallow clone, so most of its history is missing. "
                "Run `git fetch --unshallow` in it, and mine again."
            )

    def warn(self, message: str) -> None:
        self.say(message)
        self.mined.warnings.append(message)

    def propose(self, change: "Change") -> Candidate:
        from evaluations.mining.derived import derive
        from evaluations.mining.forges import Linked, Unavailable
        from evaluations.services.tasks import mined_prompts

        commit = change.commit
        linked = Linked()
        try:
            linked = self.forge.linked(change) if self.forge else linked
        except Unavailable as error:
            self.warn(f"{error} Prompts come from commit messages instead.")
            self.forge = None
        derived = derive(
            change.gold_patch, change.test_patch, lambda path: self.history.read_file(commit.id, path)
        )
        parts = {
            AGENT_NAME: True,
            EDIT_NAME: derived.edit_patch,
            AUTOCOMPLETE_NAME: derived.autocomplete_patch,
        }
        candidate = Candidate(
            repository=self.repository,
            commit=commit.id,
            base_commit=commit.parents[0],
            task_num=self._number(commit.id, commit.pull_number or linked.pull_number),
            committed_at=commit.committed_at,
            subject=change.message.partition("\n")[0][:200],
            language=derived.language,
            task_types=[name for name, part in parts.items() if part],
            edit_file=derived.edit_file,
            snippets=[asdict(each) for each in derived.snippets],
            gold_patch=change.gold_patch,
            test_patch=change.test_patch,
            edit_patch=derived.edit_patch,
            autocomplete_patch=derived.autocomplete_patch,
        )
        issue = mined_prompts.tracker_text(self.repository, change) or linked.prompt
        mined_prompts.write_prompts(
            candidate, change, derived, self.history, issue=issue, model=self.model, warn=self.warn
        )
        return candidate

    def _number(self, commit: str, pull_number: int | None) -> int:
        """The pull request's number if it is free, else nine digits that do not give the commit away."""
        repository = self.repository
        key = Candidate(repository=repository, task_num=pull_number or 0).key
        taken = repository.candidates.filter(task_num=pull_number or 0).exists()
        if pull_number and not taken and not repository.benchmark.tasks.filter(key=key).exists():
            return pull_number
        return 10**8 + int(hashlib.sha256(commit.encode()).hexdigest(), 16) % (9 * 10**8)


def request_mining(repository: MinedRepository, user: User | None, *, accept: bool) -> Run:
    """Queue a run, unless one for this repository is open already."""
    payload = MinePayload(repository.pk, accept)
    open_runs = repository.benchmark.runs.filter(kind=RunKind.MINE, status__in=Run.OPEN)
    same = next((run for run in open_runs if MinePayload.from_json(run.payload) == payload), None)
    return same or queue.enqueue(repository.benchmark, RunKind.MINE, payload, user)


def stop_schedule(repository: MinedRepository) -> None:
    repository.every_hours, repository.next_at = 0, None
    repository.save(update_fields=["every_hours", "next_at"])


def queue_due_mining() -> None:
    """Queue the scheduled runs that are due. Any number of workers may call this at once."""
    now = timezone.now()
    for repository in MinedRepository.objects.filter(
        next_at__lte=now, benchmark__archived=False
    ).select_related("benchmark"):
        with transaction.atomic():
            unclaimed = MinedRepository.objects.filter(pk=repository.pk, next_at=repository.next_at)
            if unclaimed.update(next_at=now + timedelta(hours=repository.every_hours)):
                request_mining(repository, repository.user, accept=repository.accept)
