"""The job in which a headless assistant makes one attempt."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from evaluations.configuration import variable
from evaluations.errors import InputError, PlatformError
from evaluations.models import Validation
from evaluations.models.assistants import Episode, Launch
from evaluations.pricing import Tariff, Usage
from evaluations.sandbox import Command
from evaluations.services.assistants.prompts import episode_prompt
from evaluations.services.storage import assets
from evaluations.setups import REASONING_EFFORT
from evaluations.verdicts import Cause, Judgement, Verdict
from workers.assistants import toolkit
from workers.assistants.definition import Definition
from workers.assistants.live import Live
from workers.assistants.relay import ModelService, Relay
from workers.assistants.tunnel import tunnel
from workers.claims import Claim

LEAST_MEMORY_MB = 4096
LEAST_PROCESSES = 1024
GRACE_SECONDS = 60
PLACEHOLDER_KEY = "added-by-the-relay"
PREAMBLE = 'echo $$ > "$GOLDRUN_SCRATCH/pid"; export PATH="$PATH:/opt/goldrun/bin"\n'
# Its process group, and then those of its descendants that left the group.
END_ASSISTANT = """
kill -s KILL -- "-$(cat pid)"
for process in /proc/[0-9]*; do
    grep -q GOLDRUN_PROMPT_FILE "$process/environ" && kill -s KILL "${process#/proc/}"
