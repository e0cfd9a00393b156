"""What goes wrong with a worker's host is never a tool's verdict, and leaves the queue whole."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import pytest

from evaluations.errors import PlatformError
from evaluations.limits import MB
from evaluations.models import Benchmark, Role, Run, Submission, Worker
from evaluations.services.queueing import queue, status
from tests.support.needs import missing
from tests.support.people import member, signed_in
from tests.support.shop import RIGHT, WRONG, hand_in, until, work_off
from workers.context import WorkerContext
from workers.jobs import registry
from workers.process import readiness, waiting
from workers.process.slots import Slots
from workers.sandboxes.docker.backend import DockerBackend
from workers.sandboxes.docker.limits import Counters
from workers.sandboxes.local.backend import LocalBackend
from workers.sandboxes.snapshots import budget

MORE_THAN_ANY_DISK = str(10**12)


def verdict(submission):
    return until(lambda: Submission.objects.get(pk=submission.pk).verdict)


@pytest.fixture
def no_engine(monkeypatch, tmp_path_factory):
    """Where the engine's socket is expected, and is not."""
    path = tmp_path_factory.mktemp("engine") / "socket"
    monkeypatch.setenv("DOCKER_HOST", f"unix://{path}")
    monkeypatch.setenv("GOLDRUN_SANDBOX", "auto")
    return path


@pytest.fixture
def real_socket(docker_image):
    return os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")


@pytest.mark.docker
def test_runs_wait_for_an_engine_and_go_on_once_it_answers(
    transactional_db, shop, docker_image, real_socket, no_engine, admin_client, monkeypatch
):
    monkeypatch.setenv("GOLDRUN_DEFAULT_IMAGE", docker_image)
    [task] = shop.load(shop.record())
    submission = hand_in(task, RIGHT, graded=False)
    page, evaluator = submission.run.get_absolute_url(), signed_in(member(task.benchmark, Role.EVALUATOR))
    with Slots() as slots:
        slots.drain("runs")
        until(lambda: status.obstacle_to(Run.objects.all()))
        assert not Run.objects.filter(tries__gt=0).exists()
        assert admin_client.get("/healthz").json() == {"status": "ok", "workers": 1, "held_up": 1}
        assert "No worker can start its sandbox" in admin_client.get("/queue/").text
        assert "GOLDRUN_SANDBOX=local" in admin_client.get(page).text
        assert "No worker can start a sandbox" in evaluator.get(page).text
        assert "DOCKER_HOST" not in evaluator.get(page).text

        no_engine.symlink_to(real_socket)
        assert verdict(submission) == "resolved"
        until(lambda: not Worker.objects.get().obstacle)
    assert set(Run.objects.values_list("tries", flat=True)) == {1}


@pytest.mark.docker
def test_an_engine_that_takes_no_new_connection_counts_as_down(real_socket, no_engine, tmp_path):
    no_engine.symlink_to(real_socket)
    backend = DockerBackend(tmp_path)
    backend.ping()
    no_engine.unlink()
    with pytest.raises(PlatformError, match="does not answer"):
        backend.ping()


def test_without_an_engine_a_worker_still_takes_imports_and_the_sample(db, no_engine):
    ours, sample = (Benchmark.objects.create(slug=slug, bundled=slug == "sample") for slug in ("b", "sample"))
    graded, *others = (
        queue.enqueue(*each) for each in [(ours, "grade"), (ours, "upload"), (sample, "grade")]
    )
    found = readiness.examine(may_evict=False)
    among = queue.within_reach(found.obstacle, found.takes_sample)
    assert list(queue.claimable("runs").filter(among)) == others

    Worker.objects.create(name="a", pid=1, slots=1, obstacle=found.obstacle, takes_sample=found.takes_sample)
    assert status.obstacle_to(sample.runs.all()) == ""
    assert "No Docker engine answers" in status.obstacle_to(Run.objects.filter(pk=graded.pk))
    Worker.objects.create(name="b", pid=2, slots=1)
    assert status.obstacle_to(Run.objects.all()) == ""


def test_a_fault_of_the_host_costs_one_run_one_try(transactional_db, local_sandbox, monkeypatch):
    def lose_the_disk(claim):
        monkeypatch.setenv("GOLDRUN_MIN_FREE_MB", MORE_THAN_ANY_DISK)
        raise PlatformError("No space left.")

    monkeypatch.setattr(registry, "JOBS", {"grade": lose_the_disk})
    benchmark = Benchmark.objects.create(slug="b")
    for _ in range(5):
        queue.enqueue(benchmark, "grade")
    with Slots(runs=1) as slots:
        until(lambda: "GOLDRUN_MIN_FREE_MB" in status.obstacle_to(Run.objects.all()))
        Run.objects.update(not_before=None)
        slots.drain("runs")
    assert sorted(Run.objects.values_list("status", "tries")) == [("queued", 0)] * 4 + [("queued", 1)]


