"""Step logs: written as they arrive, with the middle left out of one that is too long."""

import zlib
from collections import deque
from collections.abc import Iterator
from threading import Lock

from django.db import transaction
from django.utils import timezone

from evaluations.limits import MB, limits
from evaluations.models import LogChunk, Run, Step

CHUNK_BYTES = 256 * 1024


def read_log(step: Step, start: int = 0, limit: int | None = None) -> bytes:
    """Up to `limit` stored bytes from offset `start`."""
    chunks = step.chunks.filter(end__gt=start).order_by("start")
    if limit is not None:
        chunks = chunks.filter(start__lt=start + limit)
    rows = list(chunks.values_list("start", "end", "data"))
    whole = b"".join(data if len(data) >= end - at else zlib.decompress(data) for at, end, data in rows)
    return whole[start - rows[0][0] :][:limit] if rows else b""


def stream_log(step: Step) -> Iterator[bytes]:
    start = 0
    while data := read_log(step, start, MB):
        start += len(data)
        yield data


def log_sources(run: Run) -> list[int]:
    return [run.pk, run.cached_from_id] if run.cached_from_id else [run.pk]


def steps_of(run: Run) -> list[Step]:
    """A cached run has no steps of its own but those of a gold control."""
    return list(Step.objects.filter(run__in=log_sources(run)).order_by("pk"))


def stream_steps(steps: list[Step]) -> Iterator[bytes]:
    for step in steps:
        yield (f"==> {step.name}\n" + (f"$ {step.command}\n" if step.command else "")).encode()
        yield from stream_log(step)
        yield b"\n" if step.exit_code is None else f"\n[exit code {step.exit_code}]\n\n".encode()


class LogWriter:
    """One step's log. `write` only buffers; any thread may `flush` to show what has come so far."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.exit_code: int | None = None
        self._half = limits().log_mb * MB // 2
        self._head = bytearray()
        self._head_bytes = 0
        self._tail: deque[bytes] = deque()
        self._tail_bytes = 0
        # Two locks, so that a database that does not answer never holds up the command that writes.
        self._lock, self._storing = Lock(), Lock()
        self._in_doubt = False  # Whether a store failed, which may be just the answer to its commit.

    def write(self, data: bytes) -> None:
        with self._lock:
            room = self._half - self._head_bytes
            self._head += data[:room]
            self._head_bytes += min(room, len(data))
            if rest := data[room:]:
                self._tail.append(rest)
                self._tail_bytes += len(rest)
                while (excess := self._tail_bytes - self._half) > 0:
                    first = self._tail.popleft()
                    if len(first) > excess:
                        self._tail.appendleft(first[excess:])
                    dropped = min(len(first), excess)
                    self._tail_bytes -= dropped
                    self.step.cut_bytes += dropped

    def flush(self) -> None:
        with self._storing:
            if self._head:
                self._store()

    def close(self) -> None:
        with self._lock:
            if self.step.cut_bytes:
                self._head += f"\n[Goldrun left out {self.step.cut_bytes:,} bytes here.]\n".encode()
            self._head += b"".join(self._tail)
            self._tail.clear()
        with self._storing:
            self._store(exit_code=self.exit_code, finished_at=timezone.now(), cut_bytes=self.step.cut_bytes)

    def _store(self, **fields: object) -> None:
        with self._lock:
            head, size = bytes(self._head), self.step.size
        in_doubt, self._in_doubt = self._in_doubt, True
        with transaction.atomic():
            if in_doubt:
                LogChunk.objects.filter(step=self.step, start__gte=size).delete()
            for at in range(0, len(head), CHUNK_BYTES):
                data = head[at : at + CHUNK_BYTES]
                stored = min(data, zlib.compress(data), key=len)
                LogChunk.objects.create(step=self.step, start=size, end=size + len(data), data=stored)
                size += len(data)
            Step.objects.filter(pk=self.step.pk).update(size=size, **fields)
        self.step.size, self._in_doubt = size, False
        with self._lock:
            del self._head[: len(head)]
