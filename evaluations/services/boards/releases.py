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
from evaluations.services.people import changes

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")


def create_release(
    benchmark: Benchmark, name: str, sheets: Sequence[Sheet], *, user: User | None, selection: str = ""
) -> Release:
    """`selection` says in words which filters the sheets were narrowed by."""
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
            release = Release.objects.create(
                benchmark=benchmark, name=name, created_by=user, selection=selection
            )
            for task_type, data in frozen.items():
                FrozenSheet.objects.create(release=release, task_type=task_type, data=data)
            changes.record(benchmark, user, f"froze the release {name}.")
    except IntegrityError:
        raise InputError(f"There is a release {name!r} already. Choose another name.") from None
    return release


@transaction.atomic
def annotate(
    release: Release, user: User | None, *, note: str | None = None, withdrawal: str | None = None
) -> bool:
    """Change what is given, and say whether it differed. An empty `withdrawal` reinstates the release."""
    release.refresh_from_db(from_queryset=Release.objects.select_for_update(no_key=True))
    said = []
    if note is not None and (note := " ".join(note.split())) != release.note:
        release.note = note
        said.append(f"noted on the release {release}: {note}" if note else f"removed the note on {release}.")
    if withdrawal is not None and (reason := " ".join(withdrawal.split())) != release.withdrawal:
        release.withdrawal = reason
        said.append(f"withdrew the release {release}: {reason}" if reason else f"reinstated {release}.")
    release.save(update_fields=["note", "withdrawal"])
    for text in said:
        changes.record(release.benchmark, user, text)
    return bool(said)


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
