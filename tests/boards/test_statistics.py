import random
from collections import Counter

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.weightstats import DescrStatsW

from evaluations.scoring import statistics


def test_wilson_intervals_agree_with_scipy_and_statsmodels():
    chance = random.Random(1)
    for tasks in [1, 2, 7, 53, 164, 2000]:
        for solved in {0, tasks, *(chance.randint(0, tasks) for _ in range(5))}:
            ours = statistics.wilson_interval(solved / tasks, tasks)
            assert ours == pytest.approx(
                stats.binomtest(solved, tasks).proportion_ci(method="wilson"), abs=1e-12
            )
            assert 0 <= ours[0] <= solved / tasks <= ours[1] <= 1
    assert statistics.wilson_interval(7.4 / 20, 20) == pytest.approx(
        proportion_confint(7.4, 20, method="wilson")
    )


def test_mcnemar_agrees_with_statsmodels():
    chance = random.Random(2)
    splits = [(0, 0), (1, 0), (5, 0), (6, 0), (3, 3), (50, 50), (101, 0), (900, 1000), (0, 5000)]
    splits += [
        (chance.randint(0, most), chance.randint(0, most)) for most in (10, 80, 600) for _ in range(40)
    ]
    for a, b in splits:
        expected = mcnemar([[0, a], [b, 0]], exact=True).pvalue
        assert statistics.mcnemar_p_value(a, b) == pytest.approx(expected, rel=1e-9, abs=1e-300)
        assert statistics.paired_p_value({1.0: a, -1.0: b, 0.0: 9}) == statistics.mcnemar_p_value(a, b)


def scipy_sign_flips(differences, resamples):
    # Whole numbers, so that SciPy's own rounding breaks no tie.
    whole = np.round(np.array(differences) * 2100)
    return stats.permutation_test(
        (whole,), np.sum, permutation_type="samples", n_resamples=resamples, random_state=1, batch=5000
    ).pvalue


@pytest.mark.parametrize("denominators", [[1], [3], [5], [100], [3, 7]])
def test_the_permutation_test_is_scipys_exact_one(denominators):
    chance = random.Random(3)
    for units in (2, 5, 9, 11):
        sizes = [chance.choice(denominators) for _ in range(units)]
        differences = [
            chance.randint(0, 3 * size) / size - chance.randint(0, 2 * size) / size for size in sizes
        ]
        expected = scipy_sign_flips(differences, np.inf)
        assert statistics.paired_p_value(Counter(differences)) == pytest.approx(expected)


def test_the_large_sample_permutation_test_is_close_to_the_exact_one(monkeypatch):
    chance = random.Random(4)
    for lead in (0, 0.02, 0.05):
        scores = [sum(chance.random() < 0.5 + lead for _ in range(5)) / 5 for _ in range(300)]
        differences = Counter(score - sum(chance.random() < 0.5 for _ in range(5)) / 5 for score in scores)
        approximate = statistics.paired_p_value(differences)
        with monkeypatch.context() as patch:
            patch.setattr(statistics, "EXACT_WORK", 10**12)
            assert (
                approximate != statistics.paired_p_value(differences) == pytest.approx(approximate, abs=0.001)
            )


def test_holm_agrees_with_statsmodels():
    chance = random.Random(5)
    p_values = [chance.random() ** 6 for _ in range(45)] + [1.0, 0.01, 0.01]
    assert statistics.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_differences_interval_is_the_normal_one_after_a_win_and_a_loss_are_added():
    differences = [1] * 9 + [-1] * 3 + [0] * 38
    padded = DescrStatsW(np.array([*differences, 1, -1]))
    half = stats.norm.ppf(0.975) * padded.std / 52**0.5
    assert statistics.difference_interval(differences, [1] * 50) == pytest.approx(
        (6 / 52 - half, 6 / 52 + half)
    )


@pytest.mark.parametrize(("tasks", "win", "loss"), [(20, 0.2, 0.05), (53, 0.1, 0.1), (200, 0.25, 0.1)])
def test_the_differences_interval_holds_the_truth_95_times_in_100(tasks, win, loss):
    chance, held = random.Random(6), 0
    for _ in range(1000):
        drawn = chance.choices([1, -1, 0], [win, loss, 1 - win - loss], k=tasks)
        low, high = statistics.difference_interval(drawn, [1] * tasks)
        held += low <= win - loss <= high
    assert held >= 935


def test_the_tasks_that_are_asked_for_tell_the_tools_apart_four_times_in_five():
    chance, seen = random.Random(7), [1] * 9 + [-1] * 4 + [0] * 37
    needed = statistics.units_to_tell_apart(seen)
    trials = (Counter(chance.choices(seen, k=needed)) for _ in range(1000))
    assert 760 <= sum(statistics.paired_p_value(trial) < 0.05 for trial in trials) <= 850
    assert statistics.units_to_tell_apart([1, -1, 0]) is None
    assert statistics.units_to_tell_apart([1]) == 6
