"""The fault drill: grade a batch while workers, Redis, PostgreSQL and the Docker engine are killed.

Run it as root with `make drill`. It starts all four by itself, on loopback, and copies
GOLDRUN_DEFAULT_IMAGE from the usual engine. It stops by itself, and exits with 1 if anything was lost.
"""

import argparse
import itertools
import os
import random
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg
from celery import Celery

from benchmarks.services import (
    GOLDRUN,
    Process,
    free_port,
    start_engine,
    start_postgres,
    start_redis,
    wait_until,
)
from tests.support.shop import FIX, CommandLine, command_line, diff, make_shop, prices_with, write_predictions

PATIENCE_SECONDS = 900
FAULTS = 12
LEASE_SECONDS = 10
OUTAGE_SECONDS = 25  # Longer than a lease, and than the pauses between all of a run's tries.
VERDICTS_WITHOUT_REDIS = 8


def long_pause() -> None:
    time.sleep(OUTAGE_SECONDS)


def patches(count: int) -> list[tuple[str, str, bytes]]:
    """Distinct patches, so that no cache can help: right, wrong, broken, and one in ten that does not fit."""
    kinds = [FIX] * 5 + ["    amount -= percent * 2\n"] * 3 + ["    return (\n"]
    unfit = diff("shop/prices.py", "b\n", "a\n")
    return [
        ("shop-1", f"Tool {n}", unfit if n % 10 == 9 else prices_with(f"{kinds[n % 10]}    # {n}\n"))
        for n in range(count)
    ]


class Ledger:
    """Reads a site's database directly, as a bystander."""

    def __init__(self, site: CommandLine) -> None:
        self.site = site

    def query(self, sql: str) -> list[tuple]:
        if url := self.site.env.get("DATABASE_URL"):
            with psycopg.connect(url) as connection:
                return connection.execute(sql).fetchall()
        with closing(
            sqlite3.connect(Path(self.site.env["GOLDRUN_HOME"], "goldrun.sqlite3"), timeout=60)
        ) as database:
            return database.execute(sql).fetchall()

    def stored(self) -> int:
        return self.query("SELECT count(*) FROM evaluations_submission")[0][0]

    def finished(self) -> int:
        return self.query("SELECT count(*) FROM evaluations_submission WHERE verdict <> ''")[0][0]

    def await_verdicts(self, total: float) -> None:
        wait_until(lambda: self.finished() >= total, f"{total:.0f} verdicts", PATIENCE_SECONDS)

    def repeat_messages(self) -> None:
        with Celery(broker=self.site.env["REDIS_URL"], set_as_current=False) as app:
            for (run_id,) in self.query("SELECT id FROM evaluations_run") * 2:
                app.send_task("goldrun.take_runs", [run_id], queue="runs")

    def report(self, expected: list[str], containers_left: int) -> bool:
        verdicts = [row[0] for row in self.query("SELECT verdict FROM evaluations_submission ORDER BY id")]
        runs = self.query(
            "SELECT submission_id, tries FROM evaluations_run WHERE kind = 'grade' AND verdict <> ''"
        )
        differing = sum(ours != calm for ours, calm in zip(verdicts, expected, strict=True))
        doubled = sum(times != 1 for times in Counter(submission for submission, _ in runs).values())
        print(
            f"  {len(verdicts)} verdicts: {differing} differ from the calm run's, {doubled} doubled, "
            f"{sum(tries > 1 for _, tries in runs)} needed another try, {containers_left} containers left."
        )
        return not (differing or doubled or containers_left)


