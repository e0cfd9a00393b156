"""The drill's machines: hosts with an engine each, and a team's site with PostgreSQL and Redis."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
import redis
from celery import Celery
from kombu import pools

from benchmarks.drill.batches import PATIENCE_SECONDS, POSTGRES_TRIGGER, SLOW, SMALLEST_BATCH, Ledger
from benchmarks.drill.network import Cable, Namespace
from benchmarks.drill.servers import Engine, Postgres, Redis
from benchmarks.services import GOLDRUN, Process, wait_until
from tests.support.shop import command_line, make_shop

CELERY = [sys.executable, "-m", "celery", "-A", "workers.celery"]
LEASE_SECONDS = 10
TIME_LIMIT_SECONDS = 20
SLOTS = 2
POOLS = ("prefork", "threads")


class Program(Process):
    """A command of Goldrun's or Celery's on a host, with its children in a process group of their own."""

    def __init__(self, namespace: Namespace, home: Path, *command: object, **settings: str) -> None:
        settings |= {"GOLDRUN_SANDBOX": "docker", "GOLDRUN_LEASE_SECONDS": str(LEASE_SECONDS)}
        env = command_line(home, GOLDRUN_LOG_LEVEL="INFO", **settings).env
        super().__init__(namespace.inside(*command), home.with_suffix(".log"), env=env, process_group=0)

    def signal_all(self, how: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)

    def kill(self) -> None:
        if self.process.returncode is None:  # Afterwards its id may be another's.
            self.signal_all(signal.SIGKILL)
            self.process.wait()

    def kill_and_start(self) -> None:
        self.kill()
        time.sleep(0.5)  # For its children to let go of their ports.
        self.start()

    def await_success(self) -> None:
        if code := self.process.wait(PATIENCE_SECONDS):
            raise SystemExit(f"A command ended with exit code {code}:\n{self.log.read_text()[-2000:]}")


def write_benchmark(folder: Path) -> list[object]:
    """Returns the command that imports it."""
    tasks, config = make_shop(folder / "shop").write_dataset(folder)
    config.write_text(f"{config.read_text()}timeout_seconds = {TIME_LIMIT_SECONDS}\n")
    return [*GOLDRUN, "import", tasks, "--benchmark", "shop", "--config", config]


class Host:
    """It shares no network, engine, snapshot or data folder with another."""

    def __init__(self, folder: Path, name: str, stack: ExitStack) -> None:
        self.name, self.folder = name, folder / name
        self.folder.mkdir()
        self.namespace = Namespace(name, stack)
        self.engine = Engine(self.folder, self.namespace, stack)

    def start(self, home: str, *command: object, **settings: str) -> Program:
        settings |= {"DOCKER_HOST": self.engine.address, "GOLDRUN_CONCURRENCY": str(SLOTS)}
        return Program(self.namespace, self.folder / home, *command, **settings)


class Worker:
    """Celery's own worker on a host, with one cable to PostgreSQL and another to Redis."""

    def __init__(self, host: Host, site: Namespace, number: int, pool: str) -> None:
        self.name, self.engine, self.pool = host.name, host.engine, pool
        self.to_database = Cable(host.namespace, site, 2 * number)
        self.to_redis = Cable(host.namespace, site, 2 * number + 1)
        self.program = host.start(
            "worker",
            *CELERY,
            *("worker", "--pool", pool, "--loglevel", "INFO"),
            DATABASE_URL=f"postgres://{host.name}@{self.to_database.server_address}/postgres",
            REDIS_URL=f"redis://{self.to_redis.server_address}/0",
        )