done
"""


def model_service(launch: Launch) -> ModelService:
    key = variable(launch.key_variable).strip() if launch.key_variable else ""
    if launch.key_variable and not key:
        raise InputError(f"{launch.key_variable} is not set in the worker's environment.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{launch.key_variable} holds characters that no key has.")
    return ModelService(launch.base_url, launch.model, key)


def run_assistant(claim: Claim) -> None:
    live = Live(claim)
    launch = live.episode.launch
    assert launch
    definition, service = Definition(**launch.definition), model_service(launch)
    validation = live.validation()
    if validation.state == Validation.State.QUARANTINED and not live.version.task.chain:
        return claim.finish(reason=f"The task is quarantined, so it was not tried. {validation.reason}")
    recipe = live.content.recipe
    resources = {
        "memory_mb": max(recipe.memory_mb, LEAST_MEMORY_MB),
        "processes": max(recipe.processes, LEAST_PROCESSES),
    }
    volumes = {toolkit.ROOT: toolkit.install(live.bench, definition, recipe.platform)}
    with live.opened(resources, network=launch.open_network, volumes=volumes, ignore=definition.ignore):
        meter = _Meter(live.episode, launch)
        relay = Relay(
            service,
            open_network=live.open_network,
            on_usage=meter.add,
            reasoning_effort=live.setup.settings.get(REASONING_EFFORT, ""),
        )
        _attempt(live, launch, definition, relay, meter)


def _attempt(live: Live, launch: Launch, definition: Definition, relay: Relay, meter: "_Meter") -> None:
    seconds = launch.timeout_seconds or live.task_type.work_seconds(live.content)
    scratch = f"{live.sandbox.scratch}/assistant"
    settings = {f"GOLDRUN_SETTING_{name.upper()}": value for name, value in live.setup.settings.items()}
    prompt = episode_prompt(live.version, live.episode.tool).encode()
    live.sandbox.exec(Command(f"mkdir -m 777 {scratch} && cat > {scratch}/prompt.md", 60, stdin=prompt), len)
    with (
        tunnel(live.bench.backend, live.sandbox, relay.serve) as port,
        _ending(live, relay, seconds, scratch),
    ):
        command = Command(
            PREAMBLE + definition.command,
            seconds + GRACE_SECONDS,
            env=_environment(launch, port, scratch) | definition.env | settings,
            user=live.user,
        )
        ended = live.bench.run(live.sandbox, definition.label or definition.name, command)
    details = {"transcript": assets.save_bytes(bytes(relay.transcript)), "price_source": meter.source}
    failure = relay.failure
    if not failure and not relay.answers:
        failure = (
            f"The assistant ended with exit code {ended.code} and no answer from its model. See its log."
        )
    if failure:
        live.end(b"", "", None, Judgement(Verdict.ERROR, failure).run_fields(), **details)
    elif ended.limit:
        verdict = {"time": Verdict.TIMED_OUT, "memory": Verdict.OUT_OF_MEMORY}.get(ended.limit)
        reason = f"The assistant's sandbox reached its {ended.limit} limit."
        judgement = Judgement(verdict or Verdict.UNRESOLVED, reason, Cause.PAST_LIMIT)
        live.end(b"", "", None, judgement.run_fields(), seconds=live.seconds, **details)
    elif relay.cap:
        note = f"The assistant was stopped at its {relay.cap} cap, and its work so far was graded."
        live.hand_in(note, notes=note, **details)
    else:
        note = f"The assistant ended with exit code {ended.code}."
        live.hand_in(note, notes=note if ended.code else "", **details)


def _environment(launch: Launch, port: int, scratch: str) -> dict[str, str]:
    address = f"http://127.0.0.1:{port}"
    urls = {"openai": f"{address}/v1", "anthropic": address}
    return {
        "GOLDRUN_PROMPT_FILE": f"{scratch}/prompt.md",
        "GOLDRUN_SCRATCH": scratch,
        "GOLDRUN_MODEL": launch.model,
        "GOLDRUN_API": launch.api,
        "GOLDRUN_BASE_URL": urls[launch.api],
        "OPENAI_BASE_URL": urls["openai"],
        "OPENAI_API_BASE": urls["openai"],
        "OPENAI_API_KEY": PLACEHOLDER_KEY,
        "ANTHROPIC_BASE_URL": urls["anthropic"],
        "ANTHROPIC_API_BASE": urls["anthropic"],
        "ANTHROPIC_API_KEY": PLACEHOLDER_KEY,
    }


@contextmanager
def _ending(live: Live, relay: Relay, seconds: float, scratch: str) -> Iterator[None]:
    """End the assistant at a cap, but not its sandbox, which holds the work."""
    done = threading.Event()

    def watch() -> None:
        if not relay.must_end.wait(seconds):
            relay.cap = "time"
            relay.must_end.set()
        # An answer that has been paid for gets a moment to be acted on.
        if not done.wait(5 if relay.cap == "spending" else 0):
            with suppress(PlatformError):
                live.sandbox.exec(Command(END_ASSISTANT, GRACE_SECONDS, scratch, user=live.user), len)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        relay.must_end.set()
        watcher.join()


class _Meter:
    """Keeps the episode's totals in its row, where the page and the launch's budget see them at once."""

    def __init__(self, episode: Episode, launch: Launch) -> None:
        self._row = Episode.objects.filter(pk=episode.pk)
        self._launch = launch
        self._tariff = Tariff(launch.model, launch.base_url, launch.prices)
        self.source = ""  # Where its prices came from.
        self._totals: dict[str, float] = {}

    def add(self, usage: Usage | None) -> str:
        caps = [cap for cap in (self._launch.max_cost_usd, self._launch.budget_usd) if cap is not None]
        if usage is None:
            if caps:
                raise InputError("The model service reports no token counts, so no spending cap can be kept.")
            return ""
        amounts = {name: getattr(usage, name) for name in ("input_tokens", "cached_tokens", "output_tokens")}
        self.source = self._tariff.source_of(usage)
        for name, amount in (amounts | {"cost_usd": self._tariff.cost_of(usage)}).items():
            if amount is not None:
                self._totals[name] = self._totals.get(name, 0) + amount
        try:
            self._row.update(**self._totals)
        finally:
            connection.close()  # Each request has a thread of its own.
        return "spending" if caps and self._totals["cost_usd"] >= min(caps) else ""
