"""A limit on the size of files stands in for a full disk: every write past it fails."""

import os
import resource
import subprocess

import pytest

from tests.support.shop import command_line


def cramped(goldrun, *arguments, limit=0):
    def shrink():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    goldrun.env["PYTHONDONTWRITEBYTECODE"] = "1"
    process = goldrun.start(*arguments, preexec_fn=shrink)
    stdout, stderr = process.communicate()
    assert process.returncode == 1, stderr
    return stdout, stderr.splitlines()


def test_a_full_disk_at_first_start_leaves_no_empty_key(tmp_path):
    goldrun = command_line(tmp_path)
    _, [line] = cramped(goldrun, "doctor")
    assert line.startswith("The disk is full") and "Free some space" in line
    assert not (tmp_path / "secret-key").exists()

    (tmp_path / "secret-key").touch()  # As an earlier release left it.
    goldrun("doctor", "git")
    assert len((tmp_path / "secret-key").read_text()) > 50
    assert (tmp_path / "secret-key").stat().st_mode & 0o077 == 0


def test_doctor_names_a_full_disk_and_does_not_blame_the_database(goldrun):
    stdout, [line] = cramped(goldrun, "doctor", "git", "database")
    assert line.endswith("These checks failed: database.")
    assert "The disk is full" in stdout and "damaged" not in stdout


@pytest.mark.parametrize(("command", "limit"), [("token", 0), ("backup", 0), ("import", 40_000)])
def test_a_command_says_so_in_one_line(goldrun, shop, tmp_path, command, limit):
    tasks, config = shop.write_dataset(tmp_path)
    arguments = {
        "token": ["admin"],
        "backup": [tmp_path / "all.zip"],
        "import": [tasks, "--benchmark", "shop", "--config", config],
    }[command]
    _, [line] = cramped(goldrun, command, *arguments, limit=limit)
    assert "The disk is full" in line
    assert goldrun(command, *arguments).rows


@pytest.mark.parametrize("arguments", [["--help"], ["token", "admin", "--json"], ["doctor", "git"]])
def test_a_closed_pipe_is_no_traceback(goldrun, arguments):
    reading, writing = os.pipe()
    os.close(reading)
    process = goldrun.start(*arguments, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == ("", 141)
