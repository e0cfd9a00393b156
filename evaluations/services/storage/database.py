"""Makes the database ready, so that no command or worker needs a set-up step."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection
from filelock import FileLock

from evaluations.errors import PlatformError

ADMINISTRATOR = "admin"
MIGRATION_LOCK_ID = 0x676F6C64


def prepare_database() -> None:
    """Migrate if need be, and create the user `admin` where there is no user at all."""
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if connection.vendor != "sqlite":
            raise PlatformError(f"The database does not answer. Check DATABASE_URL. {error}") from error
    if _is_migrated() and User.objects.exists():
        return
    with _migration_lock():
        if not _is_migrated():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        if not User.objects.exists():
            User.objects.create_superuser(ADMINISTRATOR)


def _is_migrated() -> bool:
    """Compares names alone, because loading the migrations would slow every command."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            applied = set(cursor.fetchall())
    except DatabaseError:
        return False
    for app in apps.get_app_configs():
        spec = find_spec(f"{app.name}.migrations")
        for module in pkgutil.iter_modules(spec.submodule_search_locations if spec else []):
            if (app.label, module.name) not in applied:
                return False
    return True


@contextmanager
def _migration_lock() -> Iterator[None]:
    with FileLock(settings.GOLDRUN_HOME / "migrate.lock"):
        if connection.vendor != "postgresql":
            yield
            return
        # Other hosts have other data folders, so the database must hold this lock.
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK_ID])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK_ID])
