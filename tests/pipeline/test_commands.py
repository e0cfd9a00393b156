"""The command line as scripts use it: real processes, exit codes and JSON rows."""

import signal
import time

import pytest

from tests.support.shop import RIGHT, WRONG, diff, prices_with, write_predictions


@pytest.fixture
def imported(goldrun, shop, tmp_path):
    tasks, config = shop.write_dataset(tmp_path)
    rows = goldrun("import", tasks, "--benchmark", "shop", "--config", config).rows
    assert [(row["task"], row["task_type"]) for row in rows] == [
        ("shop-1", name) for name in ("agent", "edit", "autocomplete")
    ]
    return goldrun


def test_validate_grade_and_rank(imported, tmp_path):
    (row,) = imported("validate", "--task-type", "agent").rows
    assert (row["state"], len(row["fail_to_pass"]), row["flaky"]) == ("ready", 1, [])

    patches = {
        "A": RIGHT,
        "B": WRONG,
        "C": None,
        "D": b"Sorry, no.",
        "E": diff("shop/prices.py", "b\n", "a\n"),
    }
    file = write_predictions(
        tmp_path / "preds.jsonl", *(("shop-1", tool, patch) for tool, patch in patches.items())
    )
    rows = imported("grade", file).rows
    assert [row["verdict"] for row in rows] == [
        "resolved",
        "unresolved",
        "empty",
        "not_applied",
        "not_applied",
    ]
    assert imported("grade", file).rows == rows

    (tmp_path / "fix.patch").write_bytes(RIGHT)
    (row,) = imported("grade", tmp_path / "fix.patch", "--tool_name", "B", "--task", "shop-1").rows
    assert (row["verdict"], row["counted"], row["cached"]) == ("resolved", False, True)
    board = imported("leaderboard", "--task_type", "agent").rows
    assert {row["tool"]: row["score"] for row in board} == {"A": 1, "B": 0, "C": 0, "D": 0, "E": 0}


def test_bad_input_exits_with_2_and_stores_nothing(imported, tmp_path):
    file = write_predictions(tmp_path / "preds.jsonl", ("shop-1", "A", RIGHT), ("shop-9", "A", RIGHT))
    assert "no task shop-9" in imported("grade", file, code=2).stderr
    (tmp_path / "prose.patch").write_text("I could not do it.\n")
    assert (
        "prose.patch"
        in imported("grade", tmp_path / "prose.patch", "--tool-name", "A", "--task", "shop-1", code=2).stderr
    )
    assert "absent.patch" in imported("grade", tmp_path / "absent.patch", "--tool-name", "A", code=2).stderr
    assert "Did you mean grade" in imported("grad", code=2).stderr

    skipping = imported("grade", file, "--skip-unknown")
    assert [row["submission"] for row in skipping.rows] == [1]
    assert "shop-9" in skipping.stderr


def test_with_no_engine_only_the_sample_falls_back(imported, tmp_path):
    imported.env |= {"GOLDRUN_SANDBOX": "auto", "DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    assert "GOLDRUN_SANDBOX=local" in imported("validate", code=2).stderr


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_grade_goes_on_when_started_again(imported, tmp_path, how):
    begun, go_on = tmp_path / "begun", tmp_path / "go-on"
    waits = (
        f"    import os, time\n    open({str(begun)!r}, 'w')\n"
        f"    for _ in range(600): os.path.exists({str(go_on)!r}) or time.sleep(0.1)\n"
    )
    file = write_predictions(
        tmp_path / "preds.jsonl",
        ("shop-1", "A", prices_with(waits + "    amount -= amount * percent / 100\n")),
    )
    process = imported.start("grade", file)
    while not begun.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)
    process.send_signal(how)
    process.wait()
    go_on.touch()
    assert [(row["submission"], row["verdict"]) for row in imported("grade", file).rows] == [(1, "resolved")]


def test_a_name_that_the_console_cannot_encode_is_still_shown(imported, tmp_path):
    imported.env["PYTHONIOENCODING"] = "ascii"
    process = imported.start(
        "grade", write_predictions(tmp_path / "preds.jsonl", ("shop-1", "Zo\u00eb", None))
    )
    assert "Zo\\xeb" in process.communicate()[0]
    assert process.returncode == 0
