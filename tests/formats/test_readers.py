import datetime
import json
import shutil
from dataclasses import replace

import pytest

from evaluations.errors import InputError
from evaluations.formats.liveswebench_tasks import FILES
from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.formats.snippets import parse_snippets, write_snippets
from evaluations.records import ReadOptions, Snippets
from tests.support.shop import GOLD, RIGHT, TEST_PATCH
from tests.support.stand_in import Answer

SWEBENCH = {
    "instance_id": "acme__shop-7",
    "repo": "acme/shop",
    "base_commit": "a" * 40,
    "problem_statement": "Discounts\r\nare ignored",
    "patch": GOLD.decode(),
    "test_patch": TEST_PATCH.decode(),
    "created_at": "2024-03-05T10:00:00Z",
    "version": "3.10",
    "FAIL_TO_PASS": '["t::a"]',
    "PASS_TO_PASS": ["t::b"],
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else "".join(json.dumps(row) + "\n" for row in content)
    path.write_bytes(text.encode())
    return path


def tasks_in(location):
    return [replace(record, origin="") for record in read_tasks(location)]


def answers_in(path, **options):
    return [(p.task, p.tool, p.task_type, p.patch) for p in read_predictions(path, ReadOptions(**options))]


@pytest.fixture
def row(shop, tmp_path):
    return json.loads(shop.write_dataset(tmp_path)[0].read_text())


def test_rows_folders_and_zips_give_the_same_three_tasks(shop, row, tmp_path):
    expected = [replace(shop.record(name), origin="") for name in ("agent", "edit", "autocomplete")]
    for field, name in FILES.items():
        write(tmp_path / "root/shop/1" / name, row[field] + ("" if "patch" in field else "\r\n"))
    zipped = shutil.make_archive(tmp_path / "renamed", "zip", tmp_path, "root")
    for location in (tmp_path / "tasks.jsonl", tmp_path / "root", tmp_path / "root/shop/1", zipped):
        assert tasks_in(location) == expected


def test_an_issue_without_parts_is_an_agent_task_alone(row, tmp_path):
    row |= {"edit_patch": None, "autocomplete_patch": float("nan"), "task_num": 1.0}
    assert [(t.key, t.task_type) for t in tasks_in(write(tmp_path / "a.jsonl", [row]))] == [
        ("shop-1", "agent")
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"task_num": "one"}, "task_num must be a whole number"),
        ({"commit": "--upload-pack=x"}, "commit must be a commit id"),
        ({"test_patch": None}, "test_patch is empty"),
        ({"prompt": ["a"]}, "prompt must be text"),
        ({"goldrun": "{"}, "its goldrun field is damaged"),
    ],
)
def test_a_broken_row_is_named(row, tmp_path, change, message):
    with pytest.raises(InputError, match=f"a.jsonl, row 2: {message}"):
        tasks_in(write(tmp_path / "a.jsonl", [row, row | change]))


def test_snippets_pair_by_file_or_by_order():
    patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-x\n+y\n@@ -9 +9 @@ def f\n--- z\n+++ z\n"
    patch += 'diff --git "a/\\303\\251" "b/\\303\\251"\n--- "a/\\303\\251"\n+++ "b/\\303\\251"\n'
    patch += "@@ -0,0 +1 @@\n+w\n"
    snippets = [Snippets(["--count", "+ 1"], "a"), Snippets([], "a"), Snippets(["w ="], "é")]
    assert parse_snippets(write_snippets(patch.replace("--- z\n+++ z", "+z"), snippets)) == snippets
    assert parse_snippets("a\nb\n-----\n\nc\n---\n") == [Snippets(["a", "b"]), Snippets(["c"])]


def test_a_swebench_row_keeps_its_lists_version_and_date(tmp_path):
    (task,) = tasks_in(write(tmp_path / "a.jsonl", [SWEBENCH]))
    assert (task.key, task.repo, task.task_num) == ("acme__shop-7", "acme/shop", 7)
    assert (task.fail_to_pass, task.pass_to_pass, task.repo_version) == (["t::a"], ["t::b"], "3.10")
    assert (task.date, task.prompt, task.recipe) == (datetime.date(2024, 3, 5), "Discounts\nare ignored", {})


