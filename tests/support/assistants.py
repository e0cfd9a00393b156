"""Launching assistants against the scripted model service, with a real worker and real containers."""

from dataclasses import asdict
from functools import partial

import pytest

from tests.support.model_server import Turn
from tests.support.shop import BASE, FIX, until

wait_until = partial(until, seconds=300)  # An assistant may have to be installed first.

FIXED_PRICES = BASE["shop/prices.py"].replace("    return", FIX + "    return")
FIX_COMMAND = f"cat > shop/prices.py <<'END'\n{FIXED_PRICES}END"

# The smallest real assistant: it asks its model once, and runs the answer.
OBEDIENT = """/opt/goldrun/venv/bin/python - <<'END'
import json, os, subprocess, urllib.request
messages = [{"role": "user", "content": open(os.environ["GOLDRUN_PROMPT_FILE"]).read()}]
body = json.dumps({"model": os.environ["GOLDRUN_MODEL"], "messages": messages}).encode()
reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
raise SystemExit(subprocess.call(["bash", "-c", reply["choices"][0]["message"]["content"]]))
END"""


def script_for(assistant, command, path="", content=""):
    """What a model says to have this assistant run `command`. Aider, which runs none, is given the file."""
    if assistant == "aider":
        return [Turn(f"{path}\n```\n{content}```\n")]
    if assistant == "mini-swe-agent":
        commands = (command, "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
        return [Turn("Next.", "bash", {"command": each}) for each in commands]
    tool, arguments = {
        "claude-code": ("Bash", {"command": command}),
        "codex": ("exec_command", {"cmd": command}),
        "openhands": ("terminal", {"command": command, "security_risk": "LOW"}),
    }[assistant]

    def reply(request):
        acted = any(mark in str(request) for mark in ("'call_", "'toolu_"))
        return Turn("Next.", tool, arguments) if request.get("tools") and not acted else Turn()

    return reply


def finished(launch):
    from evaluations.services.assistants import launches

    wait_until(lambda: not launches.is_busy(launch))
    launch.refresh_from_db()
    return launch


@pytest.fixture
def in_docker(docker_image, monkeypatch):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", docker_image)


@pytest.fixture
def start_launch(model_server):
    from evaluations.services.assistants import launches
    from workers.assistants.definition import Definition, find_definition

    def start(tasks, assistant="", **settings):
        definition = find_definition(assistant) if assistant else Definition("command", OBEDIENT)
        service = {"model": "scripted", "base_url": model_server.url, "key_variable": "SCRIPTED_API_KEY"}
        return launches.start(tasks[0].benchmark, tasks, definition=asdict(definition), **service | settings)

    return start
