from itertools import combinations

import pytest

from evaluations.scoring.sheet import Attempt, Result, TaskFacts
from evaluations.task_types.function.columns import figures, pass_at

PASS, FAIL = Attempt("resolved"), Attempt("unresolved")


def columns(results_by_subset):
    pairs = [(subset, result) for subset, results in results_by_subset.items() for result in results]
    tasks = [TaskFacts(n, str(n), subset=subset) for n, (subset, _) in enumerate(pairs)]
    return {figure.key: figure.value for figure in figures(tasks, [result for _, result in pairs])}


def solved(count, of=100):
    return [Result.of([PASS])] * count + [Result.of([FAIL])] * (of - count)


def test_the_average_and_the_drop_are_the_published_ones():
    scores = {"difficult": 52, "creative": 66, "subtle": 76, "combine": 53, "tool_use": 68}
    results = {f"EvoEval_{name}": solved(score) for name, score in scores.items()}
    assert "average" not in columns(results)
    found = columns(results | {"HumanEvalPlus-v0.1.9": solved(135, 164), "HumanEval": solved(1, 164)})
    assert found["subset:EvoEval_difficult"] == 0.52
    assert round(found["average"], 3) == 0.662
    assert found["drop"] == pytest.approx(1 - 0.63 / (135 / 164))
    unattempted = columns(results | {"HumanEval": [None] * 164})
    assert (unattempted["subset:HumanEval"], unattempted["average"], unattempted["drop"]) == (
        None,
        None,
        None,
    )


@pytest.mark.parametrize("passing", range(7))
def test_pass_at_k_is_the_share_of_draws_with_a_pass(passing):
    draws = list(combinations([True] * passing + [False] * (6 - passing), 3))
    assert pass_at(3, 6, passing) == pytest.approx(sum(map(any, draws)) / len(draws))


def test_pass_at_k_needs_k_samples_of_every_attempted_problem():
    one_in_ten = Result.of([PASS] + [FAIL] * 9)
    found = columns({"own": [one_in_ten, None]})
    assert (found["pass_at_5"], found["pass_at_10"]) == (0.25, 0.5)
    assert "pass_at_100" not in found
    assert "pass_at_5" not in columns({"own": [one_in_ten, Result.of([PASS])]})


def test_the_plus_column_needs_the_extra_inputs_too():
    results = [Result.of([Attempt("resolved", metrics={"plus": plus})]) for plus in (True, False)]
    assert columns({"own": results, "other": solved(1, 2)}) == {
        "subset:other": 0.5,
        "subset:own": 1.0,
        "plus:own": 0.5,
    }
