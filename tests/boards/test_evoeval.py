"""The official verdicts of five models, put on a board, give the official scores."""

import csv
from collections import defaultdict

import pytest

from evaluations.scoring.board import make_board
from evaluations.scoring.sheet import Attempt, Line, Result, Sheet, TaskFacts, ToolFacts
from evaluations.task_types import TASK_TYPES


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_function_board_gives_evoevals_scores(shared_data):
    results = defaultdict(dict)
    for row in rows_of(shared_data / "evoeval/verdicts.csv"):
        verdict = "resolved" if row["base_status"] == "pass" else "unresolved"
        metrics = {"plus": row["plus_status"] == "pass"} if row["plus_status"] else {}
        results[row["model"]][row["dataset"], row["task_id"]] = Result.of([Attempt(verdict, metrics=metrics)])
    keys = list(results["gpt-4"])
    lines = {ToolFacts(number, model): Line.blank(len(keys)) for number, model in enumerate(results)}
    for tool, line in lines.items():
        line.results[:] = [results[tool.name][key] for key in keys]
    tasks = [TaskFacts(number, "/".join(key), subset=key[0]) for number, key in enumerate(keys)]
    board = make_board(Sheet("function", tasks, lines), TASK_TYPES["function"].layout)
    figures = {row.tool.name: row.figures for row in board.rows}

    scores = rows_of(shared_data / "evoeval/scores.csv")
    assert len(scores) == 40
    for row in scores:
        for column, passed in [("subset", row["base_passed"]), ("plus", row["plus_passed"])]:
            figure = figures[row["model"]].get(f"{column}:{row['dataset']}")
            expected = pytest.approx(int(passed) / int(row["problems"])) if passed else None
            assert (figure and figure.value) == expected
    assert figures["gpt-4-turbo"]["average"].value == pytest.approx(0.651, abs=0.0005)
