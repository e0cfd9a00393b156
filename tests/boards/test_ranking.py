import random

import pytest

from evaluations.errors import InputError
from evaluations.scoring import wording
from evaluations.scoring.board import make_board
from evaluations.scoring.breakdown import best_trade_offs
from evaluations.scoring.comparison import compare
from evaluations.scoring.layout import Layout
from evaluations.scoring.sheet import Attempt, Line, Result, Sheet, Source, TaskFacts, ToolFacts
from evaluations.scoring.statistics import wilson_interval

RESULTS = {"1": Result.of([Attempt("resolved")]), "0": Result.of([Attempt("unresolved")]), "-": None}
RESULTS["e"] = Result.of([Attempt("error")])
THIRDS = [Result.of([Attempt("resolved")] * n + [Attempt("unresolved")] * (3 - n)) for n in range(4)]


def sheet_of(*tools, chain=0):
    """Each tool is a string of `RESULTS`, or a list of results. They are named A, B, C."""
    size = len(tools[0])
    tasks = [TaskFacts(n, f"t{n}", chain=f"c{n // chain}" if chain else "") for n in range(size)]
    lines = {}
    for number, results in enumerate(tools):
        line = lines[ToolFacts(number + 1, chr(65 + number))] = Line.blank(size)
        line.results[:] = [RESULTS.get(result, result) for result in results]
    return Sheet("agent", tasks, lines)


def board_of(*tools, **options):
    return make_board(sheet_of(*tools, **options), Layout())


def head_to_head(a, b, **options):
    sheet = sheet_of(a, b, **options)
    return compare(sheet, *sheet.lines)


def test_equal_scores_share_a_rank():
    rows = board_of("0011", "1110", "1100", "1---").rows
    assert [(row.tool.name, row.rank) for row in rows] == [("B", 1), ("A", 2), ("C", 2), ("D", 4)]


def test_fractions_that_add_up_to_the_same_tie():
    a, b = ([Result(score, Source.REPORTED) for score in scores] for scores in ([0.1, 0.2], [0.3, 0.0]))
    assert [row.rank for row in board_of(a, b).rows] == [1, 1]
    assert head_to_head(a, b).difference == 0


def test_ranks_are_ranges_until_a_lead_is_proven():
    board = board_of("1" * 20, "1" * 18 + "00", "0" * 20)
    assert [(row.best_rank, row.worst_rank) for row in board.rows] == [(1, 2), (1, 2), (3, 3)]
    assert wording.headline(board).startswith(
        "No clear winner. A has the top score, 100.0% of 20 tasks, but B"
    )
    assert "ahead of every other tool" in wording.headline(board_of("1" * 20, "0" * 20))


def test_a_lead_that_passes_one_test_may_not_pass_among_many():
    a, b = "111111", "000000"
    assert head_to_head(a, b).p_value == 1 / 32
    assert board_of(a, b).rows[0].worst_rank == 1
    assert board_of(a, b, "111000", "000111").rows[0].worst_rank == 4


def test_attempting_more_tasks_proves_no_lead():
    board = board_of("1" * 40, "111" + "-" * 37)
    assert [row.score for row in board.rows] == [1, 3 / 40]
    assert "B (3 attempted) could be as good" in wording.headline(board)


def test_a_tool_with_nothing_counted_blocks_no_winner():
    rows = board_of("1" * 10, "0" * 9 + "1", "-" * 10).rows
    assert [(row.best_rank, row.worst_rank) for row in rows] == [(1, 1), (2, 2), (3, 3)]


def test_our_own_errors_are_no_evidence_against_a_tool():
    found = head_to_head("1" * 10, "e" * 9 + "0")
    assert (found.only_a, found.shared, found.left_out, found.winner) == (1, 1, 9, None)


