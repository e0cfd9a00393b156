import datetime
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evaluations.models import Submission
from evaluations.services.people.accounts import create_token
from tests.support.evaluators import answer, evaluator, objects_in, ready
from tests.support.shop import command_line, git

pytestmark = pytest.mark.any_database

TASK = ("--repo_name", "shop", "--task_num", 1)


def test_a_day_on_the_local_data_folder(goldrun, shop, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    goldrun("import", tasks, "--benchmark", "shop", "--config", config)
    launcher = tmp_path / "bin" / "cursor"
    launcher.parent.mkdir()
    launcher.write_text('#!/bin/sh\necho "$@" > "$0.tmp" && mv "$0.tmp" "$0.opened"\n')
    launcher.chmod(0o755)
    goldrun.env["PATH"] = f"{launcher.parent}{os.pathsep}{goldrun.env['PATH']}"

    folder = Path(goldrun("prepare", *TASK).rows[0]["path"])
    assert len(objects_in(folder, "commit")) == 1
    assert git(folder, "remote") == ""
    answer(folder)
    for path in ("notes.txt", "env/pyvenv.cfg", "env/lib/x.py", ".idea/state.xml", "shop/__pycache__/x.pyc"):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("x\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "The assistant's own commit")

    assert "no patch has saved" in goldrun("prepare", *TASK, "--task-type", "edit", code=2).stderr
    wrong_type = goldrun("generate-patch", *TASK, "--tool_name", "cursor", "--task_type", "edit", code=2)
    assert "not made for the edit task" in wrong_type.stderr
    patch = Path(goldrun("generate-patch", *TASK, "--tool_name", "cursor").rows[0]["path"])
    today = f"{datetime.date.today():%Y%m%d}"
    assert patch.parts[-4:] == ("shop", "1", "cursor", f"cursor_agent_patch_{today}.patch")
    assert [line[6:] for line in patch.read_text().splitlines() if line.startswith("+++")] == [
        "notes.txt",
        "shop/prices.py",
    ]

    (row,) = goldrun("test", *TASK, "--tool-name", "cursor").rows
    assert (row["verdict"], row["tool"], row["counted"]) == ("resolved", "cursor", True)
    assert "test_discount" in patch.with_name(f"cursor_agent_{today}.log").read_text()

    (again,) = goldrun("test", "--retest").rows
    assert (again["submission"], again["verdict"], again["cached"]) == (row["submission"], "resolved", False)
    assert again["run"] != row["run"]

    options = ("--task_type", "autocomplete", "--print-prompt", "--tool_name", "cursor")
    printed = goldrun("prepare", *TASK, *options).rows[0]["prompt"]
    assert f"FILE:\n{folder / 'shop/prices.py'}\nORIGINAL ADDITION (Near line 3):\n" in printed
    assert "\nPROMPT:\namount -=\n" in printed
    assert sorted(path.name for path in folder.iterdir()) == [".git", "env", "shop", "tests"]
    assert len(objects_in(folder, "commit")) == 1
    assert "percent / 100" not in (folder / "shop/prices.py").read_text()
    assert list(Path(goldrun.env["GOLDRUN_HOME"]).glob("set-aside/*/.idea/state.xml"))
    opened, deadline = launcher.with_suffix(".opened"), time.monotonic() + 30
    while not opened.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert opened.read_text().split() == ["--new-window", str(folder), str(folder / "shop/prices.py")]


@pytest.fixture
def remote(live_server, transactional_db, shop_tasks, tmp_path):
    token = create_token(evaluator(ready(shop_tasks)["edit"].benchmark))
    return command_line(tmp_path / "home", GOLDRUN_URL=live_server.url, GOLDRUN_TOKEN=token, no_proxy="*")


def test_a_task_against_a_server(remote, worker, tmp_path):
    folder, task = tmp_path / "my folder", (*TASK, "--task_type", "edit", "--tool_name", "a/b: c")
    assert "EDIT FILE:" in remote("prepare", *task, "--dir", folder, "--print-prompt").rows[0]["prompt"]
    answer(folder)
    remote("generate-patch", *task, "--dir", folder)
    (row,) = remote("test", *task).rows
    assert (row["verdict"], row["tool"], row["log"]) == ("resolved", "a/b: c", None)
    (row,) = remote("test", *task, "--open-gold").rows
    assert "test_discount" in Path(row["log"]).read_text()
    assert Submission.objects.count() == 1
    assert not (tmp_path / "home" / "goldrun.sqlite3").exists()


def test_bad_input_is_named_and_nothing_is_touched(remote, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "thesis.txt").write_text("years of work")
    assert "not a workspace" in remote("prepare", *TASK, "--dir", tmp_path / "mine", code=2).stderr
    assert os.listdir(tmp_path / "mine") == ["thesis.txt"]
    assert "no task shop-7" in remote("prepare", "--repo_name", "shop", "--task_num", 7, code=2).stderr
    assert "generate-patch" in remote("test", *TASK, "--tool_name", "x", code=2).stderr
    remote.env["GOLDRUN_TOKEN"] = "made-up"
    assert "GOLDRUN_TOKEN" in remote("prepare", *TASK, code=2).stderr


def test_the_commands_load_nothing_that_windows_lacks():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['fcntl', 'pwd', 'grp', 'termios', 'django']));"
        "import webapp.commandline.main, webapp.commandline.evaluator.commands\n"
        "import webapp.commandline.evaluator.server"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
