"""Both ends of a PostgreSQL connection give it up a minute after the other host has vanished.

Left to the system that takes two hours, in which a lost worker's row locks would hold up all the others.
"""

from typing import Any

IDLE_SECONDS, INTERVAL_SECONDS, PROBES = 30, 10, 3

# A host that vanishes with data on its way is not probed, so that case has a limit of its own.
_UNANSWERED_MS = (IDLE_SECONDS + INTERVAL_SECONDS * PROBES) * 1000

CLIENT_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": IDLE_SECONDS,
    "keepalives_interval": INTERVAL_SECONDS,
    "keepalives_count": PROBES,
    "tcp_user_timeout": _UNANSWERED_MS,
}


def ask_server_to_probe(connection: Any, **signal: Any) -> None:
    # Not as start-up options, which connection poolers refuse.
    if connection.vendor == "postgresql":
        connection.connection.execute(
            f"SET tcp_keepalives_idle = {IDLE_SECONDS}; SET tcp_keepalives_interval = {INTERVAL_SECONDS}; "
            f"SET tcp_keepalives_count = {PROBES}; SET tcp_user_timeout = {_UNANSWERED_MS}"
        )
