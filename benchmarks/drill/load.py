"""Measures what an idle worker and one run cost the database."""

import time
from collections import Counter
from collections.abc import Callable

from benchmarks.drill.batches import PATIENCE_SECONDS
from benchmarks.drill.hosts import SLOTS, Team

IDLE_SECONDS = 20


def _counters(team: Team) -> dict[str, float]:
    by_user = "SELECT userid::regrole::text, sum(calls)::int FROM pg_stat_statements GROUP BY 1"
    queries = {user.strip('"'): calls for user, calls in team.query(by_user)}
    ((written, runs),) = team.query(
        "SELECT pg_current_wal_lsn() - '0/0', count(*) FILTER (WHERE tries > 0) FROM evaluations_run"
    )
    counters = {"seconds": time.monotonic(), "processor": team.postgres.processor_seconds()}
    counters |= {"written": float(written), "runs": runs, "site queries": queries["site"]}
    for worker in team.workers:
        counters[f"{worker.name} queries"] = queries[worker.name]
        counters[f"{worker.name} bytes"] = worker.to_database.bytes_carried()
        counters[f"{worker.name} Redis bytes"] = worker.to_redis.bytes_carried()
    return counters


def _during(team: Team, begin: Callable[[], Callable[[], bool]]) -> tuple[dict[str, float], Counter[str]]:
    """How far each counter moved, and each user's most connections. `begin` returns the test for the end."""
    before, connections = _counters(team), Counter[str]()
    is_over = begin()
    while not is_over():
        if time.monotonic() > before["seconds"] + PATIENCE_SECONDS:
            raise SystemExit("Gave up waiting for the calm batch.")
        connections |= Counter(dict(team.query("SELECT usename, count(*) FROM pg_stat_activity GROUP BY 1")))
        time.sleep(1)
    return {name: value - before[name] for name, value in _counters(team).items()}, connections


def report_load(team: Team, size: int) -> None:
    """The workers must be idle, and have their snapshots."""

    def rest() -> Callable[[], bool]:
        end = time.monotonic() + IDLE_SECONDS
        return lambda: time.monotonic() > end

    def grade() -> Callable[[], bool]:
        team.hand_in(size).kill()  # Its polling is no part of a run.
        return lambda: team.ledger.finished() == len(team.ledger.handed_in)

    idle, idle_connections = _during(team, rest)
    busy, busy_connections = _during(team, grade)

    def a_second(name: str) -> float:
        return idle[name] / idle["seconds"]

    def a_run(*names: str) -> float:
        return sum(busy[name] - a_second(name) * busy["seconds"] for name in names) / busy["runs"]

    def of_workers(what: str) -> float:
        return a_run(*(f"{worker.name} {what}" for worker in team.workers))

    for worker in team.workers:
        name = worker.name
        print(
            f"  An idle {worker.pool} worker of {SLOTS} slots: {a_second(f'{name} queries'):.1f} queries and "
            f"{a_second(f'{name} bytes') / 1000:.1f} KB a second, and {idle_connections[name]} connections "
            f"({busy_connections[name]} when busy). Redis: {a_second(f'{name} Redis bytes') / 1000:.1f} KB."
        )
    print(
        f"  Both, idle: {a_second('processor') * 1000:.1f} ms of PostgreSQL's processor time a second.\n"
        f"  One run, over {busy['runs']} runs in {busy['seconds']:.0f} s and beyond the idle cost: "
        f"{of_workers('queries'):.0f} queries and {of_workers('bytes') / 1000:.0f} KB from its worker. "
        f"Redis: {of_workers('Redis bytes') / 1000:.1f} KB.\n"
        f"  With its upload: {a_run('site queries'):.0f} more queries, {a_run('processor') * 1000:.0f} ms of "
        f"PostgreSQL's processor time and {a_run('written') / 1000:.0f} KB of write-ahead log.",
        flush=True,
    )
