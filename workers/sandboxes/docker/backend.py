"""Snapshots as images, and a new container for every sandbox."""

import re
import secrets
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.types import LogConfig, Mount

from evaluations.configuration import configured
from evaluations.errors import PlatformError, RecipeError
from evaluations.limits import MB
from evaluations.recipes.prepared import platform_of
from evaluations.recipes.recipe import Recipe, Service
from evaluations.sandbox import SandboxSpec, Steps
from evaluations.trees.mirror import Mirror
from workers.sandboxes.backend import Backend
from workers.sandboxes.docker.disk import EngineDisk
from workers.sandboxes.docker.engine import (
    CONNECT_SECONDS,
    ENGINE_ERRORS,
    Stream,
    connect,
    engine_call,
    explain,
)
from workers.sandboxes.docker.images import build_image, inspect_image, pull_image, rebuilt_at
from workers.sandboxes.docker.removal import Remover
from workers.sandboxes.docker.sandbox import DockerSandbox
from workers.sandboxes.docker.services import start_container, start_service
from workers.sandboxes.docker.volumes import without_volumes
from workers.sandboxes.layers import Base, Layer
from workers.sandboxes.shell import ShellSandbox
from workers.sandboxes.snapshots.install_settings import (
    CA_VARIABLES,
    ca_bundle,
    install_network,
    public_variables,
)

REPOSITORY = "goldrun/snapshot"
DISCARDED = "goldrun-discarded"
HOSTNAME = "sandbox"
VENV = "/opt/goldrun-venv"
CA_PATH = "/tmp/goldrun-ca.pem"
DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
MAX_COMMANDS_AHEAD = 4
USER_CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "KILL", "SETGID", "SETUID"]
# What the engine writes for a container whose network it sets up.
HOSTS_FILE = f"127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n127.0.0.1\t{HOSTNAME}\n"

# The first process reaps orphans, and ends the container when the worker dies and its stdin closes.
FIRST_PROCESS = (
    "trap '' HUP INT QUIT TERM; "
    "if command -v bash >/dev/null; then exec bash -c 'while read -r line; do :; done'; fi; "
    "until cat >/dev/null; do :; done"
)

# Debian's pip refuses to install outside a virtual environment, and some images have no plain `python`.
PYTHON_SCRIPT = f"""
python=$(command -v python || command -v python3) || exit 0
"$python" -c 'import os, sys, sysconfig
managed = os.path.exists(os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED"))
sys.exit(managed and sys.prefix == sys.base_prefix)' && command -v python >/dev/null && exit 0
"$python" -m venv --without-pip --system-site-packages {VENV} || {{ rm -rf {VENV}; exit 0; }}
{VENV}/bin/python -c 'import pip' || {VENV}/bin/python -m ensurepip
for name in pip pip3; do
    printf '#!/bin/sh\\nexec {VENV}/bin/python -m pip "$@"\\n' > {VENV}/bin/$name
    chmod 755 {VENV}/bin/$name
done
"""


