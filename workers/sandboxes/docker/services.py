"""Containers beside the tests. They share the sandbox's loopback, so they reach no more than it does."""

import shlex
import time
from collections.abc import Mapping
from typing import Any

from docker.errors import APIError
from docker.types import LogConfig

from evaluations.errors import RecipeError
from evaluations.limits import MB
from evaluations.recipes.recipe import Recipe, Service
from workers.sandboxes.docker.engine import explain
from workers.sandboxes.docker.sandbox import DockerSandbox

START_SECONDS = 120
LISTENING = b"0A"


def start_container(api: Any, name: str, what: str) -> None:
    try:
        api.start(name)
    except APIError as error:
        if "executable file not found" in explain(error):
            raise RecipeError(f"{what} lacks a program that it needs: {explain(error)}") from error
        raise


def start_service(
    api: Any, service: Service, name: str, sandbox: DockerSandbox, labels: Mapping[str, str]
) -> None:
    """Returns once it has printed its `ready` text and, if its image declares a TCP port, listens on one."""
    usual = Recipe()
    host_config = api.create_host_config(
        network_mode=f"container:{sandbox.container_id}",
        cap_drop=["NET_RAW"],
        security_opt=["no-new-privileges"],
        log_config=LogConfig(type="json-file", config={"max-size": "10m"}),
        mem_limit=usual.memory_mb * MB,
        memswap_limit=usual.memory_mb * MB,
        pids_limit=usual.processes,
    )
    config = api.create_container_config(
        service.image,
        shlex.split(service.command) or None,
        environment=service.env,
        stop_signal="SIGKILL",
        labels=dict(labels),
        host_config=host_config,
    )
    api.create_container_from_config(config, name)
    # PostgreSQL's image first says that it is ready from a passing server that takes no TCP connections.
    ports = api.inspect_container(name)["Config"].get("ExposedPorts") or {}
    will_listen = any(port.endswith("/tcp") for port in ports)
    others = _listeners(sandbox)
    start_container(api, name, f"The service {service.name}")
    deadline = time.monotonic() + START_SECONDS
    while True:
        running = api.inspect_container(name)["State"]["Running"]
        said = api.logs(name)
        if service.ready.encode() not in said:
            awaited = f"printing {service.ready!r}"
        elif will_listen and not _listeners(sandbox) - others:
            awaited = "listening on a port"
        else:
            return
        if not running or time.monotonic() > deadline:
            raise RecipeError(
                f"The service {service.name} {'timed out' if running else 'ended'} without {awaited}. "
                f"It ended with: {said[-600:].decode(errors='replace').strip()}"
            )
        time.sleep(0.05)


def _listeners(sandbox: DockerSandbox) -> set[bytes]:
    table = bytearray()
    sandbox.call("cat /proc/net/tcp /proc/net/tcp6", table.extend)
    rows = (line.split() for line in bytes(table).splitlines())
    return {row[1] for row in rows if row[3:4] == [LISTENING]}
