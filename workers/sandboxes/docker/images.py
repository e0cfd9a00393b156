"""Gets the image under a snapshot: found, pulled or built, once per host."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from queue import Empty, Queue
from tempfile import TemporaryFile
from threading import Event, Thread
from typing import IO, Any

from docker import APIClient
from docker.errors import APIError, NotFound

from evaluations.errors import ImageError, NetworkError, RecipeError, Stopped
from evaluations.network_failures import network_failure
from evaluations.sandbox import SandboxSpec, Steps
from evaluations.trees.mirror import EMPTY_TREE, REGULAR, Entry, Mirror
from workers.sandboxes.backend import Backend
from workers.sandboxes.docker import buildkit
from workers.sandboxes.docker.engine import explain
from workers.sandboxes.owners import host_lock
from workers.sandboxes.snapshots import budget, sources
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

EXAMINED_BYTES = 6000
QUOTED_CHARS = 600
LOGIN_ADVICE = "If it limits pulls, `docker login` on the worker's host raises the limit."
_NO_SUCH_IMAGE = re.compile(
    r"not found|(?:manifest|name) unknown|unknown:|does not exist|denied|unauthorized|forbidden|"
    r"no basic auth|no matching manifest|no match for platform|does not match the specified|"
    r"invalid reference",
    re.IGNORECASE,
)

Image = dict[str, Any]


def inspect_image(api: Any, name: str, platform: str = "") -> Image | None:
    """One name may hold several platforms. An engine that keeps only one ignores the question."""
    try:
        if platform:  # The SDK's own call takes none.
            wanted = dict(zip(("os", "architecture", "variant"), platform.split("/"), strict=False))
            response = api._get(api._url("/images/{0}/json", name), params={"platform": json.dumps(wanted)})
            return api._result(response, True)
        return api.inspect_image(name)
    except NotFound:
        return None
    except APIError as error:
        if error.is_client_error():
            raise ImageError(f"{name!r} is not an image name: {explain(error)}") from error
        raise


def pull_image(api: APIClient, backend: Backend, name: str, platform: str, steps: Steps) -> Image:
    def present() -> Image | None:
        image = inspect_image(api, name, platform)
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
                raise _pull_error(name, explain(error)) from error
        if image := present():
            return image
        raise ImageError(f"The image {name} is not made for {platform}. Change `platform` in the recipe.")


def _pull_error(name: str, said: str) -> ImageError | NetworkError:
    """The engine answers 500 for most failures, so only its words tell them apart."""
    opening = f"The image {name} is not on this host and could not be pulled ({said})."
    if _NO_SUCH_IMAGE.search(said) and not network_failure(said):
        return ImageError(
            f"{opening} Name another with `image` in the recipe, or with GOLDRUN_DEFAULT_IMAGE. "
            "If it is private, run `docker login` on the worker's host."
        )
    return NetworkError(
        f"{opening} Its registry is busy or out of reach, so validate again later. {LOGIN_ADVICE} "
        "An image that is on the host already can be named with `image` or GOLDRUN_DEFAULT_IMAGE."
    )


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

    def current() -> Image | None:
        image = inspect_image(api, tag)
        return image if image and rebuilt_at(image["Config"]["Labels"]) >= spec.rebuilt_at else None

    if image := current():
        return image
    with host_lock(backend.folder, key, steps.stop):
        if image := current():
            return image
        feature = buildkit.feature_needed(recipe.dockerfile)
        buildx = buildkit.find_buildx(feature) if feature else []
        budget.make_room(backend)
        if spec.context:
            sources.note_source(backend, key, mirror.path)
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
                "labels": {**labels, "goldrun.key": key, "goldrun.rebuilt_at": repr(spec.rebuilt_at)},
                "nocache": bool(spec.rebuilt_at),
                "platform": recipe.platform or None,
                "buildargs": variables,
                # The builder knows the bridge only as "default".
                "network_mode": None if install_network() == "bridge" else install_network(),
            }
            if buildx:
                output = buildkit.build(buildx, context, options, steps.stop, BUILD_SECONDS)
            else:
                output = _classic_build(api, context, options, steps.stop)
            tail = b""
            try:
                for chunk in output:
                    log.write(chunk)
                    tail = (tail + chunk)[-EXAMINED_BYTES:]
            except (APIError, RecipeError) as error:
                raise _build_error(explain(error), tail.decode(errors="replace").strip(), feature) from error
        return api.inspect_image(tag)


def rebuilt_at(labels: Mapping[str, str]) -> float:
    return float(labels.get("goldrun.rebuilt_at", 0))


def _classic_build(
    api: APIClient, context: IO[bytes], options: dict[str, Any], stop: Event
) -> Iterator[bytes]:
    def start() -> Iterable[dict[str, Any]]:
        return api.build(fileobj=context, custom_context=True, forcerm=True, rm=True, decode=True, **options)

    return (event.get("stream", "").encode() for event in _events(start, stop))


def _build_error(said: str, tail: str, feature: str) -> ImageError | NetworkError:
    if sign := network_failure(f"{tail}\n{said}"):
        return NetworkError(
            f"The network failed while the Dockerfile was built: {sign}\n"
            f"Validate again when the registry answers. {LOGIN_ADVICE}"
        )
    if not feature:
        return ImageError(f"The Dockerfile did not build: {said}")
    advice = (
        f"\nIt uses {feature}. Before Docker 23, that needs `# syntax=docker/dockerfile:1` as its first line."
        if re.search("parse error|unknown (instruction|flag)", tail, re.IGNORECASE)
        else ""
    )
    return ImageError(f"The Dockerfile did not build: {said}. It ended with: {tail[-QUOTED_CHARS:]}{advice}")


def _with_install_settings(dockerfile: str, has_bundle: bool, variables: Iterable[str]) -> str:
    """Begin every stage with build arguments, which its commands see and the image does not keep."""
    lines = [f"ARG {name}" for name in variables]
    if has_bundle:
        lines += [f"COPY {CA_FILE} {CA_PATH}", *(f"ARG {name}={CA_PATH}" for name in CA_VARIABLES)]
    stage = re.compile(r"^[ \t]*FROM[ \t]+(--\S+[ \t]+)*\S+([ \t]+AS[ \t]+\S+)?[ \t]*\r?$", re.I | re.M)
    return "".join(
        line if inside else stage.sub(lambda found: "\n".join([found[0], *lines]), line)
        for line, inside in buildkit.lines_of(dockerfile)
    )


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
