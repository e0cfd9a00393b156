"""Lets requests in one after another, for a site on SQLite.

A process runs Python in one thread at a time. If every request runs at once, the one that holds SQLite's only
write lock waits for all the others after each of its queries, and uploads take many seconds.
"""

import time
from collections.abc import Callable
from threading import Event, Lock
from typing import Any, Generic, TypeVar

Response = TypeVar("Response")

TURN_SECONDS = 0.2


class TakingTurns(Generic[Response]):
    """A WSGI application. The next request starts once this one has its response, or has had its turn."""

    def __init__(self, application: Callable[..., Response], turn_seconds: float = TURN_SECONDS) -> None:
        self._application, self._turn_seconds = application, turn_seconds
        self._line = Lock()
        self._answered, self._turn_ends = Event(), 0.0

    def __call__(self, *request: Any) -> Response:
        with self._line:
            self._answered.wait(self._turn_ends - time.monotonic())
            answered = self._answered = Event()
            self._turn_ends = time.monotonic() + self._turn_seconds
        try:
            return self._application(*request)
        finally:
            answered.set()
