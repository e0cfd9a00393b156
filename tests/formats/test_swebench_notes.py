"""SWE-bench's relatives read as their authors meant, and an import says what it cannot use."""

import json

import pytest

from evaluations.errors import InputError
from evaluations.formats.notes import Notes
from evaluations.formats.reading import read_tasks

ROW = {
    "instance_id": "a-1",
    "repo": "acme/a",
    "base_commit": "1" * 40,
    "problem_statement": "It crashes.",
    "patch": "gold",
    "test_patch": "tests",
}
PREPARED = ROW | {"image": "a:1", "eval_script": "run"}


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        notes = Notes()
        return list(notes.reading(read_tasks(tmp_path / "rows.jsonl"))), notes.sentences()

    return read


@pytest.mark.parametrize("written", [str, json.dumps])
def test_a_pro_rows_requirements_and_interface_reach_the_prompt(read, written):
    parts = {"problem_statement": "It crashes.", "requirements": "- One\n- Two", "interface": "Name: f"}
    (record,), notes = read(PREPARED | {name: written(text) for name, text in parts.items()})
    assert (
        record.prompt == "It crashes.\n\nRequirements:\n- One\n- Two\n\nNew interfaces introduced:\nName: f"
    )
    assert notes == []


def test_a_list_of_packages_under_the_same_name_is_no_part_of_the_prompt(read):
    (record,), notes = read(PREPARED | {"requirements": "attrs==23.1\n-e git+a#egg=a\n"})
    assert (record.prompt, notes) == ("It crashes.", ["1 row with columns that are not used: requirements."])


def test_test_lists_may_be_python_literals_and_nothing_more(read):
    tests = ["t.py::test_a['x']", 't.py::test_b["y"]']
    (record,), _ = read(ROW | {"fail_to_pass": repr(tests), "pass_to_pass": "[]"})
    assert (record.fail_to_pass, record.pass_to_pass) == (tests, [])
    for bad in ("[str(1)]", "['a', 1]", "['a'", "{[]: 1}", "[" * 5000, "['\0']"):
        with pytest.raises(InputError, match="FAIL_TO_PASS must be"):
            read(ROW | {"fail_to_pass": bad})


def test_each_remark_is_made_once_with_its_count(read):
    _, notes = read(
        *[ROW | {"dockerhub_tag": "a", "log_parser": "parse_log_ant"}] * 3,
        *[PREPARED | {"log_parser": "parse_log_phpunit"}] * 2,
        PREPARED | {"log_parser": "parse_log_cargo", "Pass To Pass": [], "hints_text": ""},
    )
    assert [note.partition(". ")[0] for note in notes] == [
        "3 rows without an `image` and an `eval_script`",
        "3 rows with columns that are not used: dockerhub_tag.",
        "2 rows with the `log_parser` parse_log_phpunit, for a runner that Goldrun has no reader for",
    ]


def test_the_command_says_them(goldrun, shop, tmp_path):
    _, config = shop.write_dataset(tmp_path)
    record = shop.record()
    patches = {"patch": record.gold_patch.decode(), "test_patch": record.test_patch.decode()}
    row = ROW | patches | {"repo": record.repo, "base_commit": record.commit, "stars": 5}
    (tmp_path / "rows.jsonl").write_text(json.dumps(row))
    said = goldrun("import", tmp_path / "rows.jsonl", "--benchmark", "shop", "--config", config).stderr
    assert "1 row without an `image`" in said and "not used: stars." in said
