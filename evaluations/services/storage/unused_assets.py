"""Finds and removes the assets that nothing refers to. When in doubt, it keeps.

A reference is a foreign key, or the asset's digest anywhere in a JSON or text column. Both are found from the
models themselves, so a new table or payload needs no entry here.
"""

import json
import re
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from django.apps import apps
from django.db import IntegrityError, models, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Cast, Coalesce

from evaluations.models import Asset, AssetChunk, StoredOutcome
from evaluations.models.fields import CompressedJSONField

DIGEST_LENGTH = 64
HEX_RUN = re.compile(f"[0-9a-f]{{{DIGEST_LENGTH},}}")
READ_ROWS = 50  # A row can hold megabytes.


def find_unused(saved_before: datetime, among: Collection[int] | None = None) -> set[int]:
    """Their ids. Whoever saved an asset since `saved_before` may be about to refer to it."""
    unlinked = _unlinked(saved_before).values_list("pk", "digest")
    found = {digest: pk for pk, digest in unlinked if among is None or pk in among}
    return {found[digest] for digest in found.keys() - _mentioned(set(found))}


def remove_unused(saved_before: datetime, among: Collection[int] | None = None) -> int:
    """Returns the bytes freed."""
    unlinked, freed = _unlinked(saved_before), 0
    for pk in find_unused(saved_before, among):
        try:
            with transaction.atomic():
                # Saving it again writes its row, so that either came first and shows now, or waits for this.
                list(Asset.objects.select_for_update().filter(pk=pk).values_list("pk"))
                if asset := unlinked.filter(pk=pk).first():
                    asset.delete()
        except IntegrityError:  # Someone has just linked to it.
            continue
        freed += asset.size if asset else 0
    return freed


def _unlinked(saved_before: datetime) -> QuerySet[Asset]:
    assets = Asset.objects.alias(saved_at=Coalesce("saved_again_at", "created_at"))
    assets = assets.filter(saved_at__lt=saved_before)
    for model in apps.get_models(include_auto_created=True):
        for field in model._meta.concrete_fields:
            if field.related_model is Asset and model is not AssetChunk:
                target = field.target_field.name  # type: ignore[attr-defined]
                assets = assets.filter(~Exists(model._base_manager.filter(**{field.name: OuterRef(target)})))
    return assets


def _mentioned(digests: set[str]) -> set[str]:
    """Those of the digests that stand in some column. It reads no further once it has found them all."""
    missing = set(digests)
    for text in _texts() if missing else ():
        for run in HEX_RUN.findall(text):
            missing -= {run[at : at + DIGEST_LENGTH] for at in range(len(run) - DIGEST_LENGTH + 1)}
        if not missing:
            break
    return digests - missing


def _texts() -> Iterator[str]:
    ours = apps.get_app_config(Asset._meta.app_label).get_models()
    for model in sorted(set(ours) - {Asset}, key=lambda model: (model is StoredOutcome, model.__name__)):
        columns = [
            field.name if isinstance(field, CompressedJSONField) else Cast(field.name, models.TextField())
            for field in model._meta.concrete_fields
            if _may_name(field)
        ]
        if columns:
            for row in model._base_manager.order_by().values_list(*columns).iterator(READ_ROWS):
                yield from (value if isinstance(value, str) else json.dumps(value) for value in row if value)


def _may_name(field: Any) -> bool:
    if isinstance(field, models.CharField):
        return (field.max_length or DIGEST_LENGTH) >= DIGEST_LENGTH
    return isinstance(field, models.JSONField | models.TextField)