def test_a_swebench_5_row_brings_its_recipe(tmp_path):
    own = {"image": "acme/shop-7", "eval_script": "#!/bin/bash\ncd /testbed\ngit status\npytest -rA\n"}
    recipe = tasks_in(write(tmp_path / "a.jsonl", [SWEBENCH | own]))[0].recipe
    assert (recipe["image"], recipe["test"]) == ("acme/shop-7", "cd /testbed\npytest -rA")


def test_swebench_predictions_come_in_three_shapes(tmp_path):
    rows = [
        {"instance_id": "a-1", "model_name_or_path": "org/m", "model_patch": "x"},
        {"instance_id": "a-2", "model_name_or_path": "org/m", "model_patch": None},
    ]
    keyed = {row["instance_id"]: {k: v for k, v in row.items() if k != "instance_id"} for row in rows}
    for content in (rows, json.dumps(rows), json.dumps(keyed, indent=1)):
        path = write(tmp_path / "p.json", content)
        assert answers_in(path) == [("a-1", "org/m", "", b"x"), ("a-2", "org/m", "", b"")]


def test_a_patch_that_is_no_text_does_not_stop_its_batch(tmp_path):
    path = write(tmp_path / "p.jsonl", [{"instance_id": "a-1", "model_patch": {"error": 429}}])
    assert answers_in(path, tool_name="m") == [("a-1", "m", "", b'{"error": 429}')]


def test_a_results_tree_gives_each_tools_newest_patch(tmp_path):
    for name, content in {
        "swe_agent/swe_agent_patch_20250301.patch": "old",
        "swe_agent/swe_agent_patch_20250302.patch": "new",
        "swe_agent/swe_agent_20250302.log": "log",
        "ide/ide_edit_patch_20250301.patch": "",
        "baseline/gold.log": "log",
    }.items():
        write(tmp_path / "results/shop/1" / name, content)
    expected = [("shop-1", "ide", "edit", b""), ("shop-1", "swe_agent", "agent", b"new")]
    assert answers_in(tmp_path / "results") == expected
    assert answers_in(tmp_path / "results", tool_name="ide") == expected[:1]
    assert all(each.against_base for each in read_predictions(tmp_path / "results"))


def test_a_preds_files_name_gives_the_tool_and_type(tmp_path):
    rows = [{"repo_name": "shop", "task_num": 1, "patch": "x"}]
    assert answers_in(write(tmp_path / "my_ide_edit_preds.jsonl", rows)) == [
        ("shop-1", "my_ide", "edit", b"x")
    ]
    with pytest.raises(InputError, match="--tool_name"):
        answers_in(write(tmp_path / "answers.jsonl", rows))


def test_a_patch_or_a_folder_needs_its_task(tmp_path):
    patch = write(tmp_path / "fix.diff", RIGHT.decode())
    assert answers_in(patch, task="shop-1", tool_name="m") == [("shop-1", "m", "", RIGHT)]
    with pytest.raises(InputError, match="needs --task"):
        answers_in(patch, tool_name="m")
    for name in ("a.py", "__pycache__/a.pyc", "env/pyvenv.cfg", ".git/HEAD"):
        write(tmp_path / "work" / name, "x")
    (answer,) = read_predictions(tmp_path / "work", ReadOptions(task="shop-1", tool_name="m"))
    assert list(answer.files) == ["a.py"]


def test_scores_are_fractions_or_percentages_and_a_blank_is_no_zero(tmp_path):
    sheet = "task;TOOL;Score\nmy-shop - 1;A;1\nmy-shop-2;A;50 %\nmy-shop - 3;A;0,25\nmy-shop - 4;A;\n"
    scores = list(read_tasks(write(tmp_path / "Edit results.csv", sheet)))
    assert [(s.task, s.task_type, s.score) for s in scores] == [
        ("my-shop-1", "edit", 1),
        ("my-shop-2", "edit", 0.5),
        ("my-shop-3", "edit", 0.25),
    ]