class Team:
    """A site with Celery's beat, and a worker on each host. Each is a user of its own in the database."""

    def __init__(self, folder: Path, hosts: list[Host], importing: list[object], stack: ExitStack) -> None:
        self._home, self._stack = folder / "site", stack
        self._site = Namespace("site", stack)
        self.postgres, self.redis = Postgres(folder, self._site, stack), Redis(folder, self._site, stack)
        self._connection = self.connect()
        self.query("CREATE EXTENSION pg_stat_statements")
        for name in ("site", *(host.name for host in hosts)):
            self.query(f'CREATE ROLE "{name}" LOGIN SUPERUSER')
        self._start(*importing).await_success()
        self.ledger = Ledger(self.query, POSTGRES_TRIGGER, folder)
        self._start(*CELERY, "beat")
        self.workers: list[Worker] = []
        for number, (host, pool) in enumerate(zip(hosts, POOLS, strict=True)):
            self.workers.append(Worker(host, self._site, number, pool))
            stack.callback(self.workers[-1].program.kill)

    def _start(self, *command: object) -> Program:
        addresses = {"DATABASE_URL": "postgres://site@127.0.0.1/postgres", "REDIS_URL": "redis://127.0.0.1/0"}
        program = Program(self._site, self._home, *command, **addresses)
        self._stack.callback(program.kill)
        return program

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self.postgres.socket_url, autocommit=True, options="-c lock_timeout=5min")

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            cursor = self._connection.execute(sql)
        except psycopg.OperationalError:  # The drill has restarted the server.
            self._connection = self.connect()
            cursor = self._connection.execute(sql)
        return cursor.fetchall() if cursor.description else []

    @contextmanager
    def celery(self) -> Iterator[Celery]:
        pools.reset()  # They outlive an app, and may hold connections to a Redis that has been killed.
        with Celery(broker=f"redis+socket://{self.redis.socket}", set_as_current=False) as app:
            yield app

    def hand_in(self, size: int, **options: bool) -> Program:
        """Returns the `goldrun grade` that waits for the batch, once all of it is stored."""
        grading = self._start(*GOLDRUN, "grade", self.ledger.next_batch(size, **options))
        self.ledger.await_stored()
        return grading

    def keep_busy(self, worker: Worker, size: int) -> Program:
        """Hand in a cheap batch, and return its command while `worker` runs the tests of a slow patch."""
        slow_tests = (
            "SELECT 1 FROM evaluations_step p JOIN evaluations_run r ON r.id = p.run_id "
            "JOIN evaluations_submission s ON s.id = r.submission_id "
            "JOIN evaluations_tool t ON t.id = s.tool_id "
            f"WHERE r.status = 'running' AND r.worker LIKE '{worker.name}-%' "
            f"AND t.name LIKE '{SLOW}%' AND p.finished_at IS NULL AND p.command LIKE '%unittest%'"
        )

        def is_testing_or_done() -> bool:
            return bool(self.query(slow_tests)) or self.ledger.finished() == len(self.ledger.handed_in)

        for batch_size in (size, SMALLEST_BATCH, SMALLEST_BATCH):  # The other worker may be the quicker.
            grading = self.hand_in(batch_size, with_slow=True, cheap=True)
            wait_until(is_testing_or_done, f"tests on {worker.name}", PATIENCE_SECONDS)
            if self.ledger.finished() < len(self.ledger.handed_in):
                return grading
            grading.await_success()
        raise SystemExit(f"{worker.name} was seen to run no slow patch.")

    def await_sound_workers(self) -> None:
        """Until each is unhindered, answers Celery's ping and waits for messages, all by itself."""
        for worker in self.workers:
            wait_until(lambda: self._is_sound(worker), f"{worker.name} to recover", 180)  # noqa: B023

    def _is_sound(self, worker: Worker) -> bool:
        answering = self.query(
            f"SELECT coalesce(sum(slots), 0) FROM evaluations_worker WHERE host = '{worker.name}' "
            f"AND obstacle = '' AND seen_at > now() - interval '{LEASE_SECONDS / 2} seconds'"
        )
        with redis.Redis(unix_socket_path=str(self.redis.socket)) as client:
            waiting = {each["addr"].partition(":")[0] for each in client.client_list() if _waits(each)}
        if answering[0][0] < SLOTS or worker.to_redis.client_address not in waiting:
            return False
        with self.celery() as app:
            return bool(app.control.ping([f"celery@{worker.name}"], timeout=2))

    def stop_workers(self) -> None:
        for worker in self.workers:
            worker.program.stop()


def _waits(client: dict[str, str]) -> bool:
    return client["cmd"] == "brpop" and int(client["idle"]) < 3
