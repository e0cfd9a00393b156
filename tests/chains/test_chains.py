"""The sample's chain, which a script tests: verdicts, the leaderboard's columns, and who sees what."""

from dataclasses import replace

import pytest
from django.urls import reverse

from evaluations.formats.checkpoint_problems import script_record
from evaluations.formats.reading import read_tasks
from evaluations.models import Membership, Role
from evaluations.records import Prediction
from evaluations.sample import iterative
from evaluations.scoring.sheet import Attempt, Result, TaskFacts
from evaluations.services.grading import chains
from evaluations.services.people import visibility
from evaluations.services.tasks.importing import import_records
from evaluations.task_types.iterative.languages import LANGUAGES
from evaluations.task_types.iterative.scores import figures
from evaluations.trees.files import File
from tests.support.chains import grade_all, load_sample_chain, write_problem
from tests.support.shop import diff

pytestmark = pytest.mark.usefixtures("db", "local_sandbox")


def answers_of(tool):
    return [answer for answer in iterative.predictions() if answer.tool == tool]


def columns(*walks):
    """The figures of one tool, given its submissions on each chain, with None for one never made."""
    pairs = [
        (
            TaskFacts(0, "", chain=str(chain), position=position),
            each and Result.of([Attempt(each.verdict, metrics=each.metrics)]),
        )
        for chain, walk in enumerate(walks)
        for position, each in enumerate(walk)
    ]
    return {figure.key: figure.value for figure in figures(*zip(*pairs, strict=True))}


def test_rates_count_every_expected_checkpoint_and_only_new_breakage_as_a_regression():
    benchmark = load_sample_chain()[0].benchmark
    quick, sloppy = (grade_all(benchmark, answers_of(tool)) for tool in ("sample-quick", "sample-sloppy"))
    assert [each.verdict for each in quick] == ["resolved", "resolved", "unresolved"]
    assert (quick[2].cause, quick[2].run.reason) == (
        "broke_tests",
        "6 of 7 tests passed. Failing: 1 regression.",
    )
    assert columns(quick) == {"isolated": 1, "core": 1, "regressions": 0.5, "problems_solved": 0}
    # Its third checkpoint still fails the test that it never passed, which is no regression.
    assert [each.verdict for each in sloppy] == ["resolved", "unresolved", "unresolved"]
    assert columns(sloppy) == {"isolated": 2 / 3, "core": 2 / 3, "regressions": 0, "problems_solved": 0}
    assert columns(quick[:2], [quick[0], None]) == {
        "isolated": 0.75,
        "core": 0.75,
        "regressions": 0,
        "problems_solved": 0.5,
    }


def test_a_script_with_no_test_runner_is_judged_by_its_exit_code():
    records = [
        script_record("test", "note", LANGUAGES["python"], number, "Write a note.", script)
        for number, script in enumerate(['grep -q one "$1/note"', 'grep -q two "$1/note"', "true"], 1)
    ]
    first, second, third = import_records("notes", records)
    one, two, unchanged = grade_all(
        first.benchmark,
        [
            Prediction("test", first.key, "Tool A", files={"note": File(b"one\n")}),
            Prediction("test", second.key, "Tool A", patch=diff("note", "one\ntwo\n", "one\n")),
            Prediction("test", second.key, "Tool B", files={"note": File(b"one\n")}),
        ],
    )
    assert [each.verdict for each in (one, two, unchanged)] == ["resolved", "resolved", "unresolved"]
    [ungraded] = grade_all(first.benchmark, [Prediction("test", third.key, "Tool A", patch=b"")])
    assert "exits with 0 when there is no solution" in ungraded.run.reason


def test_an_evaluator_sees_one_specification_at_a_time_and_results_at_the_end(client, django_user_model):
    tasks = load_sample_chain()
    benchmark = tasks[0].benchmark
    evaluator = django_user_model.objects.create_user("evaluator")
    Membership.objects.create(benchmark=benchmark, user=evaluator, role=Role.EVALUATOR)
    client.force_login(evaluator)
    answers = answers_of("sample-quick")
    assert "Add up who spent what" in client.get(tasks[0].get_absolute_url()).text
    assert "--top" not in client.get(tasks[1].get_absolute_url()).text

    [first] = grade_all(benchmark, answers[:1], evaluator)
    assert "--top" in client.get(tasks[1].get_absolute_url()).text
    page = reverse("chain", args=[first.pk])
    assert visibility.is_sealed(evaluator, first)
    assert "3/3" not in client.get(page).text + client.get(first.get_absolute_url()).text

    last = grade_all(benchmark, answers[1:], evaluator)[-1]
    assert [submission for _, submission in chains.walk_of(first)] == [first, last.parent, last]
    shown = client.get(page, {"position": 3}).text
    assert all(text in shown for text in ("3/3", "6/7", "Changes at checkpoint 3", "bad entry"))

    client.force_login(django_user_model.objects.create_user("outsider"))
    assert client.get(page).status_code == 404


def test_the_prompt_names_the_source_file_and_offers_the_data_files(admin_client, client, tmp_path):
    records = read_tasks(write_problem(tmp_path))
    task, _ = import_records("adder", [replace(record, language="java") for record in records])
    assert "`adder.java`" in task.version.prompt
    address = reverse("chain_assets", args=[task.pk])
    assert address in admin_client.get(task.get_absolute_url()).text
    assert b"numbers/small.txt" in admin_client.get(address).getvalue()
    assert client.get(address).status_code == 302
