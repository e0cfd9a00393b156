"""What gold did beyond its validation. It is worked out when a submission first needs it, and then kept."""

from typing import Any

from evaluations.models.tasks import GoldResult


def recall(validation_id: int, key: str) -> dict[str, Any] | None:
    return GoldResult.objects.filter(validation=validation_id, key=key).values_list("data", flat=True).first()


def remember(validation_id: int, key: str, data: dict[str, Any]) -> None:
    GoldResult.objects.update_or_create(validation_id=validation_id, key=key, defaults={"data": data})
