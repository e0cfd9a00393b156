"""Setting a headless assistant to work: which attempts are left, and which of them start next."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet, Sum

from evaluations.configuration import configured
from evaluations.errors import InputError
from evaluations.models import Benchmark, Run, Submission, Task
from evaluations.models.assistants import Episode, Launch
from evaluations.run_kinds import Queue, RunKind
from evaluations.services.grading import run_lifecycle, validating
from evaluations.services.people.setups import set_setup
from evaluations.services.people.tools import tool_named
from evaluations.services.queueing import queue
from evaluations.setups import Setup
from evaluations.task_types import live_task_types
from evaluations.verdicts import Verdict

VENDORS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
}
ERRORS_THAT_STOP = 3
RANGES = {"attempts": 100, "concurrency": 64, "timeout_seconds": 7 * 24 * 3600, "repeat_days": 366}


def known_services() -> dict[str, str]:
    """The base URLs that any maintainer may use, each with the variable that holds its key."""
    return dict(VENDORS.values()) | dict(configured().model_services)


def open_tasks(benchmark: Benchmark) -> QuerySet[Task]:
    """The tasks that can be worked on in a live sandbox."""
    states = (Task.State.READY, Task.State.PENDING)
    return benchmark.tasks.filter(task_type__in=live_task_types(), state__in=states).order_by("pk")


def choose_tasks(benchmark: Benchmark, patterns: Sequence[str] = (), task_type: str = "") -> list[Task]:
    """The open tasks whose keys match, with the earlier tasks of their chains."""
    tasks = [task for task in open_tasks(benchmark) if task_type in ("", task.task_type)]
    which = f"{benchmark.slug} has no open {f'{task_type} task'.strip()}"
    chosen = set() if patterns else set(tasks)
    for pattern in patterns:
        if not (found := {task for task in tasks if task.key == pattern or fnmatchcase(task.key, pattern)}):
            raise InputError(f"{which} that matches {pattern!r}.")
        chosen |= found
    if not chosen:
        raise InputError(f"{which}. Assistants take tasks of the types {', '.join(live_task_types())}.")
    last = {task.chain: task.position for task in sorted(chosen, key=lambda task: task.position)}
    links = benchmark.tasks.in_use().exclude(chain="").exclude(version=None)
    chosen |= {task for task in links if task.position < last.get(task.chain, 0)}
    return sorted(chosen, key=lambda task: task.pk)


@transaction.atomic
def start(
    benchmark: Benchmark,
    tasks: Sequence[Task],
    *,
    definition: dict[str, Any],
    model: str,
    tool_name: str = "",
    api: str = "",
    base_url: str = "",
    key_variable: str = "",
    user: User | None = None,
    apart: bool = False,
    setup: Setup | None = None,
    **settings: Any,
) -> Launch:
    """Launch a tool, or resume its launch with these settings, which are `Launch` fields.

    `apart` gives it a queue of its own, which no worker serves but the caller. Without a `setup`, the tool
    keeps the one that it has.
    """
    benchmark.refuse_if_archived()
    model = model.strip()
    api = api or ("anthropic" if model.startswith("claude") and "anthropic" in definition["apis"] else "")
    api = api or definition["apis"][0]
    base_url = base_url.strip().rstrip("/") or VENDORS[api][0]
    # A key goes to an unlisted address only when it is named.
    key_variable = key_variable.strip() or known_services().get(base_url, "")
    wanted = Launch(
        definition=definition, model=model, api=api, base_url=base_url, key_variable=key_variable, **settings
    )
    _check(wanted)
    assistant = f"{definition['label'] or definition['name']} {definition['version']}".strip()
    tool = tool_named(tool_name or f"{assistant} with {model}", user)
    if not (tool.model or tool.version or tool.submissions.exists()):
        tool.model, tool.version, tool.mode = model, definition["version"][:100], "headless"
        tool.save()
    if setup is not None:
        set_setup(tool, setup)
    earlier = Launch.objects.select_for_update().filter(benchmark=benchmark, tool=tool).first()
    wanted.benchmark, wanted.tool, wanted.user = benchmark, tool, user
    wanted.task_ids = [task.pk for task in tasks]
    if earlier:
        _check_same_tool(earlier, wanted)
        wanted.pk, wanted.round, wanted.created_at = earlier.pk, earlier.round + 1, earlier.created_at
        wanted.task_ids = (
            sorted({*wanted.task_ids, *earlier.task_ids}) if is_running(earlier) else wanted.task_ids
        )
    wanted.save()
    if apart:
        wanted.queue = f"launch-{wanted.pk}"
        wanted.save()
    return _go_on(wanted)


@transaction.atomic
def resume(launch: Launch, budget_usd: float | None = None) -> Launch:
    """Try the attempts that have no result yet. What has one is not paid for again."""
    launch = Launch.objects.select_for_update().get(pk=launch.pk)
    launch.state, launch.reason, launch.queue = Launch.State.RUNNING, "", Queue.EPISODES
    launch.round += 1
    launch.budget_usd = launch.budget_usd if budget_usd is None else budget_usd
    _check(launch)
    launch.save()
    return _go_on(launch)


def cancel(launch: Launch) -> None:
    Launch.objects.filter(pk=launch.pk, state=Launch.State.RUNNING).update(state=Launch.State.CANCELLED)
    for run in Run.objects.filter(episode__launch=launch, status__in=Run.OPEN):
        run_lifecycle.cancel(run)


def is_running(launch: Launch) -> bool:
    return launch.state == Launch.State.RUNNING


def is_busy(launch: Launch) -> bool:
    """Whether attempts are still being made or graded."""
    running = Launch.objects.filter(pk=launch.pk, state=Launch.State.RUNNING).exists()
    return running or launch.episodes.filter(submission__run__status__in=Run.OPEN).exists()


def spent(launch: Launch) -> float | None:
    return launch.episodes.aggregate(total=Sum("cost_usd"))["total"]


@dataclass(frozen=True)
class Attempt:
    task: Task
    sample: int
    episode: Episode | None  # The latest.

    @property
    def done(self) -> bool:
        submission = self.episode and self.episode.submission
        if not self.episode or not submission or self.episode.run.verdict == Verdict.ERROR:
            return False
        if submission.run_id == self.episode.run_id and not (submission.verdict or self.episode.run.is_open):
            return False  # It was judged in its own sandbox, on tests that have changed since.
        return not (submission.outdated or submission.withdrawn or _is_orphan(submission))


def _is_orphan(submission: Submission) -> bool:
    """Whether it stopped counting because a checkpoint under it was withdrawn."""
    parent = None if submission.counted else submission.parent
    return parent is not None and (parent.withdrawn or _is_orphan(parent))


def attempts_of(launch: Launch) -> list[Attempt]:
    """Every task's first attempt comes before any task's second."""
    episodes = launch.episodes.select_related("run", "submission__run").order_by("pk")
    latest = {(episode.task_id, episode.sample): episode for episode in episodes}
    wanted = set(launch.task_ids)
    tasks = [task for task in launch.benchmark.tasks.in_use() if task.pk in wanted]
    return [
        Attempt(task, sample, latest.get((task.pk, sample)))
        for sample in range(launch.attempts)
        for task in tasks
    ]


@transaction.atomic
def advance(launch_id: int) -> None:
    """Fill the launch's free places with its next attempts, or end it when nothing is left to start."""
    launch = Launch.objects.select_for_update(no_key=True).get(pk=launch_id)
    if not is_running(launch):
        return
    under_way = launch.episodes.filter(run__status__in=Run.OPEN).count()
    attempts = attempts_of(launch)
    ready = list(islice(_ready(launch, attempts), launch.concurrency))
    halt = _reason_to_halt(launch) if ready else ""
    starting = [] if halt else ready[: max(launch.concurrency - under_way, 0)]
    for attempt, parent in starting:
        validating.request_validation(attempt.task)
        run = queue.enqueue(
            launch.benchmark,
            RunKind.ASSISTANT,
            user=launch.user,
            version_id=attempt.task.version_id,
            queue=launch.queue,
        )
        launch.episodes.create(
            run=run,
            task=attempt.task,
            tool_id=launch.tool_id,
            sample=attempt.sample,
            parent_id=parent,
            round=launch.round,
        )
    if not under_way and not starting:
        left = [each for each in attempts if not each.done and each.task.state != Task.State.QUARANTINED]
        launch.state = Launch.State.STOPPED if left else Launch.State.FINISHED
        launch.reason = halt or ("Some attempts have no result. Resume to try them again." if left else "")
        launch.save(update_fields=["state", "reason"])


