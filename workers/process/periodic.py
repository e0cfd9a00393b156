"""Small jobs that repeat in the background, and survive whatever goes wrong in them."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread

from django.db import DatabaseError, InterfaceError, connection

from evaluations.errors import PlatformError

logger = logging.getLogger(__name__)

PeriodicWork = Callable[[], object]

# Work this rare gives its connection back, since connections are what a database with many workers lacks.
RARE_SECONDS = 30


@contextmanager
def repeating(chores: dict[PeriodicWork, float]) -> Iterator[None]:
    """Do each chore now and then every so many seconds, all in one thread, until the block ends."""
    stop = Event()

    def loop() -> None:
        due = dict.fromkeys(chores, 0.0)
        while not stop.wait(max(min(due.values()) - time.monotonic(), 0)):
            for chore, seconds in chores.items():
                if time.monotonic() >= due[chore]:
                    _attempt(chore)
                    if seconds >= RARE_SECONDS:
                        connection.close()
                    due[chore] = time.monotonic() + seconds
        connection.close()

    thread = Thread(target=loop, name="chores", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(20)


def _attempt(chore: PeriodicWork) -> None:
    try:
        chore()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database does not answer: %s", error)
        connection.close()
    except PlatformError as error:
        logger.warning("%s", error)
    except Exception:
        logger.exception("A background chore failed")
