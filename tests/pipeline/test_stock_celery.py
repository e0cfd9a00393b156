"""Celery's own commands, and its monitoring, on a real Redis."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from threading import Event, Thread
from urllib.parse import urlsplit

import pytest
import redis
from celery import Celery

from evaluations.models.fields import CompressedJSONField
from tests.support.needs import missing
from tests.support.shop import RIGHT, WRONG, command_line, prices_with, until
from workers.process.scheduling import SCHEDULE

ENDLESS = prices_with("    print('begun', flush=True)\n    while True: pass\n")
CELERY = ["-m", "celery", "-A", "workers.celery"]


@pytest.fixture
def redis_url():
    """A database of Redis that these tests alone use. Its events and pings reach no other."""
    server = os.environ.get("TEST_REDIS_URL") or missing("TEST_REDIS_URL names no Redis server")
    for number in (9, 8) * 600:
        url = urlsplit(server)._replace(path=f"/{number}").geturl()
        with redis.Redis.from_url(url) as client:
            lock = client.lock("stock-celery-tests", timeout=300)
            if lock.acquire(blocking_timeout=0.25):
                client.delete("runs", "episodes")
                yield url
                client.delete("runs", "episodes")
                lock.release()
                return
    pytest.fail("No database of Redis came free")


class Site(ExitStack):
    """A data folder on Redis, the processes that work on it, and a monitor that listens to them."""

    def __init__(self, goldrun, url, folder):
        super().__init__()
        self.goldrun, self.folder, self.events = goldrun, folder, []
        goldrun.env["REDIS_URL"] = url
        self.app = self.enter_context(Celery(broker=url, set_as_current=False))
        self.state = self.app.events.State()
        receiver = self.app.events.Receiver(self.enter_context(self.app.connection()), {"*": self._note})
        listening = Event()
        receiver.on_consume_ready = lambda *arguments, **options: listening.set()
        thread = Thread(target=receiver.capture, kwargs={"wakeup": False}, daemon=True)
        thread.start()
        self.callback(thread.join, 10)
        self.callback(setattr, receiver, "should_stop", True)
        assert listening.wait(60)

    def _note(self, event):
        self.state.event(event)
        self.events.append(event)

    def start(self, *arguments):
        log = self.enter_context((self.folder / "log").open("a"))
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)], env=self.goldrun.env, stdout=log, stderr=log
        )
        self.callback(self._stop, process)
        return process

    def _stop(self, process):
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()

    def hand_in(self, patch, tool):
        (path := self.folder / f"{tool}.patch").write_bytes(patch)
        self.start("-m", "webapp", "grade", path, "--tool-name", tool, "--task", "shop-1")
        query = "SELECT run_id FROM evaluations_submission s JOIN evaluations_tool t ON t.id = tool_id"
        return until(lambda: self.query(f"{query} WHERE t.name = ? AND run_id IS NOT NULL", tool))[0][0]

    def query(self, sql, *values):
        path = f"{self.goldrun.env['GOLDRUN_HOME']}/goldrun.sqlite3"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as database:
            return database.execute(sql, values).fetchall()

    def task(self, run, state, try_number=1):
        """A run's task as a monitor shows it, once it is in that state."""
        name = f"run-{run}-try-{try_number}"
        until(lambda: name in self.state.tasks and self.state.tasks[name].state == state)
        return self.state.tasks[name]


@pytest.fixture
def site(goldrun, shop, redis_url, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config, "--task-type", "agent")
    with Site(goldrun, redis_url, tmp_path) as site:
        yield site


