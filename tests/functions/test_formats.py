import gzip
import json

import pytest

from evaluations.errors import InputError
from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.records import ReadOptions
from evaluations.services.grading.batches import plan_batch
from tests.support.chains import write_files
from tests.support.functions import RIGHT, load_problems, problem, write_rows


def hidden_tests(record):
    return json.loads(record.files["tests"]["tests.json"].content)


def test_the_files_name_is_the_subset_and_inputs_stay_text(tmp_path):
    path = tmp_path / "Own-v0.1.9.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(problem(inputs=["1 // 0"])).encode()))
    [record] = read_tasks(path)
    assert (record.key, record.subset) == ("Own-v0.1.9/Own/0", "Own-v0.1.9")
    assert hidden_tests(record)["inputs"] == {"base": ["1 // 0"]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"canonical_solution": None}, "canonical_solution is empty"),
        ({"inputs": []}, "no inputs, base_input or test"),
        ({"inputs": [1, 2]}, "inputs must be a list of argument lists"),
        ({"entry_point": "f()"}, "the name of a function"),
    ],
)
def test_a_bad_problem_is_named_by_its_row(tmp_path, change, message):
    path = write_rows(tmp_path / "own.jsonl", [problem(), problem("Own/1") | change])
    with pytest.raises(InputError, match=f"own.jsonl, (row|line) 2: .*{message}"):
        list(read_tasks(path))


def test_the_published_problems_get_their_oracles(shared_data):
    records = list(read_tasks(shared_data / "evoeval/problems"))
    assert len(records) == 828 + 2 * 164
    assert {
        record.key for record in records if b'"oracle":' in record.files["tests"]["tests.json"].content
    } == {
        "EvoEval_difficult/EvoEval/10",
        "EvoEval_difficult/EvoEval/32",
        "EvoEval_creative/EvoEval/26",
        "EvoEval_creative/EvoEval/30",
        "EvoEval_creative/EvoEval/69",
        "EvoEval_subtle/EvoEval/32",
        "EvoEval_verbose/HumanEval/32",
        "EvoEval_concise/HumanEval/32",
        "HumanEvalPlus-v0.1.9/HumanEval/32",
    }


def test_a_solution_beats_a_completion_and_silence_is_an_answer(tmp_path):
    rows = [
        {"task_id": "Own/0", "solution": RIGHT, "completion": "    pass"},
        {"task_id": "Own/0", "completion": "    return 2"},
        {"task_id": "own/Own/0", "solution": None},
    ]
    found = list(read_predictions(write_rows(tmp_path / "s.jsonl", rows), ReadOptions(subset="own")))
    assert [each.text for each in found] == [
        {"solution": RIGHT},
        {"completion": "    return 2"},
        {"completion": ""},
    ]
    assert {each.task for each in found} == {"own/Own/0"}


@pytest.mark.parametrize("level", ["", "model_temp_0.0", "model_temp_0.0/EvoEval_tool_use"])
def test_the_official_folders_are_read_from_any_level(tmp_path, level):
    dataset = "model_temp_0.0/EvoEval_tool_use"
    files = {f"{dataset}/EvoEval_7/{n}.py": RIGHT for n in (10, 2)} | {f"{dataset}/eval_results.json": "{}"}
    found = read_predictions(write_files(tmp_path, files) / level)
    assert [(each.task, each.tool, each.sample, each.hint) for each in found] == [
        ("EvoEval/7", "model", sample, "EvoEval_tool_use") for sample in (2, 10)
    ]


def test_one_program_is_read_as_windows_saves_it(tmp_path):
    (tmp_path / "answer.py").write_bytes(RIGHT.encode("utf-16"))
    [found] = read_predictions(tmp_path / "answer.py", ReadOptions(task="own/Own/0"))
    assert (found.task, found.text) == ("own/Own/0", {"solution": RIGHT})
    with pytest.raises(InputError, match="--task"):
        list(read_predictions(tmp_path / "answer.py"))


def test_samples_never_land_on_another_subsets_problem_of_the_same_id(db, tmp_path):
    def keys(name):
        path = write_rows(tmp_path / name, [{"task_id": "EvoEval/0", "solution": RIGHT}])
        return [e.task.key for e in plan_batch(task.benchmark, read_predictions(path, ReadOptions("Tool A")))]

    [task] = load_problems(problem("EvoEval/0"), subset="EvoEval_subtle")
    assert keys("samples.jsonl") == ["EvoEval_subtle/EvoEval/0"]
    with pytest.raises(InputError, match="has no task"):
        keys("EvoEval_combine.jsonl")
    load_problems(problem("EvoEval/0"), subset="EvoEval_combine")
    assert keys("model_EvoEval_combine_samples.jsonl") == ["EvoEval_combine/EvoEval/0"]
    with pytest.raises(InputError, match="--subset"):
        keys("samples.jsonl")
