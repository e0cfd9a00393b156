"""A step whose log is Goldrun's own account of its progress."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workers.claims import Claim


@contextmanager
def narrated(claim: Claim, name: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that logs one line. It is also where a cancelled run stops."""
    with claim.open(name) as log:

        def say(message: str) -> None:
            claim.check()
            log.write(f"{message}\n".encode(errors="replace"))

        yield say