def _go_on(launch: Launch) -> Launch:
    Run.objects.filter(episode__launch=launch, status=Run.Status.QUEUED).update(queue=launch.queue)
    advance(launch.pk)
    launch.refresh_from_db()
    return launch


def _ready(launch: Launch, attempts: list[Attempt]) -> Iterator[tuple[Attempt, int | None]]:
    """The attempts that could start now, each with the submission that it builds on."""
    links: dict[tuple[str, int], list[Attempt]] = {}
    for attempt in sorted(attempts, key=lambda attempt: attempt.task.position):
        links.setdefault((attempt.task.chain, attempt.sample), []).append(attempt)
    for attempt in attempts:
        task, episode = attempt.task, attempt.episode
        if attempt.done or (episode and (episode.run.is_open or episode.round == launch.round)):
            continue
        if not task.chain:
            if task.state != Task.State.QUARANTINED:
                yield attempt, None
            continue
        before = [link for link in links[task.chain, attempt.sample] if link.task.position < task.position]
        if not before:
            yield attempt, None
        elif before[-1].done and before[-1].episode:
            yield attempt, before[-1].episode.submission_id


def _reason_to_halt(launch: Launch) -> str:
    if launch.budget_usd is not None and (spent(launch) or 0) >= launch.budget_usd:
        return f"The budget of ${launch.budget_usd:g} is spent. Raise it to go on."
    ended = Run.objects.filter(
        episode__launch=launch, episode__round=launch.round, status=Run.Status.FINISHED
    )
    last = list(ended.order_by("-finished_at")[:ERRORS_THAT_STOP])
    if [run.verdict for run in last] == [Verdict.ERROR] * ERRORS_THAT_STOP:
        return f"{ERRORS_THAT_STOP} attempts in a row ended in an error. The last: {last[0].reason}"
    return ""


