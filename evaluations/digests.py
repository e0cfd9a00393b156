"""Names for content."""

import hashlib
import json


def digest_of(*parts: object) -> str:
    """The SHA-256 of any values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
