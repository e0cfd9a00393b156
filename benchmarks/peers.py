"""Times the tests alone, and other graders, on the library's patches."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks.library import INSTALL, TARGET, TESTS, Library
from workers.sandboxes.docker.backend import CA_PATH
from workers.sandboxes.snapshots.install_settings import install_network

PYTEST = f"pytest {' '.join(TESTS)}"
PYTEST_WITH_REPORT = f"{PYTEST} --junitxml=/tmp/report.xml"
INSTALL_TIME = "/install-nanoseconds"  # A file in the installed image.
PINS = {"swebench": "swebench==5.0.2", "harbor": "harbor==0.26.0"}


@dataclass(frozen=True)
class Timing:
    resolved: bool
    seconds: float
    seconds_before_teardown: float | None = None


def run(*command: object, **options: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)  # type: ignore[call-overload]
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed: {(done.stdout + done.stderr)[-1500:]}")
    return done.stdout


def timed(command: str = PYTEST_WITH_REPORT) -> str:
    """A script that prints the command's exit code and the nanoseconds that it took."""
    return f"a=$(date +%s%N); code=0; ({command}) > /tmp/log || code=$?; echo $code $(($(date +%s%N) - a))"


@contextmanager
def installed_image(library: Library) -> Iterator[str]:
    """The library at /testbed, installed and compiled to bytecode, as the peers' own images would be."""
    name = f"goldrun-bench-{os.getpid()}"
    bundle = os.environ.get("GOLDRUN_CA_BUNDLE")
    install = f"a=$(date +%s%N) && {INSTALL} && echo $(($(date +%s%N) - a)) > {INSTALL_TIME}"
    script = f"chown -R 0 /testbed && cd /testbed && {install} && python3 -m compileall -q src tests"
    options = ["--env", "PIP_BREAK_SYSTEM_PACKAGES=1", *(["--env", f"PIP_CERT={CA_PATH}"] if bundle else [])]
    image = os.environ.get("GOLDRUN_DEFAULT_IMAGE", "python:3.12")
    run(
        "docker",
        "create",
        "--name",
        name,
        "--network",
        install_network(),
        *options,
        image,
        "sh",
        "-c",
        script,
    )
    try:
        run("docker", "cp", library.folder, f"{name}:/testbed")
        if bundle:
            run("docker", "cp", "--follow-link", bundle, f"{name}:{CA_PATH}")
        run("docker", "start", "--attach", name)
        run("docker", "commit", "--change", "WORKDIR /testbed", "--change", 'CMD ["sh"]', name, name)
    finally:
        run("docker", "rm", "--force", name)
    try:
        yield name
    finally:
        run("docker", "rmi", "--force", name)


def program(name: str, peers: Path) -> Path:
    """A peer's `bin` folder, in a virtual environment of its own. Harbor needs Python 3.12."""
    if not (peers / name / "bin").exists():
        python = (
            sys.executable if sys.version_info >= (3, 12) or name != "harbor" else shutil.which("python3.12")
        )
        if not python:
            raise RuntimeError("Harbor needs python3.12 on the PATH.")
        run(python, "-m", "venv", peers / name)
        run(peers / name / "bin" / "pip", "install", PINS[name])
    return peers / name / "bin"


def tests_alone(library: Library, image: str, number: int, command: str = PYTEST_WITH_REPORT) -> Timing:
    """Timed inside a new container, once the patch and the hidden tests are in place."""
    patches = (library.patch(number)[0] + library.test_patch).decode()
    said = run(
        "docker",
        "run",
        "-i",
        "--rm",
        "--network=none",
        image,
        "sh",
        "-c",
        f"git apply || exit; {timed(command)}",
        input=patches,
    )
    code, nanoseconds = said.split()
    return Timing(code == "0", int(nanoseconds) / 1e9)


def reinstalling(library: Library, folder: Path, number: int) -> Timing:
    """LiveSWEBench's way: no container, but a new environment and a new install for every patch."""
    checkout = folder / f"reinstall-{number}"
    run("git", "clone", library.folder, checkout)
    started = time.monotonic()
    run("git", "apply", cwd=checkout, input=(library.patch(number)[0] + library.test_patch).decode())
    script = (
        f"{sys.executable} -m venv .venv && . .venv/bin/activate && {INSTALL} && {{ {PYTEST}; echo $?; }}"
    )
    return Timing(run("sh", "-c", script, cwd=checkout).split()[-1] == "0", time.monotonic() - started)


