"""Compares the database's migrations with this release's, by name: loading them would slow every command."""

import pkgutil
from importlib.util import find_spec

from django.apps import apps
from django.db import DatabaseError, connection

from evaluations.errors import InputError

Migration = tuple[str, str]  # An app's label and a migration's name.
OWN_APPS = ("evaluations", "workers", "webapp")


def is_migrated() -> bool:
    return _shipped() <= _applied()


def refuse_newer_database() -> None:
    """Other apps' migrations are left aside, since the database may be shared."""
    if unknown := sorted(f"{app}.{name}" for app, name in _applied() - _shipped() if app in OWN_APPS):
        raise from_later_release("The database", f"the migration {unknown[-1]}")


def from_later_release(what: str, sign: str) -> InputError:
    return InputError(
        f"{what} comes from a later release (it has {sign}), so upgrade Goldrun to open it. "
        "Nothing was changed."
    )


def _applied() -> set[Migration]:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            return set(cursor.fetchall())
    except DatabaseError:
        return set()


def _shipped() -> set[Migration]:
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        if (spec := find_spec(f"{app.name}.migrations"))
        for module in pkgutil.iter_modules(spec.submodule_search_locations)
    }
