"""Bytes in the database, in chunks, each content once."""

import hashlib
import io
from typing import IO, Any

from django.db import transaction
from django.utils import timezone

from evaluations.limits import MB
from evaluations.models import Asset, AssetChunk

CHUNK_BYTES = MB


def save_bytes(content: bytes) -> Asset:
    return save_stream(io.BytesIO(content))


def save_stream(content: IO[bytes]) -> Asset:
    """Store all of a seekable stream, from its start."""
    digest = hashlib.sha256()
    content.seek(0)
    while chunk := content.read(CHUNK_BYTES):
        digest.update(chunk)
    size = content.tell()
    content.seek(0)
    with transaction.atomic(savepoint=False):
        asset, created = Asset.objects.get_or_create(digest=digest.hexdigest(), defaults={"size": size})
        if created:
            for position, chunk in enumerate(iter(lambda: content.read(CHUNK_BYTES), b"")):
                AssetChunk.objects.create(asset=asset, position=position, data=chunk)
        elif not Asset.objects.filter(pk=asset.pk).update(saved_again_at=timezone.now()):
            return save_stream(content)  # It was pruned a moment ago.
    return asset


def read_bytes(asset: Asset) -> bytes:
    return b"".join(asset.chunks.order_by("position").values_list("data", flat=True))


def open_asset(asset: Asset) -> IO[bytes]:
    """A seekable stream that holds one chunk in memory at a time."""
    return io.BufferedReader(_AssetReader(asset), CHUNK_BYTES)


class _AssetReader(io.RawIOBase):
    def __init__(self, asset: Asset) -> None:
        self.asset = asset
        self.offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.offset = (
            offset + {io.SEEK_SET: 0, io.SEEK_CUR: self.offset, io.SEEK_END: self.asset.size}[whence]
        )
        return self.offset

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(CHUNK_BYTES), b""))

    def readinto(self, buffer: Any) -> int:
        if self.offset >= self.asset.size:
            return 0
        position, skip = divmod(self.offset, CHUNK_BYTES)
        data = self.asset.chunks.values_list("data", flat=True).get(position=position)[
            skip : skip + len(buffer)
        ]
        buffer[: len(data)] = data
        self.offset += len(data)
        return len(data)
