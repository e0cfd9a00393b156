"""Copies an image without its `VOLUME`s.

A snapshot keeps nothing that was written to a volume, such as Gradle's downloads, and the engine has no way
to take a volume off an image. So the image's files become a new one, once per host.
"""

import hashlib
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import Event
from typing import Any

from evaluations.errors import PlatformError, Stopped
from evaluations.sandbox import Steps
from workers.sandboxes.backend import Backend
from workers.sandboxes.docker.images import Image, inspect_image
from workers.sandboxes.owners import host_lock
from workers.sandboxes.snapshots import budget

KEPT_SETTINGS = ("Env", "WorkingDir", "User")


def without_volumes(
    api: Any, backend: Backend, image: Image, steps: Steps, labels: Mapping[str, str]
) -> Image:
    if not (volumes := image["Config"].get("Volumes")):
        return image
    platform = f"{image['Os']}/{image['Architecture']}"
    key = hashlib.sha256(f"without volumes {image['Id']} {platform}".encode()).hexdigest()[:32]
    tag = f"goldrun/image:{key}"
    budget.note_use(backend, key)
    with host_lock(backend.folder, key, steps.stop):
        if copy := inspect_image(api, tag):
            return copy
        budget.make_room(backend)
        with steps.open("Copy image") as log:
            log.write(f"Copying the image, so that snapshots keep {', '.join(volumes)}.\n".encode())
            with _container(api, backend, labels, platform, Image=image["Id"]) as source:
                bare = _import(api, _until(steps.stop, api.export(source)), platform)
            settings = {name: image["Config"].get(name) for name in KEPT_SETTINGS}
            with _container(api, backend, labels, "", Image=bare, **settings) as target:
                noted = {**labels, "goldrun.key": key, "goldrun.process": ""}
                api.commit(target, "goldrun/image", key, pause=False, conf={"Labels": noted})
        return api.inspect_image(tag)


@contextmanager
def _container(
    api: Any, backend: Backend, labels: Mapping[str, str], platform: str, **config: Any
) -> Iterator[str]:
    """One that is never started, named so that it is swept if this worker dies."""
    name = f"goldrun-{backend.owner.process}-{secrets.token_hex(6)}"
    config |= {
        "Cmd": ["sh"],
        "Labels": {**labels, "goldrun.process": backend.owner.process},
        "HostConfig": {"NetworkMode": "none"},
    }
    api.create_container_from_config(config, name, platform or None)
    try:
        yield name
    finally:
        api.remove_container(name, v=True, force=True)


def _import(api: Any, archive: Iterator[bytes], platform: str) -> str:
    """The SDK's own call takes no platform."""
    response = api._post(
        api._url("/images/create"),
        params={"fromSrc": "-", "platform": platform},
        data=archive,
        headers={"Content-Type": "application/x-tar"},
        stream=True,
    )
    api._raise_for_status(response)
    *_, last = api._stream_helper(response, decode=True)
    if "error" in last:
        raise PlatformError(f"Docker could not copy the image: {last['error']}")
    return str(last["status"])


def _until(stop: Event, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if stop.is_set():
            raise Stopped
        yield chunk
