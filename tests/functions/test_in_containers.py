"""What only a container can promise: samples that share one cannot reach each other or the grader."""

import pytest

from tests.support.functions import RIGHT, grade_programs, load_problems, problem

pytestmark = [pytest.mark.docker, pytest.mark.django_db]

CONTAINER = "open('/proc/1/stat').read().split()[21], os.stat('/').st_ctime_ns"  # When it started.


@pytest.fixture
def task(docker_image, monkeypatch):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")
    return load_problems(problem(inputs=["1"]), config=f'[repos.function]\nimage = "{docker_image}"')[0]


def answers(task, *bodies):
    """What each body returned, as the page would show it."""
    programs = [f"import os, time\ndef f(x):\n    {body}\n# {n}" for n, body in enumerate(bodies)]
    return [each.run.outcome.data["groups"]["base"]["actual"] for each in grade_programs(task, *programs)]


def test_samples_share_a_container_but_not_a_user_or_a_folder(task):
    where = f"return {CONTAINER}, os.getcwd(), os.getuid()"
    first, second = map(eval, answers(task, where, where))
    assert first[:2] == second[:2]
    assert first[2] != second[2]
    assert min(first[3], second[3]) >= 20_000


def test_a_sample_can_write_nowhere_else_and_cannot_read_the_grader(task):
    found = answers(
        task,
        "return [p for p in ('/tmp', '/var/tmp', '/dev/shm', '..', '/workspace') if os.access(p, os.W_OK)]",
        "return open(f'/proc/{os.getppid()}/mem', 'rb')",
    )
    assert found[0] == "[]"
    assert found[1].startswith("PermissionError")


def test_files_and_processes_that_a_sample_leaves_never_meet_the_next(task):
    left_file, after_file, _, after_process = answers(
        task,
        f"open('note', 'w').close(); return {CONTAINER}",
        f"return {CONTAINER}",
        "os.fork() or (os.setsid(), time.sleep(60)); return 0",
        "return [p for p in os.listdir('/proc') if p.isdigit() and int(p) != os.getpid()"
        " and '\\nUid:\\t0\\t' not in open(f'/proc/{p}/status').read()]",
    )
    assert left_file != after_file
    assert after_process == "[]"
    assert grade_programs(task, RIGHT)[0].verdict == "resolved"


def test_samples_come_from_one_waiting_process_but_inherit_nothing_from_each_other(task):
    grandparent = "open(f'/proc/{os.getppid()}/stat').read().split()[3]"
    marked = "import math; seen = hasattr(math, 'mark'); math.mark = 1"
    first, second = map(eval, answers(task, *[f"{marked}; return {grandparent}, seen"] * 2))
    assert first == second
    assert first[1] is False
