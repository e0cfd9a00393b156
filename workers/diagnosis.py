"""Checks what a worker depends on, and says how to mend what is wrong."""

import re
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connection

from evaluations.configuration import configured
from evaluations.errors import InputError, PlatformError, RecipeError
from evaluations.full_disk import REMEDY, full_disk_sentence
from evaluations.limits import MB
from evaluations.recipes.recipe import Recipe
from evaluations.services.storage.schema import refuse_newer_database
from workers.sandboxes import choose_backend
from workers.sandboxes.snapshots import budget
from workers.sandboxes.snapshots.install_settings import ca_bundle, install_network

OLDEST_GIT = (2, 31)  # Settings reach git through GIT_CONFIG_COUNT.
PATIENCE_SECONDS = 5


@dataclass(frozen=True)
class Diagnosis:
    state: str  # "ok", "warning" or "failed".
    found: str
    remedy: str = ""


def check_git() -> Diagnosis:
    remedy = "Install git {}.{} or later, on PATH.".format(*OLDEST_GIT)
    try:
        version = subprocess.run(["git", "--version"], capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return Diagnosis("failed", "git does not run.", remedy)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        return Diagnosis("failed", version.strip(), remedy)
    return Diagnosis("ok", version.strip())


def check_docker() -> Diagnosis:
    from workers.sandboxes.docker.backend import DockerBackend
    from workers.sandboxes.docker.engine import engine_call

    try:
        backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=False)
        ca_bundle()
        found = backend.describe()
        if not isinstance(backend, DockerBackend):
            return Diagnosis(
                "warning", found, "Unset GOLDRUN_SANDBOX before grading code that you do not trust."
            )
        with engine_call("describe itself"):
            info = backend.client.info()
            networks = {network["Name"] for network in backend.client.api.networks()}
    except (InputError, PlatformError, RecipeError) as error:
        found, _, remedy = str(error).partition(". ")
        return Diagnosis("failed", found.rstrip(".") + ".", remedy or "Correct that, and try again.")
    if info.get("OSType") != "linux":
        return Diagnosis(
            "failed", f"{found} does not run Linux containers.", "Switch it to Linux containers."
        )
    if not (info.get("MemoryLimit") and info.get("PidsLimit")):
        remedy = "Enable the memory and pids cgroup controllers; for rootless Docker, delegate them."
        return Diagnosis("warning", f"{found} cannot limit memory or processes.", remedy)
    if install_network() not in networks:
        remedy = f"Set GOLDRUN_INSTALL_NETWORK to one of {', '.join(sorted(networks))}."
        return Diagnosis("warning", f"{found} has no network {install_network()!r} for installs.", remedy)
    image = configured().default_image or Recipe().suggested_image
    if not backend.can_provide(image):
        remedy = f"Run `docker pull {image}`, or set GOLDRUN_DEFAULT_IMAGE to an image that is here."
        return Diagnosis("warning", f"{found} neither has nor can pull {image}.", remedy)
    return Diagnosis("ok", found)


def check_database() -> Diagnosis:
    sqlite = connection.vendor == "sqlite"
    name = connection.settings_dict["NAME"]
    try:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA quick_check(1)" if sqlite else "SELECT 'ok'")
            if (answer := cursor.fetchone()[0]) != "ok":
                raise DatabaseError(answer)
    except DatabaseError as error:
        if full_disk_sentence(error, settings.GOLDRUN_HOME):
            raise
        remedy = (
            f"Check that {name} can be written to. If it is damaged, move it away and run `goldrun restore`."
            if sqlite
            else "Start PostgreSQL, and check the host, user, password and database in DATABASE_URL."
        )
        return Diagnosis("failed", str(error).strip().splitlines()[0], remedy)
    try:
        refuse_newer_database()
    except InputError as error:
        return Diagnosis("failed", str(error), "Install the release that last used this database.")
    version = ".".join(map(str, connection.get_database_version()))
    return Diagnosis("ok", f"{connection.display_name} {version}, {name}")


def check_broker() -> Diagnosis:
    if not settings.REDIS_URL:
        return Diagnosis("ok", "In memory, for one host. Set REDIS_URL to use several.")
    import redis

    waits = {"socket_connect_timeout": PATIENCE_SECONDS, "socket_timeout": PATIENCE_SECONDS}
    try:
        with redis.Redis.from_url(settings.REDIS_URL, **waits) as client:
            return Diagnosis("ok", f"Redis {client.info('server')['redis_version']}")
    except (redis.RedisError, ValueError) as error:
        return Diagnosis("failed", str(error), "Start Redis, and check the host and password in REDIS_URL.")


def check_disk() -> Diagnosis:
    free = {str(settings.GOLDRUN_HOME): shutil.disk_usage(settings.GOLDRUN_HOME).free}
    snapshots = ""
    reserve, allowed = budget.reserve_bytes(), budget.budget_bytes()
    with suppress(InputError, PlatformError, OSError):  # The check of Docker reports that.
        backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=False)
        if (room := backend.free_bytes()) is not None:
            free["the snapshots' disk"] = room
        used = sum(layer.size_bytes for layer in backend.layers())
        snapshots = f" Snapshots take {used // MB:,} MB of their {allowed // MB:,} MB."
    place = min(free, key=free.__getitem__)
    found = f"{free[place] // MB:,} MB free on {place}.{snapshots}"
    if free[place] < reserve:
        return Diagnosis(
            "failed", found, f"Free space until {reserve // MB:,} MB is left (GOLDRUN_MIN_FREE_MB)."
        )
    return Diagnosis("ok", found)


CHECKS: dict[str, Callable[[], Diagnosis]] = {
    "git": check_git,
    "docker": check_docker,
    "database": check_database,
    "broker": check_broker,
    "disk": check_disk,
}


def diagnose(name: str) -> Diagnosis:
    """One of `CHECKS`. A full disk fails a check without keeping the others from running."""
    try:
        return CHECKS[name]()
    except Exception as error:
        if not (sentence := full_disk_sentence(error, settings.GOLDRUN_HOME)):
            raise
        return Diagnosis("failed", sentence, REMEDY)