def swebench(library: Library, image: str, folder: Path, peers: Path, number: int) -> Timing:
    """From the first line of the instance's log to the last, so its own start-up is left out."""
    script = (
        "#!/bin/bash\nset -uxo pipefail\ncd /testbed\n"
        f"git apply - <<'PATCH'\n{library.test_patch.decode()}PATCH\n"
        f": '>>>>> Start Test Output'\n{PYTEST} -rA\n: '>>>>> End Test Output'\n"
    )
    row = library.row() | {
        "image": image,
        "version": "1",
        "eval_script": script,
        "eval_type": "pass_and_fail",
        "log_parser": "parse_log_pytest",
        "FAIL_TO_PASS": [TARGET],
        "PASS_TO_PASS": [f"{TESTS[0]}::test_length_max"],
    }
    answer = {
        "instance_id": "library-1",
        "model_name_or_path": "m",
        "model_patch": library.patch(number)[0].decode(),
    }
    (folder / "swe-rows.json").write_text(json.dumps([row]))
    (folder / "swe-answers.json").write_text(json.dumps([answer]))
    files = ["--dataset_name", "swe-rows.json", "--predictions_path", "swe-answers.json"]
    harness = [program("swebench", peers) / "python", "-m", "swebench.harness.run_evaluation", *files]
    run(
        *harness, "--run_id", number, "--max_workers", 1, cwd=folder, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    logs = next(folder.glob(f"logs/*/{number}/m/library-1"))
    stamped = re.findall(r"(?m)^(\d{4}-\S+ \S+) - \w+ - (.*)", (logs / "run_instance.log").read_text())
    times = [datetime.fromisoformat(stamp.replace(",", ".")) for stamp, _ in stamped]
    teardown = next(at for at, (_, text) in zip(times, stamped, strict=True) if "stop container" in text)
    resolved = json.loads((logs / "report.json").read_text())["library-1"]["resolved"]
    return Timing(resolved, (times[-1] - times[0]).total_seconds(), (teardown - times[0]).total_seconds())


def harbor(library: Library, image: str, folder: Path, peers: Path, number: int) -> Timing:
    """The trial's own times, with the patch as the oracle agent's solution."""
    task = folder / f"harbor-{number}" / "library"
    reward = f"{PYTEST}\necho $(($? == 0)) > /logs/verifier/reward.txt"
    files = {
        "instruction.md": "Mend the fault.\n",
        "task.toml": f'[environment]\ndocker_image = "{image}"\nworkdir = "/testbed"\n',
        "environment/.keep": "",
        "solution/fix.patch": library.patch(number)[0].decode(),
        "solution/solve.sh": "#!/bin/bash\ngit apply /solution/fix.patch\n",
        "tests/test.patch": library.test_patch.decode(),
        "tests/test.sh": f"#!/bin/bash\ngit apply /tests/test.patch\n{reward}\n",
        "../offline.yaml": "services: {main: {network_mode: none}}\n",
    }
    task.mkdir(parents=True)
    for name, text in files.items():
        (task / name).parent.mkdir(exist_ok=True)
        (task / name).write_text(text)
    job = ["--path", task, "--agent", "oracle", "-o", task.parent / "jobs", "-n", 1]
    offline = ["--extra-docker-compose", task.parent / "offline.yaml"]
    run(
        program("harbor", peers) / "harbor",
        "run",
        "-y",
        *job,
        *offline,
        env=os.environ | {"HARBOR_TELEMETRY": "0"},
    )
    result = json.loads(next(task.parent.glob("jobs/*/*/result.json")).read_text())
    if not result["verifier_result"]:
        raise RuntimeError(f"Harbor gave no reward: {result['exception_info']['exception_message'][-800:]}")
    stamps = (result["started_at"], result["finished_at"], result["verifier"]["finished_at"])
    started, finished, verified = map(datetime.fromisoformat, stamps)
    resolved = result["verifier_result"]["rewards"]["reward"] == 1
    return Timing(resolved, (finished - started).total_seconds(), (verified - started).total_seconds())