@pytest.mark.parametrize(
    ("command", "slots"),
    [
        ([*CELERY, "worker", "--concurrency", 2], [1, 1]),
        ([*CELERY, "worker", "--pool", "threads", "--concurrency", 3], [3]),
        ([*CELERY, "worker", "--pool", "solo"], [1]),
        (["-m", "webapp", "worker"], [5]),
    ],
    ids=["prefork", "threads", "solo", "goldrun"],
)
def test_a_worker_grades_a_patch_and_a_monitor_sees_every_run(site, command, slots):
    site.goldrun.env["GOLDRUN_CONCURRENCY"] = "5"
    worker = site.start(*command)
    run = site.hand_in(WRONG, "A")
    task = site.task(run, "SUCCESS")
    assert (task.name, task.result) == (
        "goldrun.run",
        repr({"run": run, "kind": "grade", "verdict": "unresolved"}),
    )
    for (each,) in site.query("SELECT id FROM evaluations_run WHERE tries > 0"):
        shown = site.task(each, "SUCCESS")
        seen = [event["type"] for event in site.events if event.get("uuid") == shown.id]
        assert seen == ["task-received", "task-started", "task-succeeded"]
    ((stored,),) = site.query("SELECT data FROM evaluations_storedoutcome WHERE run_id = ?", run)
    assert "test_discount" in repr(CompressedJSONField().from_db_value(stored, None, None))
    assert "test_discount" not in repr(site.events)

    monitor = site.app.control.inspect([task.worker.hostname], timeout=10, limit=1)
    assert until(monitor.ping) == {task.worker.hostname: {"ok": "pong"}}
    assert {queue["name"] for queue in monitor.active_queues()[task.worker.hostname]} == {"runs", "episodes"}
    assert [size for (size,) in site.query("SELECT slots FROM evaluations_worker")] == slots
    worker.terminate()
    assert worker.wait(60) == 0
    assert site.query("SELECT * FROM evaluations_worker") == []
    assert "Traceback" not in (site.folder / "log").read_text()


def test_a_run_outlives_a_lost_message_a_killed_child_and_a_shutdown_and_can_be_cancelled(site):
    site.goldrun.env["GOLDRUN_LEASE_SECONDS"] = "8"
    run = site.hand_in(ENDLESS, "A")
    with redis.Redis.from_url(site.goldrun.env["REDIS_URL"]) as client:
        until(lambda: client.delete("runs"))
    worker = site.start(*CELERY, "worker", "--concurrency", 1)

    def row(columns):
        return site.query(f"SELECT {columns} FROM evaluations_run WHERE id = ?", run)[0]

    child = site.task(run, "STARTED").pid
    first_lease = row("lease_expires_at")
    until(lambda: row("lease_expires_at") > first_lease)
    assert child != worker.pid
    os.kill(child, signal.SIGKILL)
    assert site.task(run, "FAILURE").exception == f"Run {run} lost its worker."

    site.task(run, "STARTED", try_number=2)
    worker.terminate()
    assert worker.wait(60) == 0
    assert row("status, tries, max_tries") == ("queued", 2, 6)

    site.start(*CELERY, "worker", "--concurrency", 1)
    site.task(run, "STARTED", try_number=3)
    cancel = "from evaluations.services.grading.run_lifecycle import cancel; cancel(Run.objects.get(pk=%d))"
    assert site.start("-m", "webapp", "shell", "-c", cancel % run).wait(60) == 0
    site.task(run, "REVOKED", try_number=3)


def test_a_worker_takes_only_the_queues_that_it_is_given(site):
    run = site.hand_in(RIGHT, "A")
    site.start(*CELERY, "worker", "-Q", "episodes", "--concurrency", 1, "-n", "episodes@test")
    monitor = site.app.control.inspect(["episodes@test"], limit=1)
    assert [queue["name"] for queue in until(monitor.active_queues)["episodes@test"]] == ["episodes"]
    assert site.query("SELECT sum(tries) FROM evaluations_run") == [(0,)]
    site.start(*CELERY, "worker", "-Q", "runs", "--concurrency", 1, "-n", "runs@test")
    task = site.task(run, "SUCCESS")
    assert (task.worker.hostname, "'resolved'" in task.result) == ("runs@test", True)


def test_beat_sends_the_periodic_work_and_a_worker_does_it_on_a_new_data_folder(redis_url, tmp_path):
    # Celery's own command, on a schedule of seconds in place of hours.
    hurried = """
import sys
from celery.__main__ import main
from workers.celery import app
for entry in app.conf.beat_schedule.values():
    entry["schedule"] = 1
sys.argv = ["celery", "-A", "workers.celery", "beat"]
main()
"""
    with Site(command_line(tmp_path / "home"), redis_url, tmp_path) as site:
        site.start("-c", hurried)
        site.start(*CELERY, "worker", "--concurrency", 1)

        def succeeded():
            return {task.name for task in list(site.state.tasks.values()) if task.state == "SUCCESS"}

        until(lambda: succeeded() >= set(SCHEDULE))
        assert site.query("SELECT username FROM auth_user") == [("admin",)]


@pytest.mark.parametrize("command", ["worker", "beat"])
def test_without_redis_they_say_that_they_need_it(tmp_path, command):
    env = command_line(tmp_path).env
    done = subprocess.run(
        [sys.executable, *CELERY, command], env=env, capture_output=True, text=True, timeout=90
    )
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "need Redis. Set REDIS_URL" in done.stderr
