"""The sandboxes, and the rule that chooses between them."""

import atexit
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from threading import Lock

from evaluations.configuration import configured
from evaluations.errors import InputError, PlatformError
from evaluations.recipes.recipe import Recipe
from workers.sandboxes.backend import Backend
from workers.sandboxes.layers import Snapshot

__all__ = [
    "Backend",
    "Snapshot",
    "choose_backend",
    "open_backend",
    "sandbox_setting",
    "shutdown_backends",
    "sweep_backends",
]

BACKENDS = {
    "docker": "workers.sandboxes.docker.backend.DockerBackend",
    "local": "workers.sandboxes.local.backend.LocalBackend",
}

_opened: dict[tuple[str, Path, str], Backend] = {}
_for_sample: dict[tuple[Path, str, str], Backend] = {}
# Two locks, so that waiting for an engine or a registry holds up no backend that is open already.
_opening, _choosing = Lock(), Lock()


def sandbox_setting() -> str:
    """GOLDRUN_SANDBOX, which is refused unless it is `auto` or names a backend."""
    name = configured().sandbox
    if name not in ("auto", *BACKENDS):
        raise InputError(f"GOLDRUN_SANDBOX must be one of auto, {', '.join(BACKENDS)}, not {name!r}.")
    return name


def choose_backend(*, home: Path, bundled: bool) -> Backend:
    """The backend that GOLDRUN_SANDBOX asks for. Only `bundled` code runs unisolated unasked."""
    name = sandbox_setting()
    if name == "auto" and bundled:
        with _choosing:
            return _choose_for_sample(home)
    try:
        return _open("docker" if name == "auto" else name, home)
    except PlatformError as error:
        raise InputError(
            f"{error} Start Docker or point DOCKER_HOST at an engine. To run this code on the host "
            "instead, with no isolation, set GOLDRUN_SANDBOX=local."
        ) from error


def open_backend(name: str, home: Path) -> Backend:
    """One of `BACKENDS`, whatever the setting, to clear up after it. Raises `PlatformError`."""
    return _open(name, home)


def sweep_backends(home: Path) -> None:
    """Sweep every backend that runs may use, which can be two: one for the sample, and one for the rest."""
    usable = set()
    for bundled in (True, False):
        with suppress(InputError):
            usable.add(choose_backend(home=home, bundled=bundled))
    for backend in usable:
        backend.sweep()


def _forget_backends() -> None:
    """A forked process needs its own connections, and its own name on the sandboxes that it starts."""
    _opened.clear()
    _for_sample.clear()


os.register_at_fork(after_in_child=_forget_backends)


@atexit.register
def shutdown_backends() -> None:
    """Remove every sandbox that this process still has. Backends can be chosen again afterwards."""
    with _choosing, _opening:
        backends = list(_opened.values())
        _forget_backends()
    for backend in backends:
        backend.shutdown()


def _open(name: str, home: Path) -> Backend:
    key = (name, home, configured().docker_host)
    if backend := _opened.get(key):
        return backend
    with _opening:
        if key not in _opened:
            module, _, kind = BACKENDS[name].rpartition(".")
            _opened[key] = getattr(import_module(module), kind)(home)
        return _opened[key]


def _choose_for_sample(home: Path) -> Backend:
    image = configured().default_image or Recipe().suggested_image
    key = (home, configured().docker_host, image)
    if key not in _for_sample:
        try:
            docker = _open("docker", home)
            _for_sample[key] = docker if docker.can_provide(image) else _open("local", home)
        except PlatformError:
            _for_sample[key] = _open("local", home)
    return _for_sample[key]
