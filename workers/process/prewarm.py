"""Starts a task's sandbox while its patch is still on the way. It only saves time, so it may do nothing."""

from contextlib import suppress
from threading import Event
from typing import NoReturn

from django.conf import settings
from django.db import connection

from evaluations.errors import InputError, PlatformError, RecipeError, Stopped
from evaluations.models import Task, Version
from evaluations.services.storage import mirrors
from workers.sandboxes import choose_backend


class _NoSteps:
    """Pulling, installing and building need a run's lease and logs, so they are left to the run."""

    stop = Event()

    def open(self, name: str, command: str = "") -> NoReturn:
        raise Stopped


def prewarm(version_id: int) -> None:
    ready = Version.objects.filter(pk=version_id, task__state=Task.State.READY)
    try:
        with suppress(InputError, PlatformError, RecipeError, Stopped):
            if version := ready.select_related("task__benchmark", "store").first():
                backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=version.task.benchmark.bundled)
                mirror = mirrors.open_mirror(version)
                backend.prepare(version.task.type.sandbox_spec(mirror, version.content), mirror, _NoSteps())
    finally:
        connection.close()
