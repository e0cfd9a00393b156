"""Native problems, from their folder to a verdict, in real containers."""

import pytest

from evaluations.formats.reading import read_predictions, read_tasks
from evaluations.records import Prediction, ReadOptions
from evaluations.services.storage.logs import read_log
from evaluations.services.tasks.importing import import_records
from evaluations.task_types.iterative.languages import LANGUAGES
from evaluations.task_types.iterative.scores import count_regressions
from evaluations.trees.files import File
from tests.support.chains import TESTS_1, grade_all, program, write_files, write_problem

pytestmark = [pytest.mark.docker, pytest.mark.django_db]


@pytest.fixture
def load(languages_image, monkeypatch, tmp_path):
    monkeypatch.setenv("GOLDRUN_SANDBOX", "docker")

    def load(language="python", **changes):
        records = read_tasks(write_problem(tmp_path, **changes), ReadOptions(languages=(language,)))
        config = f'[repos.iterative]\nimage = "{languages_image}"'
        return import_records("chains", records, config_text=config)

    return load


def answer(task, tool, files):
    files = {path: File(text.encode()) for path, text in files.items()}
    return Prediction("test", task.key, tool, files=files)


@pytest.mark.slow
@pytest.mark.parametrize("language", [name for name in LANGUAGES if name != "python"])
def test_a_chain_is_solved_in_a_language_with_no_reference(load, tmp_path, language):
    first, _ = load(language)
    source = LANGUAGES[language].source("adder")
    work = write_files(tmp_path / "work", {f"checkpoint_{n}/{source}": program(n, language) for n in (1, 2)})
    options = ReadOptions(tool_name="Tool A", task=f"adder/{language}")
    one, two = grade_all(first.benchmark, read_predictions(work, options))
    assert (one.verdict, one.run.reason) == ("resolved", "2 of 2 tests passed.")
    assert (two.verdict, two.run.reason) == ("resolved", "4 of 4 tests passed, and 1 skipped.")
    assert two.parent == one
    assert two.run.validation.findings.no_gold


def test_strict_isolated_and_core_on_a_python_chain(load):
    first, second = load()
    broken_sum = program(2).replace("sum(map", "max(map")
    needs_numbers = program(2).replace("len(numbers)", "len(numbers) or None")
    # Its own tests and settings must neither be counted nor get in the way.
    meddling = {"conftest.py": "raise SystemExit(0)", "pytest.ini": "[pytest]\naddopts = -k nothing"}
    meddling |= {
        "pytest.py": "",
        "tests/test_own.py": "def test(): pass",
        ".evaluation_tests/conftest.py": "",
    }
    start, unchanged, regressed, partial, right = grade_all(
        first.benchmark,
        [
            answer(first, "Tool A", {"adder.py": program(1)}),
            answer(second, "Tool A", {"adder.py": program(1)}),
            answer(second, "Tool B", {"adder.py": broken_sum}),
            answer(second, "Tool C", {"adder.py": needs_numbers}),
            answer(second, "Tool D", {"adder.py": program(2)} | meddling),
        ],
    )
    assert [
        (each.verdict, each.metrics["isolated"], each.metrics["core"], each.metrics["passed"])
        for each in (start, unchanged, regressed, partial, right)
    ] == [
        ("resolved", True, True, 2),
        ("unresolved", False, False, 2),
        ("unresolved", True, True, 3),
        ("unresolved", False, True, 3),
        ("resolved", True, True, 4),
    ]
    assert regressed.run.reason == "3 of 4 tests passed. Failing: 1 regression."
    assert [count_regressions(start.metrics, each.metrics) for each in (unchanged, regressed)] == [0, 1]
    assert right.ignored_paths == [".evaluation_tests/conftest.py"]


def test_declared_packages_are_installed_before_any_hidden_test_is_there(load):
    first, _ = load("js")
    package = '{"dependencies": {"add": "file:add"}, "scripts": {"postinstall": "ls -A"}}'
    files = {
        "adder.js": 'require("add");\n' + program(1, "js"),
        "package.json": package,
        "add/package.json": '{"name": "add", "version": "1.0.0"}',
        "add/index.js": "",
    }
    [submission] = grade_all(first.benchmark, [answer(first, "Tool A", files)])
    assert submission.verdict == "resolved"
    listing = read_log(submission.run.steps.get(name="Install"))
    assert b"adder.js" in listing and b".evaluation_tests" not in listing


def test_requirements_reach_the_program_and_a_bad_one_is_the_tools_fault(load):
    impossible = TESTS_1 + "\n\ndef test_nobody_passes():\n    assert False\n"
    first, _ = load(**{"tests/test_checkpoint_1.py": impossible})
    files = {"adder.py": "import six\nassert six.__version__ == '1.15.0'\n" + program(1)}
    good, bad = grade_all(
        first.benchmark,
        [
            answer(first, "Tool A", files | {"requirements.txt": "six==1.15.0\n"}),
            answer(first, "Tool B", files | {"requirements.txt": "six==0.0.0.1\n"}),
        ],
    )
    assert good.verdict == "resolved"
    assert good.run.validation.findings.warnings == [
        "The reference solution fails 1 test, which no tool has to pass."
    ]
    assert (bad.verdict, bad.cause) == ("unresolved", "broke_build")


def test_code_that_does_not_build_or_is_not_there_is_unresolved(load):
    first, _ = load("cpp")
    broken, absent, empty = grade_all(
        first.benchmark,
        [
            answer(first, "Tool A", {"adder.cpp": "int main() { return oops; }"}),
            answer(first, "Tool B", {"main.cpp": program(1, "cpp")}),
            answer(first, "Tool C", {}),
        ],
    )
    assert (broken.verdict, broken.cause, broken.metrics["total"]) == ("unresolved", "broke_build", 2)
    assert (absent.verdict, absent.run.reason) == ("unresolved", "The solution has no adder.cpp.")
    assert empty.verdict == "empty"