def test_a_comparison_counts_and_explains():
    found = head_to_head("1111100001", "1000010000")
    assert (found.only_a, found.only_b, found.both, found.neither) == (5, 1, 1, 3)
    assert (found.p_value, found.test, found.differing) == (14 / 64, "exact McNemar", [1, 2, 3, 4, 9, 5])
    assert found.low < 0 < found.difference == 0.4 < found.high
    assert found.sentence == (
        "A leads B by 40.0 points on 10 shared tasks, but they are not distinguishable: equal tools would "
        "differ at least this much 22% of the time. If the gap is real, about 20 more tasks would show it."
    )
    assert head_to_head("0" * 8, "1" * 8).winner.name == "B"
    assert "no task in common" in head_to_head("1-", "-1").sentence
    assert "score the same" in head_to_head("10", "01").sentence


def test_a_tool_is_not_compared_with_itself():
    sheet = sheet_of("1")
    with pytest.raises(InputError, match="two different tools"):
        compare(sheet, *[*sheet.lines] * 2)


def test_a_chain_is_one_unit_and_its_unreached_tasks_are_unsolved():
    a, b = "1111" * 3, "0---" * 3
    found = head_to_head(a, b, chain=4)
    assert (found.only_a, found.shared, found.p_value, found.test) == (12, 12, 1 / 4, "paired permutation")
    first = board_of(a, b, chain=4).rows[0]
    assert (first.low, first.high) == wilson_interval(1, 3)
    assert first.worst_rank == 2


def test_one_problem_in_several_languages_is_one_unit_paired_on_the_languages_that_both_did():
    sheet = sheet_of("11111111", "0000--00")
    chains = ["a/python", "a/js", "b/js", "b/python"]
    sheet.tasks[:] = [TaskFacts(n, f"t{n}", chain=chains[n // 2]) for n in range(8)]
    found, board = compare(sheet, *sheet.lines), make_board(sheet, Layout())
    assert (found.only_a, found.left_out, found.p_value, board.units) == (6, 2, 1 / 2, 2)


def test_repeated_attempts_are_compared_by_their_means():
    found = head_to_head(
        [THIRDS[3], THIRDS[2], THIRDS[1], THIRDS[1]], [THIRDS[1], THIRDS[0], THIRDS[0], THIRDS[2]]
    )
    assert (found.only_a, found.only_b, found.test) == (2, 0, "paired permutation")
    assert (found.difference, found.p_value) == pytest.approx((1 / 3, 6 / 16))


def test_the_table_and_the_comparison_agree_on_two_tools():
    chance, winners = random.Random(9), set()
    for _ in range(100):
        tools = [chance.choices(THIRDS, [1, 1, 1, weight], k=70) for weight in (2, 1)]
        first, found = board_of(*tools).rows[0], head_to_head(*tools)
        assert found.winner == (first.tool if first.worst_rank == 1 else None)
        winners.add(bool(found.winner))
    assert winners == {True, False}


def draw_equal_tool(chance, ease, kind):
    if kind == "repeats":
        return [THIRDS[sum(chance.random() < easy for _ in range(3))] for easy in ease]
    if kind == "chains":
        # Luck lasts a whole chain, which fools a test that counts its tasks as independent.
        luck = [chance.random() for _ in ease[::5]]
        return ["01"[luck[index // 5] < easy] for index, easy in enumerate(ease)]
    return ["01"[chance.random() < easy] for easy in ease]


@pytest.mark.parametrize(
    ("kind", "tools", "tasks"),
    [("single", 2, 150), ("single", 8, 53), ("repeats", 3, 40), ("chains", 3, 100)],
)
def test_equal_tools_are_told_apart_no_more_than_one_time_in_twenty(kind, tools, tasks):
    chance, rounds, findings = random.Random(8), 600, 0
    for _ in range(rounds):
        ease = [chance.random() for _ in range(tasks)]
        drawn = [draw_equal_tool(chance, ease, kind) for _ in range(tools)]
        rows = board_of(*drawn, chain=5 if kind == "chains" else 0).rows
        findings += any(row.best_rank > 1 for row in rows)
    print(f"{kind}, {tools} tools, {tasks} tasks: {findings / rounds:.1%}")
    assert 0 < findings <= 0.05 * rounds


def test_the_best_trade_offs_are_those_that_nothing_beats():
    points = [(3, 0.9), (1, 0.5), (2, 0.4), (1, 0.3), (4, 0.9), (0, 0.1)]
    assert best_trade_offs(points) == [(0, 0.1), (1, 0.5), (3, 0.9)]
