"""Starts the real Dockerfile and docker-compose.yml, on images that need no registry, and grades patches."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time

import pytest
import requests

from tests.support.needs import missing
from tests.support.shop import RIGHT, ROOT, WRONG

pytestmark = [pytest.mark.docker, pytest.mark.timeout(1500)]

BASE_IMAGE, IMAGE = "goldrun-test/trusting", "goldrun-test/goldrun"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-4000:].decode(errors="replace")
    return done.stdout


def compose_program():
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    if not shutil.which("docker") or subprocess.run(["docker", "compose"], capture_output=True).returncode:
        missing("Docker Compose")
    return ["docker", "compose"]


def build_image(docker_image, folder):
    """On a base that trusts the same authorities as installs do, the way a team behind a proxy would."""
    network = os.environ.get("GOLDRUN_INSTALL_NETWORK") or "default"
    build = ["docker", "build", "--force-rm", "--network", network]
    env = os.environ | {"DOCKER_BUILDKIT": "0"}
    dockerfile = f"FROM {docker_image}\n"
    folder.mkdir()
    if bundle := os.environ.get("GOLDRUN_CA_BUNDLE"):
        shutil.copyfile(bundle, folder / "ca.pem")
        dockerfile += "COPY ca.pem /etc/\nENV PIP_CERT=/etc/ca.pem\n"
    (folder / "Dockerfile").write_text(dockerfile)
    run(*build, "--tag", BASE_IMAGE, folder, env=env)
    run(*build, "--tag", IMAGE, "--build-arg", f"BASE_IMAGE={BASE_IMAGE}", ROOT, env=env)


@pytest.fixture
def compose(docker_image, services_image, tmp_path):
    program = compose_program()
    build_image(docker_image, tmp_path / "base")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = "{}:{}".format(*free.getsockname())
    settings = {
        "GOLDRUN_IMAGE": IMAGE,
        "GOLDRUN_POSTGRES_IMAGE": services_image,
        "GOLDRUN_REDIS_IMAGE": services_image,
        "GOLDRUN_DEFAULT_IMAGE": docker_image,
        "GOLDRUN_DOCKER_SOCKET": os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix(
            "unix://"
        ),
        "GOLDRUN_BIND": address,
        "GOLDRUN_CONCURRENCY": "1",
    }
    project = tmp_path / "project"
    project.mkdir()
    shutil.copy(ROOT / "docker-compose.yml", project)
    (project / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    # The sample's many runs would come first.
    no_sample = {"services": {"web": {"command": "goldrun serve --no-worker --host 0.0.0.0 --no-sample"}}}
    (project / "docker-compose.override.yml").write_text(json.dumps(no_sample))
    env = {name: value for name, value in os.environ.items() if not name.startswith("GOLDRUN_")}
    env["COMPOSE_PROJECT_NAME"] = f"compose-test-{secrets.token_hex(4)}"

    def compose(*arguments, **options):
        return run(*program, *arguments, cwd=project, env=env, **options).decode()

    compose.url = f"http://{address}"
    try:
        yield compose
    finally:
        print(compose("logs", "--tail", "40"))
        compose("down", "--volumes")


def test_a_team_starts_it_grades_patches_and_restores_a_backup(compose, shop, tmp_path):
    compose("up", "--no-build", "--wait", "--scale", "worker=2")
    running = [json.loads(line) for line in compose("ps", "--format", "json").splitlines()]
    assert sorted((each["Service"], each["Health"]) for each in running) == [
        (name, "healthy") for name in ("postgres", "redis", "scheduler", "web", "worker", "worker")
    ]
    inspected = json.loads(run("docker", "inspect", *(each["ID"] for each in running)))
    assert {
        each["Config"]["Labels"]["com.docker.compose.service"]
        for each in inspected
        if any(mount["Type"] == "bind" for mount in each["Mounts"])
    } == {"worker"}
    assert compose("exec", "-T", "web", "cat", "/secrets/postgres").strip() not in json.dumps(inspected)

    given = tmp_path / "given"
    shutil.copytree(shop.folder, given / "shop")
    _, config = shop.write_dataset(given)
    config.write_text(config.read_text().replace(str(shop.folder), "shop"))
    importing = (
        "tar -x -C /tmp && goldrun import /tmp/tasks.jsonl --benchmark shop --config /tmp/benchmark.toml"
    )
    archive = run("tar", "-c", "-C", given, *os.listdir(given))
    token = compose("exec", "-T", "web", "sh", "-c", f"{importing} >&2 && goldrun token admin", input=archive)

    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {token.strip()}"
        assert session.get(f"{compose.url}/static/css/goldrun.css").status_code == 200
        api = f"{compose.url}/api"
        [task] = session.get(f"{api}/benchmarks/shop/tasks?task_type=agent").json()["items"]
        for tool, patch in {"Right": RIGHT, "Wrong": WRONG}.items():
            sent = session.post(
                f"{api}/tasks/{task['id']}/submissions", {"tool": tool}, files={"patch": patch}
            )
            assert sent.ok, sent.text

        def verdicts():
            rows = session.get(f"{api}/benchmarks/shop/submissions").json()["items"]
            return {row["tool"]: row["verdict"] for row in rows}

        deadline = time.monotonic() + 300
        while not all(verdicts().values()) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert verdicts() == {"Right": "resolved", "Wrong": "unresolved"}

    compose("exec", "-T", "web", "goldrun", "backup", "/data/goldrun.zip")
    compose("stop", "web", "worker", "scheduler")
    restored = compose(
        "run", "--rm", "-T", "web", "goldrun", "restore", "/data/goldrun.zip", "--replace", "--json"
    )
    assert json.loads(restored)["benchmarks"] == 1
