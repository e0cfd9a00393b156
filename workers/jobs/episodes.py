"""The job that keeps an ORS episode's sandbox alive and answers its tool calls."""

import json
from datetime import timedelta

from django.utils import timezone

from evaluations.configuration import configured
from evaluations.errors import PlatformError
from evaluations.models.assistants import Call, Session
from evaluations.ors_tools import SUBMIT, TOOLS
from evaluations.services.assistants import ors_sessions
from evaluations.services.assistants.prompts import episode_prompt
from evaluations.services.storage import assets
from workers.assistants.live import Live
from workers.assistants.metering import Transcript
from workers.assistants.tools import SandboxSpent, Tools
from workers.claims import Claim

SLOWEST_POLL_SECONDS = 0.25


def serve_episode(claim: Claim) -> None:
    live = Live(claim)
    transcript = Transcript()
    transcript.add("user", episode_prompt(live.version, live.episode.tool))
    if ending := _why_abandoned(live):
        if live.episode.calls.exists():
            raise PlatformError("The client gave up before a worker was free to answer it.")
        return live.end(b"", ending, notes=ending)
    resources = {"cpus": configured().episode_cpus, "memory_mb": configured().episode_memory_mb}
    with live.opened(resources):
        ending = _answer_calls(live, transcript)
        saved = assets.save_bytes(bytes(transcript))
        if ending:
            live.end(b"", ending, notes=ending, transcript=saved, seconds=live.seconds)
        else:
            live.hand_in("The client handed in its answer.", transcript=saved)


def _answer_calls(live: Live, transcript: Transcript) -> str:
    """Returns why the episode ended with no answer, or "" once the answer is to be handed in."""
    tools = Tools(live.sandbox, live.claim.stop, live.user)
    waiting = Call.objects.filter(episode=live.episode, exit_code=None).order_by("pk")
    pause = 0.01
    with live.claim.open("Tool calls") as log:
        while True:
            call = waiting.first()
            if call and call.name == SUBMIT:
                return ""
            if ending := _why_abandoned(live):
                return ending
            if call is None:
                live.claim.stop.wait(pause)
                live.claim.check()
                pause = min(pause * 1.2, SLOWEST_POLL_SECONDS)
                continue
            transcript.add("assistant", f"> {call.name} {call.arguments}")
            log.write(f"> {call.name} {call.arguments}\n".encode())
            try:
                answer = tools.use(TOOLS[call.name].model_construct(**json.loads(call.arguments)))
            except SandboxSpent as spent:
                return str(spent)
            waiting.filter(pk=call.pk).update(output=answer.output, exit_code=answer.exit_code)
            transcript.add("tool", answer.output.decode(errors="replace"))
            log.write(answer.output + b"\n")
            pause = 0.01


def _why_abandoned(live: Live) -> str:
    session = Session.objects.filter(episode=live.episode).first()
    if session is None or session.closed:
        return "The client left without an answer."
    idle, longest = ors_sessions.idle_seconds(), configured().episode_minutes
    if timezone.now() - session.seen_at > timedelta(seconds=idle):
        ors_sessions.close(session)
        return f"The episode expired: the client was silent for {idle} seconds."
    if live.seconds > longest * 60:
        return f"The episode expired: it had no answer after {longest} minutes."
    return ""
