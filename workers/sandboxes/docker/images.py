"""Gets the image under a snapshot: found, pulled or built, once per host."""

import hashlib
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from queue import Empty, Queue
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from evaluations.errors import RecipeError, Stopped
from evaluations.sandbox import SandboxSpec, Steps
from evaluations.trees.mirror import EMPTY_TREE, REGULAR, Entry, Mirror
from workers.sandboxes.backend import Backend
from workers.sandboxes.docker.engine import explain
from workers.sandboxes.owners import host_lock
from workers.sandboxes.snapshots import budget
from workers.sandboxes.snapshots.install_settings import (
    CA_VARIABLES,
    ca_bundle,
    install_network,
    public_variables,
)

BUILD_SECONDS = 2 * 60 * 60
DOCKERFILE = ".goldrun.Dockerfile"
CA_FILE = ".goldrun-ca.pem"
CA_PATH = "/etc/goldrun-ca.pem"

Image = dict[str, Any]


def inspect_image(api: APIClient, name: str) -> Image | None:
    try:
        return api.inspect_image(name)
    except NotFound:
        return None
    except APIError as error:
        if error.is_client_error():
            raise RecipeError(f"{name!r} is not an image name: {explain(error)}") from error
        raise


def pull_image(api: APIClient, backend: Backend, name: str, platform: str, steps: Steps) -> Image:
    def present() -> Image | None:
        image = inspect_image(api, name)
        wanted = platform.split("/")[1:2]
        return image if image and wanted in ([], [image["Architecture"]]) else None

    if image := present():
        return image
    with host_lock(backend.folder, _digest(name), steps.stop):
        if image := present():
            return image
        budget.make_room(backend)
        with steps.open("Pull image", f"docker pull {name}") as log:
            try:
                for event in _events(
                    lambda: api.pull(name, stream=True, decode=True, platform=platform or None), steps.stop
                ):
                    if not event.get("progressDetail"):
                        log.write(f"{event.get('id', '')} {event.get('status', '')}\n".lstrip().encode())
            except (APIError, RecipeError) as error:
                raise RecipeError(
                    f"The image {name} is not on this host and could not be pulled ({explain(error)}). "
                    "Name another with `image` in the recipe, or with GOLDRUN_DEFAULT_IMAGE."
                ) from error
        return api.inspect_image(name)


def build_image(
    api: APIClient,
    backend: Backend,
    spec: SandboxSpec,
    mirror: Mirror,
    steps: Steps,
    labels: Mapping[str, str],
) -> Image:
    """Build the recipe's Dockerfile. It gets no secrets, since an image's history would keep them."""
    recipe = spec.recipe
    key = _digest(recipe.dockerfile, recipe.platform, spec.context)
    tag = f"goldrun/image:{key}"
    budget.note_use(backend, key)
    if image := inspect_image(api, tag):
        return image
    with host_lock(backend.folder, key, steps.stop):
        if image := inspect_image(api, tag):
            return image
        budget.make_room(backend)
        bundle, variables = ca_bundle(), public_variables()
        added = {DOCKERFILE: _with_install_settings(recipe.dockerfile, bool(bundle), variables).encode()}
        added |= {CA_FILE: bundle} if bundle else {}
        entries = mirror.entries(spec.context or EMPTY_TREE)
        entries |= {name: Entry(REGULAR, mirror.write_blob(content)) for name, content in added.items()}
        with TemporaryFile() as context, steps.open("Build image", "docker build .") as log:
            mirror.write_tar(entries, context)
            context.seek(0)
            options: dict[str, Any] = {
                "dockerfile": DOCKERFILE,
                "tag": tag,
                "labels": {**labels, "goldrun.key": key},
                "platform": recipe.platform or None,
                "buildargs": variables,
                # The builder knows the bridge only as "default".
                "network_mode": None if install_network() == "bridge" else install_network(),
            }
            try:
                for event in _events(
                    lambda: api.build(
                        fileobj=context, custom_context=True, forcerm=True, rm=True, decode=True, **options
                    ),
                    steps.stop,
                ):
                    log.write(event.get("stream", "").encode())
            except (APIError, RecipeError) as error:
                raise RecipeError(f"The Dockerfile did not build: {explain(error)}") from error
        return api.inspect_image(tag)


def _with_install_settings(dockerfile: str, has_bundle: bool, variables: Iterable[str]) -> str:
    """Begin every stage with build arguments, which its commands see and the image does not keep."""
    lines = [f"ARG {name}" for name in variables]
    if has_bundle:
        lines += [f"COPY {CA_FILE} {CA_PATH}", *(f"ARG {name}={CA_PATH}" for name in CA_VARIABLES)]
    stage = re.compile(r"^[ \t]*FROM[ \t]+(--\S+[ \t]+)*\S+([ \t]+AS[ \t]+\S+)?[ \t]*\r?$", re.I | re.M)
    return stage.sub(lambda found: "\n".join([found[0], *lines]), dockerfile)


def _events(start: Callable[[], Iterable[dict[str, Any]]], stop: Event) -> Iterator[dict[str, Any]]:
    """The engine's progress, read in a thread because the SDK's streams can be neither timed nor stopped."""
    queue: Queue[dict[str, Any] | Exception | None] = Queue()
    abandoned = Event()

    def read() -> None:
        try:
            for event in start():
                if abandoned.is_set():
                    break
                queue.put(event)
            queue.put(None)
        except Exception as error:
            queue.put(error)

    Thread(target=read, daemon=True).start()
    deadline = time.monotonic() + BUILD_SECONDS
    try:
        while not stop.is_set():
            if time.monotonic() > deadline:
                raise RecipeError(f"it took more than {BUILD_SECONDS // 60} minutes")
            try:
                event = queue.get(timeout=0.2)
            except Empty:
                continue
            if event is None:
                return
            if isinstance(event, Exception):
                raise event
            if failure := event.get("error") or event.get("errorDetail", {}).get("message"):
                raise RecipeError(failure.strip())
            yield event
        raise Stopped
    finally:
        abandoned.set()


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
