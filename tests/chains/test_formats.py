import shutil

import pytest

from evaluations.errors import InputError
from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.records import ReadOptions
from tests.support.chains import CONFIG, write_files, write_problem
from tests.support.functions import write_rows
from tests.support.shop import git


def row(problem="adder", entry="adder", **changes):
    return {
        "problem": problem,
        "Checkpoint number": 2,
        "language": "java",
        "difficulty": "Hard",
        "tags": ["rows"],
        "instruction": "# Count\n\nTeach `adder.java` to count its numbers.\n",
        "tests": f"#!/usr/bin/env bash\nPROBLEM_PATH={problem}\nRAW_ENTRY_FILE={entry}\n",
    } | changes


@pytest.fixture
def checkout(tmp_path):
    write_problem(
        tmp_path / "checkout", "abacus", **{"config.yaml": CONFIG.replace("file: adder", "file: beads")}
    )
    return write_problem(tmp_path / "checkout").parent


def test_a_problem_folder_is_a_chain_in_each_language(checkout):
    records = list(read_tasks(checkout / "adder", ReadOptions(languages=("python", "C++"))))
    assert [(each.key, each.position, "gold" in each.files) for each in records] == [
        ("adder/python/1", 1, True),
        ("adder/python/2", 2, True),
        ("adder/cpp/1", 1, False),
        ("adder/cpp/2", 2, False),
    ]
    assert records[0].prompt == "# Sum\n\nRun `python adder.py sum 1 2`."
    assert records[2].prompt == "# Sum\n\nRun `./adder sum 1 2`."
    assert set(records[0].files["tests"]) == {
        "conftest.py",
        "test_checkpoint_1.py",
        "assets/numbers/small.txt",
    }
    assert (records[0].category, records[0].tags) == ("arithmetic", ["cli", "numbers"])


def test_a_checkpoint_may_leave_out_the_earlier_tests(tmp_path):
    config = CONFIG.replace("{order: 2}", "{order: 2, include_prior_tests: false, timeout: 7}")
    _, second = read_tasks(write_problem(tmp_path, **{"config.yaml": config}))
    assert (second.data["test_files"], second.data["test_seconds"]) == (["test_checkpoint_2.py"], 7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("entry_file: adder", "", "entry_file is missing"),
        ("tags: [cli, numbers]", "tags: [cli", "not valid YAML"),
        ("path: lists", "path: ../abacus", "leads out of the problem's folder"),
        ("checkpoint_2: {order: 2}", "checkpoint_3: {order: 2}", "no tests/test_checkpoint_3.py"),
    ],
)
def test_a_broken_problem_says_what_is_wrong(checkout, old, new, message):
    (checkout / "adder/config.yaml").write_text(CONFIG.replace(old, new))
    with pytest.raises(InputError, match=message):
        list(read_tasks(checkout))


# The third has the rank that it had before a problem was removed.
@pytest.mark.parametrize("name", ["adder", "problem_0002", "problem_0003"])
def test_rows_are_joined_to_the_checkout_whose_commit_is_kept(checkout, tmp_path, name):
    git(checkout, "init", "-q")
    git(checkout, "commit", "-qm", "Start", "--allow-empty")
    [record] = read_tasks(write_rows(tmp_path / "rows.jsonl", [row(name)]), ReadOptions(problems=checkout))
    assert (record.key, record.data["entry"], record.difficulty) == (f"{name}/java/2", "adder", "Hard")
    assert record.data["problems_commit"] == git(checkout, "rev-parse", "HEAD")
    assert "specification_differs" not in record.data


def test_rows_need_the_right_checkout(checkout, tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", [row("problem_0001", "other")])
    with pytest.raises(InputError, match="--problems"):
        list(read_tasks(rows))
    with pytest.raises(InputError, match="no problem problem_0001 with the entry file other"):
        list(read_tasks(rows, ReadOptions(problems=checkout)))


def test_a_parquet_row_with_a_script_of_its_own_needs_no_checkout(tmp_path):
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist([row(tests='test -f "$1/adder.java"\r\n')])
    pyarrow.parquet.write_table(table, tmp_path / "test.parquet")
    [record] = read_tasks(tmp_path / "test.parquet")
    assert (record.key, record.tags) == ("adder/java/2", ["rows"])
    assert record.files["tests"]["test.sh"].content == b'test -f "$1/adder.java"\n'


def test_snapshots_are_read_in_order_without_what_was_installed(tmp_path):
    paths = ["checkpoint_10/a.py", "checkpoint_2/a.py", "checkpoint_2/env/pyvenv.cfg", "checkpoint_2/a.pyc"]
    write_files(tmp_path / "work", dict.fromkeys(paths, ""))
    archive = shutil.make_archive(tmp_path / "sent", "zip", tmp_path, "work")
    found = read_predictions(archive, ReadOptions(tool_name="Tool A", task="adder/python"))
    assert [(each.task, list(each.files)) for each in found] == [
        ("adder/python/2", ["a.py"]),
        ("adder/python/10", ["a.py"]),
    ]
    with pytest.raises(InputError, match="--task PROBLEM/LANGUAGE"):
        list(read_predictions(archive))
