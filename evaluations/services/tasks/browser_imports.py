"""Imports that were started in the browser. A first run previews one, and a second carries it out."""

import tarfile
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evaluations.errors import InputError
from evaluations.formats.files.archives import unpack
from evaluations.formats.writing import file_name
from evaluations.limits import check_size
from evaluations.metrics import ImportMetrics
from evaluations.models import Asset, Benchmark, Run
from evaluations.payloads import ImportPayload
from evaluations.run_kinds import RunKind
from evaluations.services.queueing import queue
from evaluations.services.storage import assets

KIND = RunKind.IMPORT
KEPT_FOR = timedelta(days=1)


def keep_files(files: Sequence[tuple[str, int, IO[bytes]]]) -> dict[str, Any]:
    """Store files, given by name, size and content, for any worker to read. Returns a payload's part."""
    names = [file_name(name[-100:]) for name, _, _ in files]
    if len({name.lower() for name in names}) < len(names):
        raise InputError("Two of these files have the same name. Import them one after the other.")
    check_size("The upload", sum(size for _, size, _ in files), "dataset_mb")
    forget_stale_files()
    with tempfile.TemporaryFile() as packed:
        # The comment makes the asset this upload's alone, so that deleting it harms nothing else.
        with tarfile.open(fileobj=packed, mode="w", pax_headers={"comment": uuid.uuid4().hex}) as archive:
            for name, (_, size, content) in zip(names, files, strict=True):
                member = tarfile.TarInfo(name)
                member.size = size
                archive.addfile(member, content)
        return {"asset": assets.save_stream(packed).digest, "names": names}


@contextmanager
def files_of(run: Run) -> Iterator[list[Path]]:
    asked = ImportPayload.from_json(run.payload)
    asset = Asset.objects.filter(digest=asked.asset).first()
    if asset is None:
        raise InputError("These files have been imported or have expired. Upload them again.")
    with tempfile.TemporaryDirectory(prefix="goldrun-upload-") as temporary:
        packed, folder = Path(temporary, "upload.tar"), Path(temporary, "files")
        with assets.open_asset(asset) as content, packed.open("wb") as out:
            while chunk := content.read(assets.CHUNK_BYTES):
                out.write(chunk)
        unpack(packed, folder, "The upload")
        packed.unlink()
        yield [folder / name for name in asked.names]


def preview(benchmark: Benchmark, user: User, payload: dict[str, Any]) -> Run:
    """`payload` holds fields of `ImportPayload`."""
    return queue.enqueue(benchmark, KIND, replace(ImportPayload.from_json(payload), previewed_by=None), user)


@transaction.atomic
def confirm(previewed: Run, user: User) -> Run:
    """Carry out what was previewed. A second click leads to the same run."""
    previewed = Run.objects.select_for_update().get(pk=previewed.pk)
    found: ImportMetrics = previewed.metrics
    if previewed.status != Run.Status.FINISHED or "rows" not in found:
        raise InputError("Only a preview that succeeded can be imported.")
    started = previewed.benchmark.runs.filter(kind=KIND, payload__previewed_by=previewed.pk)
    payload = replace(
        ImportPayload.from_json(previewed.payload), previewed_by=previewed.pk, total=found["total"]
    )
    return started.filter(verdict="").exclude(status=Run.Status.CANCELLED).first() or queue.enqueue(
        previewed.benchmark, KIND, payload, user
    )


def forget_files(run: Run) -> None:
    Asset.objects.filter(digest=_asset_of(run)).delete()


def _asset_of(run: Run) -> str:
    return ImportPayload.from_json(run.payload).asset


def forget_stale_files() -> int:
    """Remove the uploads that were previewed a day ago and never imported. Returns the bytes freed."""
    uploads = {_asset_of(run) for run in Run.objects.filter(kind=KIND).only("payload").iterator()}
    wanted = {_asset_of(run) for run in Run.objects.filter(kind=KIND, status__in=Run.OPEN)}
    stale = Asset.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    sizes = dict(stale.filter(digest__in=uploads - wanted).values_list("pk", "size"))
    Asset.objects.filter(pk__in=sizes).delete()
    return sum(sizes.values())
