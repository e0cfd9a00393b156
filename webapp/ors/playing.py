"""The routes of an episode."""

import time
import uuid
from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db import transaction
from django.http import StreamingHttpResponse
from pydantic import ValidationError

from evaluations.models import Run, Submission
from evaluations.models.assistants import Call, Episode, Session
from evaluations.ors_tools import SUBMIT, TOOLS, tool_list
from evaluations.services.assistants import ors_sessions
from evaluations.services.assistants.prompts import episode_prompt
from evaluations.services.people import visibility
from evaluations.services.people.roles import Reader
from evaluations.verdicts import Verdict
from webapp.ors import events
from webapp.ors.access import Caller, Refused, route

KEEP_ALIVE_SECONDS = 5
SLOWEST_POLL_SECONDS = 0.25


@route("POST")
def create_session(caller: Caller) -> StreamingHttpResponse:
    """Clients wrap every listing in a session, so an id alone costs nothing."""
    return _stream([events.event("task_id", str(uuid.uuid4())), events.event("end")])


@route("POST")
def create(caller: Caller) -> dict[str, str]:
    if not caller.token.tool:
        raise Refused(403, "This token names no tool. Make one with `goldrun token USER --tool_name NAME`.")
    spec, name = caller.body.get("task_spec"), caller.body.get("env_name") or caller.named_environment
    if (spec is None) == (caller.body.get("index") is None) or not isinstance(spec, dict | None):
        raise Refused(422, "Give either a task_spec from /tasks, or a split and an index.")
    if spec is None:
        caller.check_split()
    wanted = (
        {"index": caller.whole_number("index")} if spec is None else {"id": caller.whole_number("id", spec)}
    )
    with transaction.atomic():
        session, new = Session.objects.get_or_create(
            key=caller.session_key, defaults={"token": caller.token, "wanted": wanted}
        )
        if not new:
            raise Refused(400, "This session has had its episode. Ask /create_session for a new one.")
        ors_sessions.check_room(caller.token)
        if name:
            caller.begin(session, caller.benchmark(str(name)))
    return _sid(caller)


@route("POST")
def ping(caller: Caller) -> dict[str, str]:
    caller.live_session()
    return {"status": "ok"}


@route("POST")
def delete(caller: Caller) -> dict[str, str]:
    if session := caller.find_session():
        ors_sessions.close(session)
    return _sid(caller)


@route("GET")
def prompt(caller: Caller) -> list[dict[str, Any]]:
    version = caller.episode().run.version
    assert version
    return events.text_blocks(
        f"{episode_prompt(version, caller.episode().tool)}\n\nCall {SUBMIT} when you are done."
    )


@route("GET")
def task_tools(caller: Caller) -> dict[str, Any]:
    caller.episode()
    return {"tools": tool_list()}


@route("POST")
def call(caller: Caller) -> StreamingHttpResponse:
    episode = caller.episode()
    name, arguments = caller.body.get("name"), caller.body.get("input") or {}
    if handle := caller.body.get("task_id"):  # The client lost the stream, and the call must not run twice.
        known = str(handle).isdecimal() and len(str(handle)) < 18 and episode.calls.filter(pk=handle).first()
        return _stream(_follow(known) if known else [events.event("error", "There is no such call.")])
    if not isinstance(name, str) or name not in TOOLS:
        return _refuse("not_found", f"There is no tool {name!r}. The tools are: {', '.join(TOOLS)}.")
    try:
        checked = TOOLS[name].model_validate(arguments)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc'])) or 'input'}: {each['msg']}" for each in error.errors())
        return _refuse("input_validation", "; ".join(problems))
    over = not episode.run.is_open and episode.run.verdict != Verdict.ERROR
    if over or not (added := ors_sessions.add_call(episode, name, dict(checked))):
        return _refuse("episode_finished", "This episode has ended.")
    return _stream(_follow(added))


def _follow(call: Call) -> Iterator[bytes]:
    yield events.event("task_id", str(call.pk))
    pause, spoke_at = 0.01, time.monotonic()
    while (ending := _ending(call)) is None:
        time.sleep(pause)
        pause = min(pause * 1.2, SLOWEST_POLL_SECONDS)
        if time.monotonic() - spoke_at > KEEP_ALIVE_SECONDS:
            spoke_at = time.monotonic()
            ors_sessions.touch(call.episode.session)
            yield events.KEEP_ALIVE
    yield from ending


def _ending(call: Call) -> Iterable[bytes] | None:
    """None while there is no result yet."""
    episode = Episode.objects.select_related("run", "submission__run").get(pk=call.episode_id)
    call.refresh_from_db(fields=["output", "exit_code"])
    if call.output is not None:
        text = bytes(call.output).decode(errors="replace")
        text += f"\n[Exit code {call.exit_code}]" if call.exit_code and call.name == "bash" else ""
        return events.result_events(events.success(text, {"exit_code": call.exit_code}))
    if episode.run.is_open:
        return None
    reader = episode.run.user or AnonymousUser()
    if episode.run.status == Run.Status.CANCELLED or not episode.submission:
        return [
            events.event("error", visibility.reason_for(reader, episode.run) or "This episode has ended.")
        ]
    return _reward(reader, episode.submission)


def _reward(reader: Reader, submission: Submission) -> Iterable[bytes] | None:
    if visibility.hides_result(reader, submission):
        return events.result_events(
            events.success(visibility.SEALED, {"submission": submission.pk}, finished=True)
        )
    run = submission.run
    if run is None or run.is_open:
        return None
    result = visibility.result_for(reader, submission)
    # A zero would teach the client that its answer was wrong, which nobody knows.
    if result.verdict in ("", Verdict.ERROR):
        return [events.event("error", f"There is no reward. {result.reason}")]
    verdict = Verdict(result.verdict)
    metadata = {"verdict": verdict, "submission": submission.pk, "counted": submission.counted}
    reward = 1.0 if verdict == Verdict.RESOLVED else 0.0
    return events.result_events(
        events.success(f"{verdict.label}. {result.reason}", metadata, reward, finished=True)
    )


def _refuse(reason: str, message: str) -> StreamingHttpResponse:
    return _stream(events.result_events(events.refusal(reason, message)))


def _stream(content: Iterable[bytes]) -> StreamingHttpResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(content, content_type="text/event-stream", headers=headers)


def _sid(caller: Caller) -> dict[str, str]:
    return {"sid": caller.request.headers["X-Session-ID"]}
