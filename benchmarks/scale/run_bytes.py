"""The bytes that the database holds for a real pytest run of 1,000 tests, and for its task's validation."""

import json
from collections import defaultdict
from dataclasses import replace

from django.db import connection

from evaluations.models import LogChunk, Step, StoredOutcome, Validation
from evaluations.services.grading.validating import request_validation
from evaluations.services.tasks.importing import import_records
from tests.support.large_benchmark import SMALL, made_up_tests
from tests.support.shop import hand_in, work_off

TESTS = 1000
COLUMNS = {
    "results": (StoredOutcome, "data"),
    "logs": (LogChunk, "data"),
    "findings": (Validation, "stored_findings"),
}


def stored_bytes() -> dict[str, int]:
    """PostgreSQL compresses large values by itself, so it is asked what they take after that."""
    size = "pg_column_size" if connection.vendor == "postgresql" else "length"
    with connection.cursor() as cursor:
        sizes = {}
        for name, (model, column) in COLUMNS.items():
            cursor.execute(f"SELECT SUM({size}({column})) FROM {model._meta.db_table}")
            sizes[name] = cursor.fetchone()[0] or 0
    return sizes


def plain_bytes() -> int:
    values = [
        *StoredOutcome.objects.values_list("data", flat=True),
        *Validation.objects.values_list("stored_findings", flat=True),
    ]
    return sum(len(json.dumps(value)) for value in values) + sum(Step.objects.values_list("size", flat=True))


def measure(sizes: list[int]) -> None:
    files: dict[str, str] = defaultdict(lambda: "from shop import total\n")
    for at, (path, name) in enumerate(made_up_tests(TESTS)):
        files[path] += f"\n\ndef {name}():\n    assert total() {'== 1' if at < 3 else '< 2'}\n"
    small = replace(SMALL, tests=files, command=SMALL.command.replace("-m pytest", "-m pytest -v"))
    (task,) = import_records("bytes", [small.record], config_text=small.config)
    steps = {
        "A validation": lambda: (request_validation(task), work_off()),
        "A graded run": lambda: hand_in(task, small.patch(small.gold)),
    }
    for name, step in steps.items():
        before, plain_before = stored_bytes(), plain_bytes()
        step()
        added = {part: size - before[part] for part, size in stored_bytes().items()}
        stored, plain = sum(added.values()), plain_bytes() - plain_before
        parts = ", ".join(f"{part} {size / 1024:.1f}" for part, size in added.items() if size)
        print(f"{name}: {stored / 1024:.1f} KB ({parts}), {stored / plain:.0%} of {plain / 1024:.0f} KB")
    if task.submissions.get().verdict != "resolved":
        raise SystemExit("Gold did not resolve its own task.")
    print("Target: 20%.")
