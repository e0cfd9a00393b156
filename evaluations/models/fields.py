"""Fields for text that comes from users' files, which may hold what a database refuses."""

import re
from typing import Any

from django.db import models

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: Any) -> Any:
    """Spell out NULs and undecodable bytes, so that two texts that differed still differ."""
    if isinstance(value, str):
        return UNSTORABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


class AnyTextField(models.TextField):
    def get_prep_value(self, value: Any) -> Any:
        return storable(super().get_prep_value(value))


class AnyJSONField(models.JSONField):
    def get_prep_value(self, value: Any) -> Any:
        return storable(super().get_prep_value(value))