@pytest.mark.parametrize(
    ("name", "sheet", "message"),
    [
        ("agent.csv", "Task,Tool,Score\na - 1,A,50\n", "row 2: Score must be from 0 to 1"),
        ("agent.csv", "Task,Tool,Score\na - 1,A,1\na - 1,A,0\n", "row 3: A already has another score"),
        ("agent.csv", "Tool,Score\nA,0.4\n", "each tool's total"),
        ("sheet.csv", "Task,Tool,Score\na - 1,A,1\n", "does not say its task type"),
    ],
)
def test_a_doubtful_sheet_is_refused(tmp_path, name, sheet, message):
    with pytest.raises(InputError, match=message):
        list(read_tasks(write(tmp_path / name, sheet)))


def test_a_file_for_the_other_command_says_so(tmp_path):
    with pytest.raises(InputError, match="holds tasks, not predictions"):
        answers_in(write(tmp_path / "a.jsonl", [SWEBENCH]))
    with pytest.raises(InputError, match="holds predictions, not tasks"):
        tasks_in(write(tmp_path / "b.jsonl", [{"instance_id": "a-1", "model_patch": ""}]))
    with pytest.raises(InputError, match="its first row has colour, size"):
        tasks_in(write(tmp_path / "c.jsonl", [{"colour": 1, "size": 2}]))


def test_a_broken_file_in_a_folder_is_not_passed_over(tmp_path):
    write(tmp_path / "a.jsonl", [SWEBENCH])
    write(tmp_path / "b.jsonl", '{"instance_id": ')
    with pytest.raises(InputError, match=r"b\.jsonl, line 1"):
        tasks_in(tmp_path)


def test_a_url_is_downloaded_and_its_query_stays_out_of_messages(stand_in):
    stand_in.on("/rows.jsonl", json.dumps(SWEBENCH).encode())
    assert tasks_in(f"{stand_in.url}/rows.jsonl?key=secret")[0].key == "acme__shop-7"
    with pytest.raises(InputError, match=r"^127\.0\.0\.1/gone\.jsonl answered 404"):
        tasks_in(f"{stand_in.url}/gone.jsonl?key=secret")


def test_a_hub_dataset_is_read_by_name_and_split(stand_in, monkeypatch, tmp_path):
    import pyarrow.parquet
    from huggingface_hub import constants

    # The client reads HF_ENDPOINT once, into both of these.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, stand_in.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", stand_in.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    commit, files = "c" * 40, []
    for split in ("dev", "test"):
        rows = pyarrow.Table.from_pylist([SWEBENCH | {"instance_id": split}])
        pyarrow.parquet.write_table(rows, tmp_path / split)
        files.append({"rfilename": f"data/{split}-00000-of-00001.parquet", "size": 1})
        answer = Answer((tmp_path / split).read_bytes(), headers={"X-Repo-Commit": commit, "ETag": split})
        stand_in.on(f"/datasets/acme/tasks/resolve/{commit}/{files[-1]['rfilename']}", answer)
    stand_in.on("/api/datasets/acme/tasks", {"id": "acme/tasks", "sha": commit, "siblings": files})

    assert [task.key for task in tasks_in("acme/tasks")] == ["test"]
    assert [task.key for task in tasks_in("acme/tasks:dev")] == ["dev"]
    with pytest.raises(InputError, match="has no split 'train'"):
        tasks_in("acme/tasks:train")
    with pytest.raises(InputError, match="it answered 404"):
        tasks_in("acme/other")
    with pytest.raises(InputError, match="There is no file or folder"):
        tasks_in("acme/mistyped.jsonl")


def test_published_rows_and_predictions_are_all_read(shared_data):
    tasks = {task.key for task in read_tasks(shared_data / "swe/tasks")}
    answers = list(read_predictions(shared_data / "swe/predictions"))
    assert len(tasks) == 54
    assert len({each.tool for each in answers}) == 15
    assert len(answers) == 191


def test_an_accent_is_the_same_name_however_it_is_spelt(tmp_path):
    (score,) = read_tasks(write(tmp_path / "agent.csv", "Task,Tool,Score\nshop - 1,Cafe\u0301,1\n"))
    assert score.tool == "Caf\xe9"
