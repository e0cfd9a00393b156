"""Copies the whole database to a zip file and back, between SQLite and PostgreSQL alike.

The file holds a JSON line for every row and the migrations that the rows fit. Restoring builds that schema,
loads the rows and migrates from there, so a later release can read it.
"""

import base64
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.apps import apps as current_apps
from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, models, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.limits import MB
from evaluations.models.fields import storable
from evaluations.services.storage.schema import from_later_release

FORMAT_FAMILY = "goldrun-backup-"
FORMAT = f"{FORMAT_FAMILY}1"
MANIFEST = "manifest.json"
# They describe the moment, not the data.
LEFT_OUT = ("evaluations.server", "evaluations.worker", "sessions.session")
READ_ROWS = 20  # A row can hold a megabyte.
BATCH_BYTES = 4 * MB

Counts = dict[str, int]


def back_up(path: Path) -> Counts:
    """Write one moment's rows, while the site goes on. `path` appears only when it is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        # It holds hashed passwords and private code.
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            with _one_moment(), zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
                counts = _write(archive)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()
    return counts


def _write(archive: zipfile.ZipFile) -> Counts:
    counts: Counts = {}
    for label, model in _tables(current_apps).items():
        counts[label] = 0
        with archive.open(f"{label}.jsonl", "w", force_zip64=True) as member:
            for row in model._base_manager.order_by("pk").values().iterator(READ_ROWS):
                member.write(json.dumps(row, default=_spell).encode() + b"\n")
                counts[label] += 1
    migrations = sorted(MigrationRecorder(connection).applied_migrations())
    manifest = {"format": FORMAT, "made_at": timezone.now(), "migrations": migrations, "rows": counts}
    archive.writestr(MANIFEST, json.dumps(manifest, default=_spell, indent=1))
    return counts


def restore(path: Path) -> Counts:
    """Replace everything in the database with the file's rows. If that fails, nothing has changed."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST)) if MANIFEST in archive.namelist() else {}
            written_as = str(manifest.get("format")) if isinstance(manifest, dict) else ""
            if not written_as.startswith(FORMAT_FAMILY):
                raise InputError(f"{path} is not a file that `goldrun backup` wrote.")
            if written_as != FORMAT:
                raise from_later_release(str(path), f"the format {written_as!r}")
            # SQLite can change its schema inside a transaction only if its checks were off beforehand.
            with connection.constraint_checks_disabled(), transaction.atomic():
                _replace(archive, manifest)
            return dict(manifest["rows"])
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        TypeError,
        ValueError,
        ValidationError,
    ) as error:
        raise InputError(f"{path} is not a whole backup ({error}). Nothing was changed.") from error
    except (DataError, IntegrityError) as error:
        raise InputError(f"The database refuses a row of {path}: {error}. Nothing was changed.") from error


def _replace(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> None:
    loader = MigrationExecutor(connection).loader
    stored = [(app, name) for app, name in manifest["migrations"]]
    if unknown := [f"{app}.{name}" for app, name in stored if (app, name) not in loader.graph.nodes]:
        raise from_later_release(str(archive.filename), f"the migration {unknown[-1]}")
    _drop_tables()
    executor = MigrationExecutor(connection)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    old_plan = [step for step in plan if (step[0].app_label, step[0].name) in stored]
    tables = _tables(executor.migrate(None, old_plan).apps)
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")  # Migrating made some immediate.
    for label, expected in manifest["rows"].items():
        with archive.open(f"{label}.jsonl") as lines:
            if (loaded := _load(tables[label], lines)) != expected:
                raise ValueError(f"{label} has {loaded} of its {expected} rows")
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # Later migrations share this transaction, and cannot alter a table whose checks are outstanding.
            cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def _drop_tables() -> None:
    """Goldrun's own only, since the database may be shared."""
    ours = {*connection.introspection.django_table_names(), MigrationRecorder.Migration._meta.db_table}
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            if table in ours or table.startswith("evaluations_"):
                cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")


def _load(model: type[models.Model], lines: Any) -> int:
    fields: dict[str, Any] = {field.attname: field for field in model._meta.concrete_fields}
    for field in fields.values():
        # The model is a migration's copy, so no other code sees this.
        field.auto_now = field.auto_now_add = False
    model._base_manager.all()._raw_delete(connection.alias)  # A migration may have added rows.
    batch, size, count = [], 0, 0
    for line in lines:
        batch.append(model(**{name: _read(fields[name], value) for name, value in json.loads(line).items()}))
        size, count = size + len(line), count + 1
        if size > BATCH_BYTES:
            model._base_manager.bulk_create(batch)
            batch, size = [], 0
    model._base_manager.bulk_create(batch)
    return count


def _spell(value: object) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _read(field: Any, value: Any) -> Any:
    if isinstance(field, models.JSONField):
        return models.Value(None, field) if value is None and not field.null else storable(value)
    if isinstance(field, models.BinaryField) and value is not None:
        return base64.b64decode(value, validate=True)
    return field.to_python(storable(value))


def _tables(apps: Apps) -> dict[str, type[models.Model]]:
    return {
        model._meta.label_lower: model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy and model._meta.label_lower not in LEFT_OUT
    }


@contextmanager
def _one_moment() -> Iterator[None]:
    """Reads that agree with each other and hold up no writer. On SQLite, `atomic` would lock them all out."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
            return
        cursor.execute("BEGIN DEFERRED")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