class Drill:
    def __init__(self, folder: Path, count: int, stack: ExitStack) -> None:
        self.folder, self.count, self.stack = folder, count, stack
        self.engine, self.host = start_engine(folder, os.environ["GOLDRUN_DEFAULT_IMAGE"])
        stack.callback(self.engine.stop)
        self.dataset = make_shop(folder / "shop").write_dataset(folder)
        self.predictions = write_predictions(folder / "predictions.jsonl", *patches(count))
        self.random = random.Random(1)

    def site(self, home: str, **settings: str) -> CommandLine:
        settings |= {"GOLDRUN_SANDBOX": "docker", "DOCKER_HOST": self.host}
        settings["GOLDRUN_LEASE_SECONDS"] = str(LEASE_SECONDS)
        return command_line(self.folder / home, **settings)

    def loaded(self, home: str, **settings: str) -> CommandLine:
        site = self.site(home, **settings)
        site("import", self.dataset[0], "--benchmark", "shop", "--config", self.dataset[1])
        return site

    def start(self, site: CommandLine, *arguments: object) -> Process:
        log = Path(site.env["GOLDRUN_HOME"]).with_suffix(".log")
        process = Process([*GOLDRUN, *arguments], log, env=site.env, start_new_session=True)
        self.stack.callback(process.stop)
        return process

    def calm(self) -> list[str]:
        return [row["verdict"] for row in self.loaded("calm")("grade", self.predictions).rows]

    def team(self) -> Ledger:
        postgres, database_url = start_postgres(self.folder)
        self.stack.callback(postgres.stop, signal.SIGINT)
        redis, redis_url = start_redis(self.folder)
        self.stack.callback(redis.stop)
        shared = {"DATABASE_URL": database_url, "REDIS_URL": redis_url, "GOLDRUN_CONCURRENCY": "1"}
        ledger = Ledger(self.loaded("web", **shared))
        workers = [self.start(self.site(name, **shared), "worker") for name in ("worker-1", "worker-2")]
        self.start(ledger.site, "grade", self.predictions)
        wait_until(lambda: ledger.stored() == self.count, "the batch to be stored", PATIENCE_SECONDS)

        def some_verdicts() -> None:
            ledger.await_verdicts(min(ledger.finished() + VERDICTS_WITHOUT_REDIS, self.count))

        def past_a_lease() -> None:
            time.sleep(LEASE_SECONDS * 1.5)

        faults = {
            "kill a worker": lambda: self.random.choice(workers).restart(signal.SIGKILL),
            # Early, because the other worker gets through much of the batch meanwhile.
            "freeze a worker past its lease": lambda: self.random.choice(workers).freeze(past_a_lease),
            "deliver every message twice more": ledger.repeat_messages,
            "restart Redis empty": lambda: redis.restart(signal.SIGKILL),
            "kill both workers": lambda: [worker.restart(signal.SIGKILL) for worker in workers],
            "crash PostgreSQL": lambda: postgres.restart(signal.SIGQUIT),
            "restart the Docker engine": lambda: self.engine.restart(signal.SIGTERM),
            "keep the Docker engine down": lambda: self.engine.restart(signal.SIGTERM, long_pause),
            "keep PostgreSQL down": lambda: postgres.restart(signal.SIGQUIT, long_pause),
            "keep Redis down": lambda: redis.restart(signal.SIGKILL, some_verdicts),
            "freeze Redis": lambda: redis.freeze(some_verdicts),
        }
        self.harass(ledger, faults)
        for worker in workers:
            worker.stop()
        return ledger

    def alone(self, *command: object) -> Ledger:
        """The defaults: SQLite and no Redis, with one process that is killed again and again."""
        ledger = Ledger(self.loaded(str(command[0])))
        first = self.start(ledger.site, "grade", self.predictions)
        wait_until(lambda: ledger.stored() == self.count, "the batch to be stored", PATIENCE_SECONDS)
        first.stop(signal.SIGKILL)
        process = self.start(ledger.site, *command)

        def kill_and_start() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.process.pid, signal.SIGKILL)
            process.process.wait()
            time.sleep(0.5)  # For its children to let go of the port.
            process.start()

        self.harass(ledger, {f"kill goldrun {command[0]}": kill_and_start})
        if command[0] == "grade":
            process.process.wait(PATIENCE_SECONDS)
        process.stop()
        return ledger

    def harass(self, ledger: Ledger, faults: dict[str, Callable[[], object]]) -> None:
        """The faults in turn, spread over the batch, each while there is still work in hand."""
        for number, (name, fault) in enumerate(
            itertools.islice(itertools.cycle(faults.items()), FAULTS), start=1
        ):
            ledger.await_verdicts(
                max(self.count * (0.1 + 0.6 * number / FAULTS), min(ledger.finished() + 2, self.count))
            )
            time.sleep(self.random.random() / 2)
            if ledger.finished() == self.count:
                raise SystemExit(f"The batch ended before fault {number}. Give more --submissions.")
            print(f"  {ledger.finished():4} done: {name}", flush=True)
            fault()
        ledger.await_verdicts(self.count)

    def containers_left(self) -> int:
        listed = subprocess.run(["docker", "--host", self.host, "ps", "-aq"], capture_output=True, check=True)
        return len(listed.stdout.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--submissions", type=int, default=200)
    parser.add_argument("--only", choices=["team", "serve", "grade"])
    parser.add_argument("--folder", type=Path, help="a new folder for the data and logs, which are then kept")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = arguments.folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        folder.mkdir(exist_ok=True)
        drill = Drill(folder.absolute(), arguments.submissions, stack)
        expected = drill.calm()
        print(f"Calm run: {dict(Counter(expected))}", flush=True)
        scenes = {
            "team": drill.team,
            "serve": lambda: drill.alone("serve", "--no-sample", "--port", free_port()),
            "grade": lambda: drill.alone("grade", drill.predictions),
        }
        sound = True
        for name in [arguments.only] if arguments.only else scenes:
            print(f"{name}:", flush=True)
            sound &= scenes[name]().report(expected, drill.containers_left())
    sys.exit(not sound)


if __name__ == "__main__":
    main()
