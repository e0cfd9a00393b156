"""Makes the database ready, so that no command or worker needs a set-up step."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import OperationalError, connection
from filelock import FileLock

from evaluations.errors import PlatformError
from evaluations.services.storage.schema import is_migrated, refuse_newer_database

ADMINISTRATOR = "admin"
MIGRATION_LOCK_ID = 0x676F6C64


def prepare_database() -> None:
    """Migrate if need be, and create the user `admin` where there is no user at all.

    A database from a later release is an `InputError`.
    """
    try:
        connection.ensure_connection()
    except OperationalError as error:
        if connection.vendor != "sqlite":
            raise PlatformError(f"The database does not answer. Check DATABASE_URL. {error}") from error
    refuse_newer_database()
    if is_migrated() and User.objects.exists():
        return
    with _migration_lock():
        if not is_migrated():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        if not User.objects.exists():
            User.objects.create_superuser(ADMINISTRATOR)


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