def test_a_command_says_why_it_waits_then_gives_up_and_loses_nothing(
    transactional_db, shop, local_sandbox, settings, monkeypatch
):
    settings.REDIS_URL = ""
    submission, said = hand_in(shop.load(shop.record())[0], RIGHT, graded=False), []
    with monkeypatch.context() as short, pytest.raises(PlatformError, match="run this again"):
        short.setenv("GOLDRUN_MIN_FREE_MB", MORE_THAN_ANY_DISK)
        short.setattr(waiting, "OBSTACLE_PATIENCE_SECONDS", 0)
        short.setattr(waiting, "OBSTACLE_POLL_SECONDS", 0)
        with waiting.OwnRuns() as own:
            list(own.as_they_end([submission.run], said.append))
    assert ["GOLDRUN_MIN_FREE_MB" in text for text in said] == [True]
    assert [run.verdict for run in waiting.wait_for([submission.run])] == ["resolved"]


def test_tests_that_ran_while_the_disk_was_full_give_no_verdict(shop_tasks, monkeypatch):
    hand_in(shop_tasks["agent"], RIGHT)
    run_tests = WorkerContext.run

    def full_for_a_moment(bench, *arguments):
        with monkeypatch.context() as full, pytest.raises(PlatformError):
            full.setattr(LocalBackend, "free_bytes", lambda backend: 0)
            budget.keep_reserve(bench.backend, may_evict=False)
        return run_tests(bench, *arguments)

    with monkeypatch.context() as troubled:
        troubled.setattr(WorkerContext, "run", full_for_a_moment)
        run = hand_in(shop_tasks["agent"], WRONG, tool="Other").run
    assert (run.status, run.verdict) == ("queued", "")
    assert "disk filled up" in run.reason
    Run.objects.update(not_before=None)
    work_off()
    assert Run.objects.get(pk=run.pk).verdict == "unresolved"


@pytest.mark.parametrize(
    ("counters", "starved"),
    [
        ("memory.events oom 1\nmemory.events oom_kill 1", False),
        ("memory.events oom 0\nmemory.events oom_kill 1", True),
        ("memory.events oom 0\nmemory.events oom_kill 0", False),
        ("memory.oom_control oom_kill 1\nmemory.limit_in_bytes 100\nmemory.max_usage_in_bytes 99", False),
        ("memory.oom_control oom_kill 1\nmemory.limit_in_bytes 100\nmemory.max_usage_in_bytes 50", True),
        ("memory.oom_control oom_kill 1\nmemory.limit_in_bytes 9\nmemory.memsw.max_usage_in_bytes 9", False),
        ("memory.oom_control oom_kill 1", False),
    ],
)
def test_both_kinds_of_cgroup_tell_whose_memory_ran_out(counters, starved):
    assert Counters.parse(counters.encode()).starved_since(Counters()) is starved


@pytest.fixture
def small_host(docker_rig, monkeypatch):
    """A cgroup of 128 MB around the rig's containers, which to them is what a host's memory is."""
    api, cgroups = docker_rig.backend.client.api, Path("/sys/fs/cgroup")
    name = f"goldrun-test-{secrets.token_hex(4)}"
    old = (cgroups / "memory").is_dir()
    folder = cgroups / "memory" / name if old else cgroups / name
    if api.info()["CgroupDriver"] != "cgroupfs" or not os.access(folder.parent, os.W_OK):
        missing("root, and an engine whose cgroup driver is cgroupfs")
    folder.mkdir()
    swapless = {"memory.max": 128 * MB, "memory.swap.max": 0}
    for file, value in (
        {"memory.limit_in_bytes": 128 * MB, "memory.swappiness": 0} if old else swapless
    ).items():
        (folder / file).write_text(str(value))
    usual = api.create_host_config
    monkeypatch.setattr(api, "create_host_config", lambda **given: usual(**given, cgroup_parent=f"/{name}"))
    yield docker_rig
    docker_rig.stack.close()
    docker_rig.backend.shutdown()
    for made in [cgroups / name, *cgroups.glob(f"*/{name}")]:
        with suppress(OSError):
            made.rmdir()


@pytest.mark.docker
def test_a_host_short_of_memory_is_not_a_run_past_its_limit(small_host):
    rig, hoard = small_host, "python3 -c 'b\"x\" * 300_000_000'"
    ended, _ = rig.run(rig.start(rig.spec({}, folder="", memory_mb=64)), hoard)
    assert ended.limit == "memory"
    with pytest.raises(PlatformError, match="host ran out of memory"):
        rig.run(rig.start(rig.spec({}, folder="", memory_mb=1024)), f"{hoard}; true")
