"""Erosion and verbosity along a chain."""

import json

import pytest

from evaluations.scoring.sheet import Attempt, Result, TaskFacts
from evaluations.task_types.iterative.code_health import read_report
from evaluations.task_types.iterative.scores import figures


@pytest.mark.parametrize(
    "report",
    [
        "",
        "Traceback",
        "[]",
        '{"total_loc": 0, "erosion": 0, "verbosity": 0}',
        '{"total_loc": 9, "erosion": null}',
    ],
)
def test_a_measure_that_could_not_be_taken_is_unknown(report):
    assert read_report(report.encode()) == {}


def test_the_board_gives_the_mean_of_the_checkpoints_that_were_measured():
    reports = [{"total_loc": 90, "erosion": erosion, "verbosity": 0.25} for erosion in (0, 0.6)]
    metrics = [*(read_report(json.dumps(report).encode()) for report in reports), {}]
    tasks = [TaskFacts(position, "", chain="notes/python", position=position) for position in range(3)]
    results = [Result.of([Attempt("unresolved", metrics=each)]) for each in metrics]
    found = {figure.key: figure.value for figure in figures(tasks, results)}
    assert (found["erosion"], found["verbosity"]) == (0.3, 0.25)
    assert "erosion" not in {figure.key for figure in figures(tasks[2:], results[2:])}
