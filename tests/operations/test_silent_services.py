"""A service that stops answering, without closing its connections, must not hold anyone up for long."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from threading import Thread

import pytest
from django.db import OperationalError, connection, transaction

from evaluations.models import Benchmark, Run, Step
from evaluations.services.storage.logs import LogWriter, read_log
from tests.support.shop import command_line

PUBLISH = """
from workers.publishing import publish_queued
publish_queued(1, "runs")
"""

# The seconds after which each end gives the other up: when idle, and with data on its way.
PATIENCE = """
import socket
from django.db import connection
with connection.cursor() as cursor:
    cursor.execute("SELECT name, setting::int FROM pg_settings WHERE name LIKE 'tcp%'")
    server = dict(cursor.fetchall())
print(server["tcp_keepalives_idle"] + server["tcp_keepalives_interval"] * server["tcp_keepalives_count"])
print(server["tcp_user_timeout"] // 1000)
client = socket.fromfd(connection.connection.fileno(), socket.AF_INET, socket.SOCK_STREAM)
idle, interval, count, unanswered = (
    client.getsockopt(socket.IPPROTO_TCP, getattr(socket, f"TCP_{name}"))
    for name in ("KEEPIDLE", "KEEPINTVL", "KEEPCNT", "USER_TIMEOUT")
)
print(idle + interval * count, unanswered // 1000)
"""


def in_goldrun(code, home, **settings):
    env = command_line(home, DJANGO_SETTINGS_MODULE="webapp.settings", **settings).env
    command = [sys.executable, "-c", f"import django\ndjango.setup(){code}"]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True, timeout=90)


def test_a_message_for_a_frozen_redis_is_given_up(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        done = in_goldrun(PUBLISH, tmp_path, REDIS_URL="redis://{}:{}/0".format(*mute.getsockname()))
    assert "The broker took no message" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's socket options")
@pytest.mark.parametrize(("query", "client_idle"), [("", 60), ("?keepalives_idle=90", 120)])
def test_each_end_gives_up_a_vanished_database_connection(tmp_path, postgres_url, query, client_idle):
    done = in_goldrun(PATIENCE, tmp_path, DATABASE_URL=postgres_url + query)
    assert list(map(int, done.stdout.split())) == [60, 60, client_idle, 60]


@pytest.fixture
def log(db):
    run = Run.objects.create(benchmark=Benchmark.objects.create(slug="b", name="B"), kind="trial")
    return LogWriter(Step.objects.create(run=run, name="Test"))


def test_a_command_can_print_while_its_log_waits_for_the_database(log):
    printing = Thread(target=log.write, args=[b" two"], daemon=True)

    def answer_once_it_has_printed(execute, *query):
        if not printing.ident:
            printing.start()
            printing.join(10)
            assert not printing.is_alive()
        return execute(*query)

    log.write(b"one")
    with connection.execute_wrapper(answer_once_it_has_printed):
        log.flush()
    log.close()
    assert read_log(log.step) == b"one two"


def test_output_is_stored_once_when_the_answer_to_its_commit_is_lost(log, monkeypatch):
    @contextmanager
    def unanswered():
        yield
        raise OperationalError

    log.write(b"one")
    with monkeypatch.context() as patched, pytest.raises(OperationalError):
        patched.setattr(transaction, "atomic", unanswered)
        log.flush()
    log.write(b" two")
    log.close()
    assert read_log(log.step) == b"one two"
