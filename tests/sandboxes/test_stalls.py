"""A command is not blamed for time in which the worker or its engine stood still."""

import time

import pytest

from evaluations.errors import PlatformError
from evaluations.sandbox import Command
from workers.sandboxes import time_limit
from workers.sandboxes.time_limit import TimeLimit

FILES = {"a.txt": "a"}


@pytest.fixture
def short_stalls(monkeypatch):
    monkeypatch.setattr(time_limit, "STALL_SECONDS", 0.5)


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(time_limit, "time", Clock())
    return time_limit.time


def watch(limit, clock):
    while not limit.is_passed():
        clock.now += 1
    return clock.now


def test_a_worker_that_stands_still_past_the_limit_gives_no_timeout(rig, short_stalls):
    sandbox = rig.start(rig.spec(FILES))
    with pytest.raises(PlatformError, match="stood still"):
        sandbox.exec(Command("echo begun; sleep 0.2", 1.5), lambda output: time.sleep(1.6))


@pytest.mark.docker
def test_an_engine_that_stands_still_past_the_limit_gives_no_timeout(docker_rig, short_stalls, monkeypatch):
    sandbox = docker_rig.start(docker_rig.spec(FILES))
    monkeypatch.setattr(docker_rig.backend.client.api, "ping", lambda: time.sleep(1.5))
    with pytest.raises(PlatformError, match="stood still"):
        docker_rig.run(sandbox, "sleep 600", seconds=1.5)


def test_a_stall_that_is_small_beside_the_limit_changes_nothing(clock):
    limit = TimeLimit(100)
    clock.now += 9
    assert watch(limit, clock) == 101


def test_stalls_add_up_and_matter_only_once_the_limit_is_passed(clock):
    limit = TimeLimit(100)
    for _ in range(2):
        clock.now += 9
        assert not limit.is_passed()
    with pytest.raises(PlatformError, match="for 18 s"):
        watch(limit, clock)
    assert clock.now == 101


def test_a_command_that_makes_its_disk_slow_to_measure_still_times_out(clock):
    limit = TimeLimit(100)
    with limit.no_stall():
        clock.now += 60
    assert watch(limit, clock) == 101
