"""Tells whether a site, scheduler or worker is using the database, which a restore must not replace."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.conf import settings
from django.db import DatabaseError, InterfaceError
from django.utils import timezone
from filelock import FileLock, Timeout

from evaluations.models import Worker
from evaluations.models.servers import Server
from evaluations.services.queueing.queue import lease_seconds
from workers.process.periodic import repeating


@contextmanager
def present() -> Iterator[None]:
    """Show this process, which takes no runs, by a file lock on its own host and by a row to the others."""
    host = socket.gethostname()[:100]
    name = f"{host}-{os.getpid()}-{uuid.uuid4().hex[:6]}"
    path = settings.GOLDRUN_HOME / "servers" / f"{name}.lock"

    def answer() -> None:
        Server.objects.update_or_create(name=name, defaults={"host": host, "seen_at": timezone.now()})
        Server.objects.filter(seen_at__lt=timezone.now() - timedelta(days=1)).delete()

    with FileLock(path, thread_local=False):
        try:
            with repeating({answer: lease_seconds() / 4}):
                yield
        finally:
            with suppress(DatabaseError, InterfaceError):
                Server.objects.filter(name=name).delete()
            path.unlink(missing_ok=True)


def who_is_up() -> str:
    """A sentence that names one such process, or ""."""
    lately = timezone.now() - timedelta(seconds=lease_seconds())
    for noun, rows in (("worker", Worker.objects.all()), ("server", Server.objects.all())):
        dead = []
        for path in (settings.GOLDRUN_HOME / f"{noun}s").glob("*.lock"):
            try:
                with FileLock(path, blocking=False):
                    dead.append(path.stem)
            except Timeout:
                return f"A {noun} is running on this data folder."
        if host := rows.filter(seen_at__gt=lately).exclude(name__in=dead).values_list("host").first():
            return f"A {noun} on {host[0]} answered in the last {lease_seconds()} seconds."
    return ""
