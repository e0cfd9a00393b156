"""The tutorial's commands. `follow_tutorial` also installs Goldrun and does the steps in the browser."""

import os
import subprocess
import sysconfig

import pytest

from tests.docs.tutorial_steps import FROM_A_CLONE, FROM_A_WHEEL, SECOND_TERMINAL, Step, run_steps
from tests.support.shop import ROOT


@pytest.mark.docker
@pytest.mark.slow
def test_the_commands_print_what_the_tutorial_shows(goldrun, docker_image, tmp_path):
    env = goldrun.env | {
        "HOME": str(tmp_path),
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
        "GOLDRUN_SANDBOX": "auto",
        "GOLDRUN_DEFAULT_IMAGE": docker_image,
    }
    run_steps(SECOND_TERMINAL, tmp_path, env)
    report = (tmp_path / "goldrun-practice" / "choice.html").read_text()
    assert all(tool in report for tool in ("My assistant", "sample-careful", "sample-quick"))
    assert "format_amount" not in report


def test_make_run_installs_and_starts_what_a_wheel_does():
    command = [*FROM_A_CLONE.commands.split(), "--dry-run", "--always-make"]
    planned = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    make_venv, _, serve = FROM_A_WHEEL.commands.splitlines()
    assert planned.index(make_venv) < planned.index("pip install") < planned.index(serve)


def test_a_failed_command_or_a_wrong_line_of_output_is_found(tmp_path):
    run_steps([Step("cd /\n", ""), Step("echo in $PWD now\n", "in   /  ...\n")], tmp_path, None)
    with pytest.raises(AssertionError, match="did not print"):
        run_steps([Step("echo unresolved\n", "resolved\n")], tmp_path, None)
    with pytest.raises(AssertionError):
        run_steps([Step("false\necho resolved\n", "resolved\n")], tmp_path, None)


def test_practice_leaves_a_folder_that_is_in_use_alone(goldrun, tmp_path):
    (folder := tmp_path / "mine").mkdir()
    (folder / "fix.patch").write_text("Mine.")
    assert "is there already" in goldrun("practice", folder, code=2).stderr
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("fix.patch", "Mine.")]
