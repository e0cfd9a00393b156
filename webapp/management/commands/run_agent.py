"""`goldrun run-agent`: a headless assistant over a benchmark."""

import time
from argparse import ArgumentParser
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from evaluations.errors import InputError, PlatformError
from evaluations.models import Run
from evaluations.models.assistants import Launch
from evaluations.run_kinds import RunKind, traits_of
from evaluations.services.assistants import launches
from evaluations.setups import Setup
from evaluations.task_types import live_task_types
from evaluations.text import decode_text
from evaluations.verdicts import Verdict
from webapp.commandline.base import GoldrunCommand, add_flag, find_benchmark
from webapp.commandline.results import result_fields
from workers.assistants.definition import APIS, Definition, find_definition

POLL_SECONDS = 0.25
PRICES = ("input", "cached", "output")
USAGE = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "price_source", "seconds")


class Command(GoldrunCommand):
    help = "Run a headless assistant over a benchmark and grade its work. Run it again to resume."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "assistant",
            nargs="?",
            help="aider, claude-code, codex, mini-swe-agent, openhands, swe-agent, or your own TOML file",
        )
        parser.add_argument("--command", dest="script", help="a shell command of your own, as the assistant")
        add_flag(parser, "install", action="append", help="a command that installs it; repeatable")
        add_flag(parser, "benchmark", metavar="SLUG")
        add_flag(parser, "model", required=True, help="as its service spells it")
        add_flag(parser, "api", choices=APIS, default="", help="the API that the service speaks")
        add_flag(parser, "base_url", default="", help="the service's address, if it is not the vendor's")
        add_flag(parser, "key_variable", default="", help="the worker's variable that holds the key")
        add_flag(parser, "tool_name", default="", help="its leaderboard row; by default assistant and model")
        add_flag(parser, "task", action="append", default=[], help="a key or a glob; repeatable")
        add_flag(parser, "task_type", choices=live_task_types(), default="")
        add_flag(parser, "attempts", type=int, default=1, help="for each task (default 1)")
        add_flag(parser, "concurrency", type=int, default=2, help="attempts at once (default 2)")
        add_flag(
            parser, "timeout_seconds", type=int, help="for one attempt (default 1800, or the task's own)"
        )
        for kind in PRICES:
            add_flag(parser, f"{kind}_price", type=float, help=f"dollars for a million {kind} tokens")
        add_flag(parser, "max_cost_usd", type=float, help="stop an attempt once it has cost this much")
        add_flag(parser, "budget_usd", type=float, help="start no attempt once all have cost this much")
        add_flag(parser, "open_network", action="store_true", help="give the sandbox a network")
        add_flag(
            parser,
            "instructions",
            action="append",
            default=[],
            metavar="[PATH=]FILE",
            help="an instruction file to put in the workspace, under its own name or PATH; repeatable",
        )
        add_flag(parser, "prompt_prefix", default="", help="words that go before every prompt")
        add_flag(
            parser, "setting", action="append", default=[], help="such as reasoning_effort=high; repeatable"
        )
        add_flag(parser, "repeat_days", type=int, help="have the scheduler launch it on new tasks this often")

    def run(self, **options: Any) -> None:
        from workers.assistants.live import require_docker
        from workers.jobs.headless import model_service
        from workers.process.waiting import OwnRuns

        benchmark = find_benchmark(options["benchmark"])
        tasks = launches.choose_tasks(benchmark, options["task"], options["task_type"])
        names = "model api base_url key_variable tool_name attempts concurrency timeout_seconds open_network"
        chosen = {
            name: options[name]
            for name in (*names.split(), "max_cost_usd", "budget_usd", "task_type", "repeat_days")
        }
        chosen |= {"task_patterns": options["task"], "setup": _setup(options)}
        prices = {kind: options[f"{kind}_price"] for kind in PRICES if options[f"{kind}_price"] is not None}
        # With no Redis the work is this process's own: a server beside it may not have the key.
        here = not settings.REDIS_URL
        with transaction.atomic():
            launch = launches.start(
                benchmark, tasks, definition=asdict(_definition(options)), prices=prices, apart=here, **chosen
            )
            if here:
                require_docker(benchmark)
                model_service(launch)
        self.progress(f"{launch.tool}: {launch.get_absolute_url()}")
        with ExitStack() as stack:
            if here:
                stack.enter_context(_slots_for(launch))
            try:
                self._follow(launch, here)
            except (KeyboardInterrupt, PlatformError):
                launches.cancel(launch)
                self.progress("Cancelled. The same command resumes it.")
                raise
        with OwnRuns() as own:
            own.wait_for_regrades(self.progress, launch.episodes.values_list("run__version", flat=True))
        self._report(launch)

    def _follow(self, launch: Launch, here: bool) -> None:
        from workers.process.waiting import HoldUp

        shown, hold_up = "", HoldUp(launch.benchmark.runs.all(), self.progress, may_give_up=here)
        while launches.is_busy(launch):
            time.sleep(POLL_SECONDS)
            hold_up.look()
            ended = launch.episodes.filter(round=launch.round, run__status=Run.Status.FINISHED).count()
            if ended and (line := f"Attempts ended: {ended}") != shown:
                self.progress(shown := line)
        launch.refresh_from_db()

    def _report(self, launch: Launch) -> None:
        failed = False
        for attempt in launches.attempts_of(launch):
            submission = attempt.episode and attempt.episode.submission
            if submission and submission.run:
                fields = result_fields(submission, submission.run) | {
                    n: getattr(submission, n) for n in USAGE
                }
                shown = (
                    "task",
                    "task_type",
                    "verdict",
                    "input_tokens",
                    "output_tokens",
                    "cost_usd",
                    "reason",
                )
                self.row(fields, {name: fields[name] for name in shown})
                failed |= submission.verdict == Verdict.ERROR
        if failed:
            raise PlatformError(f"{launch.reason or 'Some attempts could not be graded.'}")
        if launch.state != Launch.State.FINISHED:
            self.progress(launch.reason or "The launch was cancelled.")


def _setup(options: dict[str, Any]) -> Setup | None:
    if not (options["instructions"] or options["prompt_prefix"] or options["setting"]):
        return None
    files = []
    for given in options["instructions"]:
        path, _, file = (Path(given).name, "", given) if Path(given).is_file() else given.rpartition("=")
        try:
            files.append((path, decode_text(Path(file).read_bytes(), file)))
        except OSError as error:
            raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    return Setup.checked(files, options["prompt_prefix"], options["setting"])


def _definition(options: dict[str, Any]) -> Definition:
    if bool(options["assistant"]) == bool(options["script"]):
        raise InputError("Name one assistant, such as aider, or give a --command of your own.")
    definition = find_definition(options["assistant"]) if options["assistant"] else None
    definition = definition or Definition("command", options["script"], "Own command")
    return replace(definition, install=[*definition.install, *(options["install"] or [])])


def _slots_for(launch: Launch) -> Any:
    from workers.process.slots import Slots

    @lru_cache(maxsize=1)
    def ours(moment: int) -> tuple[set[int | None], set[int | None]]:
        """Read once a moment, however many runs of other people are queued."""
        rows = list(launch.episodes.values_list("run__version", "submission__run"))
        return {version for version, _ in rows}, {run for _, run in rows}

    def wanted(pk: int, kind: str, version_id: int | None) -> bool:
        versions, gradings = ours(int(time.monotonic() / POLL_SECONDS))
        awaited = traits_of(kind).validates and version_id in versions
        return kind == RunKind.ASSISTANT or pk in gradings or awaited

    return Slots(wanted, episodes=0, **{launch.queue: launch.concurrency})
