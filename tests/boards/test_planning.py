"""Planning a comparison, and the gate for a team's CI."""

import io
import json
import random

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from scipy.stats import binom
from statsmodels.stats.contingency_tables import mcnemar

from evaluations.scoring import planning
from evaluations.scoring.statistics import ALPHA, mcnemar_p_value
from tests.support.results import add_results, add_tasks


def command(*arguments):
    out = io.StringIO()
    call_command(*arguments, "--json", stdout=out)
    return json.loads(out.getvalue())


def test_twenty_against_five_percent_is_found_on_a_hundred_tasks_and_seldom_on_thirty():
    assert [round(planning.power(tasks, 0.15, 0.25), 2) for tasks in (30, 100)] == [0.24, 0.84]


@pytest.mark.parametrize(
    ("gap", "disagreement"), [(0.15, 0.25), (0.1, 0.4), (0.3, 0.3), (0.5, 1), (0.05, 0.1)]
)
def test_a_simulation_with_the_board_s_test_confirms_the_power(gap, disagreement):
    tasks, chance, trials, found = planning.units_needed(gap, disagreement), random.Random(1), 2000, 0
    weights = [(disagreement + gap) / 2, (disagreement - gap) / 2, 1 - disagreement]
    for _ in range(trials):
        solvers = chance.choices("ab-", weights, k=tasks)
        a, b = solvers.count("a"), solvers.count("b")
        found += a > b and mcnemar_p_value(a, b) < ALPHA
    power = planning.power(tasks, gap, disagreement)
    assert found / trials == pytest.approx(power, abs=0.03)
    assert max(planning.power(fewer, gap, disagreement) for fewer in range(tasks)) < 0.8 <= power


def test_the_power_equals_a_sum_over_statsmodels_test():
    expected = sum(
        binom.pmf(a + b, 40, 0.3) * binom.pmf(a, a + b, 0.25 / 0.3)
        for a in range(41)
        for b in range(min(a, 41 - a))
        if mcnemar([[0, a], [b, 0]], exact=True).pvalue < ALPHA
    )
    assert planning.power(40, 0.2, 0.3) == pytest.approx(expected, abs=1e-6)


def test_a_plan_uses_what_was_measured(duel):
    plan = command("plan", "--gap", "0.2")
    tasks = planning.units_needed(0.2, 10 / 12)
    assert (plan["disagreement"], plan["observed_on"], plan["tasks"]) == (10 / 12, 12, tasks)
    assert (plan["cost_usd"], plan["hours"]) == pytest.approx((tasks * 2.5, tasks * 210 / 3600))
    assert planning.power(12, plan["smallest_gap"], 10 / 12) >= 0.8
    assert planning.power(12, plan["smallest_gap"] - 0.01, 10 / 12) < 0.8


def test_a_plan_needs_no_benchmark_and_knows_no_cost_then(db):
    plan = command("plan", "--gap", "0.15", "--disagreement", "0.25")
    assert 30 < plan["tasks"] <= 100
    assert (plan["cost_usd"], plan["hours"], plan["smallest_gap"]) == (None, None, None)


def test_the_checkpoints_of_a_problem_are_one_piece_of_evidence(db):
    add_tasks("chains", [{"chain": f"p{n // 3}/python", "position": n % 3} for n in range(12)], "iterative")
    assert command("plan", "--gap", "0.15")["tasks"] == 3 * planning.units_needed(0.15, 0.25)


@pytest.mark.parametrize("flags", ["--gap 15", "--gap 0", "--gap nan", "--gap 0.3 --disagreement 0.2"])
def test_an_impossible_plan_is_bad_input(db, flags):
    with pytest.raises(CommandError, match="is a share from") as refusal:
        command("plan", *flags.split())
    assert refusal.value.returncode == 2


def test_the_card_stands_where_pilots_and_launches_are_set_up(duel, admin_client):
    address = reverse("plan", args=["duel"])
    for page in ("evaluate", "assistants"):
        assert address in admin_client.get(reverse(page, args=["duel"])).text
    card = admin_client.get(address, {"gap": "15", "disagreement": "25"}, headers={"HX-Request": "true"}).text
    assert f"It takes {planning.units_needed(0.15, 0.25)} tasks to show a gap of 15 points" in card
    refused = admin_client.get(address, {"gap": "30", "disagreement": "20"}).text
    assert ("at least the gap" in refused, 'value="20"' in refused) == (True, True)


def test_the_gate_fails_only_for_a_tool_that_is_proven_worse(duel):
    add_results(duel, "Close", "111111111000")
    add_results(duel, "Unfinished", "1111111111??")
    assert command("compare", "Strong", "Weak", "--fail-if-worse")["winner"] == "Strong"
    assert command("compare", "Close", "Strong", "--fail-if-worse")["winner"] is None
    assert command("compare", "Weak", "Strong")["winner"] == "Strong"
    out = io.StringIO()
    with pytest.raises(CommandError, match="Weak is worse than Strong") as failure:
        call_command("compare", "Weak", "Strong", "--fail-if-worse", "--json", stdout=out)
    assert (failure.value.returncode, json.loads(out.getvalue())["only_b"]) == (3, 9)
    assert command("compare", "Unfinished", "Strong", "--fail-if-worse")["provisional"]