class DockerBackend(Backend):
    name = "docker"

    def __init__(self, home: Path) -> None:
        self.client = connect()
        self._api: Any = self.client.api
        super().__init__(home)
        self._labels = {"goldrun.home": self.owner.home}
        self._remover = Remover(self._api, self.owner)
        self._sizes: dict[str, int] = {}
        self._engine_disk = EngineDisk(self._api, self._start_probe)
        self._last_image = ""

    def describe(self) -> str:
        with engine_call("give its version"):
            version = self._api.version()
        address = configured().docker_host or "the default address"
        return f"Docker {version['Version']} ({version['Os']}/{version['Arch']}) at {address}"

    def ping(self) -> None:
        try:
            self._impatient.ping()
        except ENGINE_ERRORS as error:
            raise PlatformError(f"The Docker engine does not answer ({explain(error)}). Start it.") from error

    @cached_property
    def _impatient(self) -> Any:
        api = connect(CONNECT_SECONDS).api
        api.close()
        # An engine that is shutting down takes no new connection, but still answers on an old one.
        api.headers["Connection"] = "close"
        return api

    def can_provide(self, image: str) -> bool:
        with suppress(*ENGINE_ERRORS, RecipeError):
            return bool(inspect_image(self._api, image) or self._api.inspect_distribution(image))
        return False

    def base(self, spec: SandboxSpec, mirror: Mirror, steps: Steps) -> Base:
        recipe = spec.recipe
        with engine_call("get the image"):
            for service in recipe.services:
                pull_image(self._api, self, service.image, "", steps)
            if recipe.dockerfile:
                image = build_image(self._api, self, spec, mirror, steps, self._labels)
            else:
                default = configured().default_image or recipe.suggested_image
                image = pull_image(self._api, self, recipe.image or default, platform_of(recipe), steps)
            self._last_image = image["Id"]
            self._engine_disk.try_again()
            under = image
            if recipe.folder or recipe.install:  # Otherwise nothing is stored on top of it.
                under = without_volumes(self._api, self, image, steps, self._labels)
        return Base(under["Id"], image["Id"], image["Architecture"])

    def launch(
        self, reference: str, spec: SandboxSpec, *, keep: bool = False, building: bool = False
    ) -> DockerSandbox:
        recipe = spec.recipe
        name = f"goldrun-{self.owner.process}-{secrets.token_hex(6)}"
        services = [] if building else recipe.services
        names = [name, *(f"{name}-{number}" for number in range(len(services)))]
        labels = {**self._labels, "goldrun.process": "kept" if keep else self.owner.process}
        lifelines: list[Stream] = []
        # The engine spends half of a start on the network, even on "none". Loopback is there without that.
        loopback_only = not (spec.network or spec.live or services or building)

        def discard() -> None:
            if not keep:
                self.spares.later(lambda: self._remover.remove(names, lifelines))

        self._remover.catch_up()
        try:
            with engine_call("start a container"):
                container_id = self._create(name, reference, spec, labels, services, loopback_only)
                if not keep:
                    attached = self._api.attach_socket(container_id, {"stdin": 1, "stream": 1})
                    lifelines.append(Stream(attached))
                start_container(self._api, container_id, "The image")
                sandbox = DockerSandbox(self._api, container_id, spec, self.spares.later, discard)
                commands = sum(len(suite.build) + 1 for suite in recipe.suites) + bool(recipe.server)
                sandbox.open(0 if building else min(max(commands, 1), MAX_COMMANDS_AHEAD))
                if loopback_only:
                    sandbox.write_file("/etc/hosts", HOSTS_FILE.encode())
                if spec.network:
                    sandbox.env = public_variables() | {"PIP_BREAK_SYSTEM_PACKAGES": "1"}
                    if bundle := ca_bundle():
                        sandbox.write_file(CA_PATH, bundle)
                        sandbox.env |= dict.fromkeys(CA_VARIABLES, CA_PATH)
                for service, service_name in zip(services, names[1:], strict=True):
                    start_service(self._api, service, service_name, sandbox, labels)
        except BaseException:
            # By name, because a call that timed out may still have made the container.
            self.spares.later(lambda: self._remover.remove(names, lifelines))
            raise
        return sandbox

    def _create(
        self,
        name: str,
        reference: str,
        spec: SandboxSpec,
        labels: dict[str, str],
        services: list[Service],
        loopback_only: bool,
    ) -> str:
        recipe = spec.recipe
        network = install_network() if spec.network else "none"
        hosts = [HOSTNAME, *(service.name for service in services)]
        host_config = self._api.create_host_config(
            network_mode=network,
            extra_hosts=dict.fromkeys(hosts, "127.0.0.1"),
            cap_drop=["NET_RAW"] if spec.administer else ["ALL"],
            cap_add=USER_CAPABILITIES if spec.switch_users and not spec.administer else None,
            security_opt=None if spec.administer else ["no-new-privileges"],
            nano_cpus=int(min(recipe.cpus, self._cpus()) * 1e9) if recipe.cpus else None,
            shm_size=recipe.memory_mb * MB // 2,
            mounts=[Mount(path, volume, read_only=True) for path, volume in spec.volumes.items()],
            log_config=LogConfig(type="none"),
            mem_limit=recipe.memory_mb * MB,
            memswap_limit=recipe.memory_mb * MB,
            pids_limit=recipe.processes,
        )
        config = self._api.create_container_config(
            reference,
            ["-c", FIRST_PROCESS],
            entrypoint=["sh"],
            hostname=HOSTNAME,
            network_disabled=loopback_only,
            user="0" if recipe.folder else None,
            stdin_open=True,
            detach=labels["goldrun.process"] == "kept",
            stop_signal="SIGKILL",
            healthcheck={"test": ["NONE"]},
            labels=labels,
            host_config=host_config,
        )
        return str(self._api.create_container_from_config(config, name, platform_of(recipe) or None)["Id"])

    def _cpus(self) -> int:
        return int(self._api.info()["NCPU"])

    def prepare_python(self, sandbox: ShellSandbox, installs: bool) -> None:
        assert isinstance(sandbox, DockerSandbox)
        sandbox.call(PYTHON_SCRIPT, lambda chunk: None)
        path = sandbox.check("read its PATH", 'printf %s "$PATH"').decode() or DEFAULT_PATH
        if sandbox.call(f"[ -d {VENV} ]", lambda chunk: None) == 0:
            sandbox.lasting_env = {"PATH": f"{VENV}/bin:{path}", "VIRTUAL_ENV": VENV}
            sandbox.env |= sandbox.lasting_env

    def commit(self, sandbox: ShellSandbox, layer: Layer) -> Layer:
        assert isinstance(sandbox, DockerSandbox)
        sandbox.check("tidy up", f"rm -rf {CA_PATH} {sandbox.scratch}")
        labels = {"key": layer.key, "family": layer.family, "inputs": layer.inputs, "parent": layer.parent}
        labels["rebuilt_at"] = repr(layer.rebuilt_at)
        config = {
            "Labels": {f"goldrun.{name}": value for name, value in (labels | {"process": ""}).items()},
            "Env": [f"{name}={value}" for name, value in sandbox.lasting_env.items()],
        }
        with engine_call("store a snapshot"):
            # Its commands have ended, and an engine can hang with a container paused.
            image = self._api.commit(sandbox.container_id, REPOSITORY, layer.key, pause=False, conf=config)
        reference = "sha256:" + image["Id"].removeprefix("sha256:")  # Podman leaves that out here alone.
        return replace(layer, reference=reference, build=reference)

    def find(self, key: str) -> Layer | None:
        with engine_call("look for a snapshot"):
            image = inspect_image(self._api, f"{REPOSITORY}:{key}")
        return _layer(image["Id"], image["Config"]["Labels"], 0) if image else None

    def layers(self, family: str = "") -> list[Layer]:
        label = f"goldrun.family={family}" if family else f"goldrun.home={self.owner.home}"
        layers = []
        with engine_call("list the snapshots"):
            for image in self._api.images(all=True, filters={"label": label}):
                if _tags(image):
                    with suppress(NotFound):
                        size = 0 if family else self._own_bytes(image)
                        layers.append(_layer(image["Id"], image["Labels"], size))
        return layers

    def _own_bytes(self, image: dict[str, Any]) -> int:
        """Its size without what it shares: a snapshot's top layer, or all that a Dockerfile added."""
        if image["Id"] not in self._sizes:
            history = self._api.history(image["Id"])
            below = next((n for n, step in enumerate(history) if n and step.get("Tags")), len(history))
            own = 1 if _tags(image)[0].startswith(REPOSITORY) else below
            self._sizes[image["Id"]] = sum(step["Size"] for step in history[:own])
        return self._sizes[image["Id"]]

    def evict(self, layer: Layer) -> bool:
        with engine_call("remove a snapshot"):
            try:
                self._api.remove_image(layer.reference)
            except APIError as error:
                return error.status_code == 404
        self._sizes.pop(layer.reference, None)
        return True

    def discard(self, layer: Layer) -> None:
        """A container may still use it, so it only loses its name here, and goes with the next sweep."""
        with engine_call("discard a snapshot"):
            children = self._api.images(all=True, filters={"label": f"goldrun.parent={layer.key}"})
            for tag in [*(tag for image in children for tag in _tags(image)), f"{REPOSITORY}:{layer.key}"]:
                with suppress(NotFound):
                    self._api.tag(tag, DISCARDED, secrets.token_hex(8))
                    self._api.remove_image(tag)

    def free_bytes(self) -> int | None:
        return self._engine_disk.free_bytes()

    def _start_probe(self) -> DockerSandbox | None:
        """A container of any image that is at hand. None is pulled for it."""
        usual = configured().default_image or Recipe.suggested_image
        with engine_call("look for an image"):
            names = [name for name in (usual, self._last_image) if name and inspect_image(self._api, name)]
        names = names or [layer.reference for layer in self.layers()]
        return self.launch(names[0], SandboxSpec(Recipe(), ""), building=True) if names else None

    def shutdown(self) -> None:
        self._engine_disk.close()
        super().shutdown()

    def remove_orphans(self) -> None:
        self._remover.remove_orphans()
        with engine_call("remove a snapshot"):
            for image in self._api.images(DISCARDED):
                for tag in _tags(image, DISCARDED):
                    with suppress(APIError):  # It is still in use.
                        self._api.remove_image(tag)


def _tags(image: dict[str, Any], prefix: str = "goldrun/") -> list[str]:
    """Podman puts a registry's name before each."""
    tags = (re.sub(r"^(docker\.io/(library/)?|localhost/)", "", tag) for tag in image.get("RepoTags") or [])
    return [tag for tag in tags if tag.startswith(prefix)]


def _layer(reference: str, labels: dict[str, str], size_bytes: int) -> Layer:
    key, family, inputs, parent = (
        labels.get(f"goldrun.{n}", "") for n in ("key", "family", "inputs", "parent")
    )
    return Layer(key, reference, family, inputs, parent, size_bytes, reference, rebuilt_at(labels))