def _check(launch: Launch) -> None:
    definition = launch.definition
    if not re.fullmatch(r"[\w@][\w.:/@+\[\]-]{0,149}", launch.model):
        raise InputError(f"{launch.model[:60]!r} is not a model's name. Give it as its service spells it.")
    if launch.api not in definition["apis"]:
        raise InputError(f"{definition['name']} speaks only the {' or '.join(definition['apis'])} API.")
    if definition["needs_install"] and not definition["install"]:
        raise InputError(f"{definition['name']} has no package. Give the commands that install it.")
    if not _is_plain_address(launch.base_url):
        raise InputError("The base URL must be an http or https address, with no password and no query.")
    if not re.fullmatch(r"([A-Z][A-Z0-9_]{0,80}_(API_KEY|TOKEN))?", launch.key_variable):
        raise InputError("Give the name of the key's variable, never the key. It ends in _API_KEY or _TOKEN.")
    for name, most in RANGES.items():
        if (value := getattr(launch, name)) is not None and not 1 <= value <= most:
            raise InputError(f"{name.replace('_', ' in ').capitalize()} must be from 1 to {most}.")
    caps = [cap for cap in (launch.max_cost_usd, launch.budget_usd) if cap is not None]
    if 0 in caps or not all(0 <= amount < math.inf for amount in [*caps, *launch.prices.values()]):
        raise InputError("Prices must not be negative, and spending caps must be above zero.")
    from evaluations.pricing import Tariff  # Here, because its price list is slow to load.

    if (caps or launch.prices) and not Tariff(launch.model, launch.base_url, launch.prices).is_known:
        raise InputError(
            f"No price is listed for {launch.model}, "
            "so counting cost needs both the input price and the output price."
        )


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return reachable and "@" not in parts.netloc and bool(re.fullmatch(r"[!-\"$->@-~]{1,500}", url))


def _check_same_tool(earlier: Launch, wanted: Launch) -> None:
    """One leaderboard row must not mix results of different set-ups."""
    if not any(attempt.done for attempt in attempts_of(earlier)) and not is_running(earlier):
        return
    for name, words in (("model", "model"), ("definition", "assistant"), ("open_network", "network setting")):
        if getattr(earlier, name) != getattr(wanted, name):
            raise InputError(f"{earlier.tool} was launched here with another {words}. Give a new tool name.")
