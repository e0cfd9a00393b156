"""Freezes a benchmark's boards under a name."""

import re
from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.models.releases import FrozenSheet, Release
from evaluations.scoring.freezing import freeze, thaw
from evaluations.scoring.sheet import Sheet
from evaluations.scoring.wording import unsettled
from evaluations.services.boards.result_tables import unsettled_tasks

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")


def create_release(benchmark: Benchmark, name: str, sheets: Sequence[Sheet], *, user: User | None) -> Release:
    if not NAME.fullmatch(name):
        raise InputError("Name the release with up to 80 letters, digits, dots and dashes, such as 2026-q1.")
    sheets = [sheet for sheet in sheets if sheet.lines]
    lines = [line for sheet in sheets for line in sheet.lines.values()]
    pending = sum(result.pending for line in lines for result in line.results if result)
    validating = max(unsettled_tasks(benchmark).count(), sum(sheet.validating for sheet in sheets))
    if why := unsettled(pending, validating):
        raise InputError(
            f"Nothing was frozen, because {why}, and a release never changes. Wait for their runs, or "
            "retry those that the queue page lists as without a result."
        )
    if not sheets:
        raise InputError("There is no result to freeze yet.")
    frozen = {sheet.task_type: freeze(sheet) for sheet in sheets}
    try:
        with transaction.atomic():
            release = Release.objects.create(benchmark=benchmark, name=name, created_by=user)
            for task_type, data in frozen.items():
                FrozenSheet.objects.create(release=release, task_type=task_type, data=data)
    except IntegrityError:
        raise InputError(f"There is a release {name!r} already. Choose another name.") from None
    return release


def find_release(benchmark: Benchmark, name: str | None) -> Release | None:
    """The named release. With no name, None: today's results."""
    if not name:
        return None
    known = {release.name: release for release in benchmark.releases.all()}
    if name not in known:
        raise InputError(f"There is no release {name!r}. Releases: {', '.join(known) or 'none'}.")
    return known[name]


def frozen_sheet(release: Release, task_type: str) -> Sheet:
    stored = release.sheets.filter(task_type=task_type).first()
    return thaw(bytes(stored.data)) if stored else Sheet(task_type, [], {})
