"""Fields for text that comes from users' files, which may hold what a database refuses."""

import base64
import json
import re
import zlib
from typing import Any

from django.db import models

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
COMPRESSED = "zlib+base64"
LONGEST_PLAIN = 1024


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


class CompressedJSONField(AnyJSONField):
    """A long object is stored as `{"zlib+base64": text}`, closed to queries. Plain rows read too."""

    def get_prep_value(self, value: Any) -> Any:
        value = super().get_prep_value(value)
        if isinstance(value, dict) and COMPRESSED not in value:
            text = json.dumps(value, separators=(",", ":"))
            if len(text) > LONGEST_PLAIN:
                return {COMPRESSED: base64.b64encode(zlib.compress(text.encode())).decode()}
        return value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        value = super().from_db_value(value, expression, connection)
        if isinstance(value, dict) and COMPRESSED in value:
            return json.loads(zlib.decompress(base64.b64decode(value[COMPRESSED])))
        return value
