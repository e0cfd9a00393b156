import socket

import pytest

from tests.support.shop import command_line


@pytest.mark.docker
def test_a_sound_host_passes(tmp_path, docker_image):
    settings = {
        "GOLDRUN_DEFAULT_IMAGE": docker_image,
        "GOLDRUN_INSTALL_NETWORK": "host",
        "GOLDRUN_MIN_FREE_MB": "1",
    }
    rows = command_line(tmp_path, GOLDRUN_SANDBOX="auto", **settings)("doctor").rows
    assert [(row["check"], row["state"]) for row in rows] == [
        (name, "ok") for name in ("git", "docker", "database", "broker", "disk")
    ]


def test_each_fault_is_named_with_its_remedy_and_no_password(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*deaf.getsockname())
        done = command_line(
            tmp_path,
            PATH=str(tmp_path),
            GOLDRUN_SANDBOX="auto",
            DOCKER_HOST=f"unix://{tmp_path}/none.sock",
            DATABASE_URL=f"postgres://goldrun:made-up-password@{address}/goldrun",
            REDIS_URL=f"redis://:made-up-password@{address}/0",
            GOLDRUN_MIN_FREE_MB=str(10**12),
        )("doctor", code=1)
    remedies = {row["check"]: row["remedy"] for row in done.rows if row["state"] == "failed"}
    hints = {
        "git": "Install git",
        "docker": "DOCKER_HOST",
        "database": "DATABASE_URL",
        "broker": "REDIS_URL",
        "disk": "GOLDRUN_MIN_FREE_MB",
    }
    assert {check: hint in remedies[check] for check, hint in hints.items()} == dict.fromkeys(hints, True)
    assert "made-up-password" not in done.stdout + done.stderr


def test_a_damaged_database_file_is_reported(tmp_path):
    (tmp_path / "goldrun.sqlite3").write_bytes(b"not a database" * 100)
    [row] = command_line(tmp_path)("doctor", "database", code=1).rows
    assert "goldrun restore" in row["remedy"]
