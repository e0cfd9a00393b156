"""What the drill does to a team. Each fault begins while its victim runs tests, and ends by itself."""

import random
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack

from benchmarks.drill.hosts import LEASE_SECONDS, TIME_LIMIT_SECONDS, Team, Worker
from benchmarks.services import wait_until

# Longer than a lease, than the tests' time limit, and than the pauses between all of a run's tries.
OUTAGE_SECONDS = TIME_LIMIT_SECONDS + 5
KILLS_IN_A_ROW = 3

Fault = Callable[[Team, Worker], object]
_random = random.Random(1)


def _outage() -> None:
    time.sleep(OUTAGE_SECONDS)


def kill_worker(team: Team, victim: Worker) -> None:
    victim.program.kill_and_start()


def kill_both_workers(team: Team, victim: Worker) -> None:
    for worker in team.workers:
        worker.program.kill()
    for worker in team.workers:
        worker.program.start()


def freeze_worker(team: Team, victim: Worker) -> None:
    victim.program.signal_all(signal.SIGSTOP)
    _outage()
    victim.program.signal_all(signal.SIGCONT)


def repeat_messages(team: Team, victim: Worker) -> None:
    with team.celery() as app:
        for (run_id,) in team.query("SELECT id FROM evaluations_run") * 2:
            app.send_task("goldrun.take_runs", [run_id], queue="runs")


def empty_redis(team: Team, victim: Worker) -> None:
    team.redis.restart(signal.SIGKILL)


def keep_redis_down(team: Team, victim: Worker) -> None:
    team.redis.restart(signal.SIGKILL, team.ledger.await_verdicts)


def freeze_redis(team: Team, victim: Worker) -> None:
    team.redis.freeze(team.ledger.await_verdicts)


def partition_from_redis(team: Team, victim: Worker) -> None:
    """Redis restarts meanwhile, so the victim is left with connections that the other end has forgotten."""
    with victim.to_redis.cut():
        team.redis.restart(signal.SIGKILL)
        team.ledger.await_verdicts()


def partition_both_from_redis(team: Team, victim: Worker) -> None:
    with ExitStack() as cuts:
        for worker in team.workers:
            cuts.enter_context(worker.to_redis.cut())
        _outage()
        team.ledger.await_verdicts()


def crash_postgres(team: Team, victim: Worker) -> None:
    team.postgres.restart(signal.SIGQUIT)


def keep_postgres_down(team: Team, victim: Worker) -> None:
    team.postgres.restart(signal.SIGQUIT, _outage)


def partition_from_database(team: Team, victim: Worker) -> None:
    """Its connections survive, so it comes back with results for runs that are no longer its own."""
    with victim.to_database.cut():
        time.sleep(LEASE_SECONDS * 2)


def partition_holding_a_lock(team: Team, victim: Worker) -> None:
    """The victim vanishes with the task's row locked. The others must finish the batch without it."""
    others = [worker.name for worker in team.workers if worker is not victim]
    waiting = "FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND usename = '{}'"
    with team.connect() as holder, ExitStack() as cut:
        with holder.transaction():
            holder.execute("SELECT 1 FROM evaluations_task FOR NO KEY UPDATE")
            wait_until(lambda: team.query("SELECT 1 " + waiting.format(victim.name)), "a verdict to wait")
            cut.enter_context(victim.to_database.cut())
            for name in others:  # Or they would be ahead of it in the line for the lock.
                team.query("SELECT pg_cancel_backend(pid) " + waiting.format(name))
        team.ledger.await_verdicts()


def restart_engine(team: Team, victim: Worker) -> None:
    victim.engine.restart(signal.SIGTERM)


def keep_engines_down(team: Team, victim: Worker) -> None:
    for worker in team.workers:
        worker.engine.stop()
    _outage()
    for worker in team.workers:
        worker.engine.start()


def kill_engine(team: Team, victim: Worker) -> None:
    """First in the middle of the tests, and then at whatever it is doing."""
    for _ in range(KILLS_IN_A_ROW):
        victim.engine.restart(signal.SIGKILL)
        time.sleep(1 + 3 * _random.random())


def freeze_engine(team: Team, victim: Worker) -> None:
    victim.engine.freeze(_outage)


FAULTS: dict[str, Fault] = {
    fault.__name__.replace("_", "-"): fault
    for fault in (
        kill_worker,
        freeze_worker,
        repeat_messages,
        kill_both_workers,
        empty_redis,
        keep_redis_down,
        freeze_redis,
        partition_from_redis,
        partition_both_from_redis,
        crash_postgres,
        keep_postgres_down,
        partition_from_database,
        partition_holding_a_lock,
        restart_engine,
        keep_engines_down,
        kill_engine,
        freeze_engine,
    )
}
