import subprocess

import pytest

from evaluations.recipes.eval_script import recipe_from_row


def command_of(script):
    return recipe_from_row({"image": "rows/shop", "eval_script": f"#!/bin/bash\n{script}\n"})["test"]


@pytest.mark.parametrize(("options", "code"), [("-uxo pipefail", 3), ("-ux", 0)])
def test_a_piped_test_command_exits_as_it_does_in_the_rows_script(options, code):
    command = command_of(f"set {options}\n(exit 3) | cat")
    assert subprocess.run(["bash", "-c", command]).returncode == code


def test_a_script_without_a_pipe_keeps_the_recipe_that_stored_tasks_have():
    assert command_of("set -uxo pipefail\nmake || true") == "make || true"
