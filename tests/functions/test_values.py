import os
import pickle
from collections import Counter, OrderedDict, deque, namedtuple
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluations.task_types.function.grader import oracles
from evaluations.task_types.function.grader.values import decode, difference, encode, show

NAN, INFINITY = float("nan"), float("inf")
Point = namedtuple("Point", "x y")


class Agreeable:
    def __eq__(self, other):
        return True

    __hash__ = None


class AgreeableInt(int):
    __eq__ = Agreeable.__eq__


class AgreeableList(list):
    __eq__ = Agreeable.__eq__


def passes(expected, actual):
    return difference(decode(encode(expected)), decode(encode(actual))) is None


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (1.0, 1.0 + 1e-5),
        (0.0, 9e-7),
        (NAN, NAN),
        (INFINITY, INFINITY),
        ([1, {"a": (0.1 + 0.2,)}], [1, {"a": (0.3,)}]),
        ({1: "a", 2: "b"}, {2: "b", 1: "a"}),
        ({"a": 2}, Counter("aa")),
        ({"a": 1}, OrderedDict(a=1)),
        ((1, 2), Point(1, 2)),
        ({8, 0}, {0, 8}),
        ({frozenset({1})}, {frozenset({1})}),
        (0j, -0j),
        (Decimal("1.50"), Fraction(3, 2)),
        (deque([1]), deque([1])),
        pytest.param(10**5000, 10**5000, id="huge"),
    ],
)
def test_equal_answers_pass(expected, actual):
    assert passes(expected, actual)


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        (2, 2.0),
        (True, 1),
        (None, False),
        ([1, 2], (1, 2)),
        ({1}, frozenset({1})),
        (1.0, 1.0001),
        (1.0, INFINITY),
        (INFINITY, 1e308),
        (1.0, NAN),
        ({1: 2}, {"1": 2}),
        (2, Fraction(2)),
        ([1], deque([1])),
        # NumPy's broadcasting lets these five through the official evaluator.
        (1.5, []),
        ([1.0, 1.0], [1.0]),
        ([], [1.0]),
        ([], ()),
        ([1.0], (1.0,)),
        (2, Agreeable()),
        (2, AgreeableInt(3)),
        ([2], AgreeableList([3])),
        ([2], [Agreeable()]),
    ],
)
def test_other_answers_fail(expected, actual):
    assert not passes(expected, actual)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.frozensets(st.integers()),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
        max_leaves=10,
    )
)
def test_any_plain_value_survives_the_crossing(value):
    assert difference(value, decode(encode(value))) is None


def test_bytes_that_name_code_are_refused():
    with pytest.raises(pickle.UnpicklingError):
        decode(pickle.dumps(os.getcwd))


def test_a_difference_names_its_place():
    assert difference([0, {"a": (1, 2)}], [0, {"a": (1, 3)}]) == ("[1]['a'][1]", 2, 3)


def test_a_value_that_doubles_at_every_level_is_shown_briefly():
    value = [10**50_000]
    for _ in range(60):
        value = [value] * 50
    assert len(show(value)) < 1100


MAZE = [[0, 1, 0], [0, 0, 0]]
OPEN = [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("oracle", "arguments", "expected", "right", "wrong"),
    [
        ("root", [[-4, 0, 1]], 2.0, -2.0, 2.1),
        ("odd_power_root", [[0, -4, 1]], 0.0, 2.0, 4.0),
        ("root_in_interval", [[-4, 0, 1], (0, 5)], 2.0, 2.001, -2.0),
        ("root_in_interval", [[1, 0, 1], (0, 5)], None, None, 0.0),
        ("caseless_palindrome", ["Cat"], "CataC", "Catac", "cataC"),
        ("maze_moves", [MAZE, (0, 0), (1, 1)], ["down"], ["down", "up", "down", "right"], ["right", "down"]),
        ("maze_moves", [MAZE, (0, 0), (0, 0)], [], [], ["down", "up"]),
        ("maze_cells", [OPEN, (0, 1), (1, 0)], [0], [(0, 1), (1, 1), (1, 0)], [(0, 1), (1, 0)]),
        ("pair_with_product", [[2, 6, 3, 4], 12], (0, 1), (2, 3), (3, 2)),
        ("pair_with_product", [[2, 6], 5], "No magic today", "No magic today", (0, 1)),
    ],
)
def test_oracles_take_any_right_answer(oracle, arguments, expected, right, wrong):
    assert getattr(oracles, oracle)(arguments, right, expected)
    assert not getattr(oracles, oracle)(arguments, wrong, expected)


def test_a_path_cannot_wrap_round_the_maze():
    with pytest.raises(IndexError):
        oracles.maze_moves([MAZE, (0, 0), (1, 0)], ["up", "down", "down"], ["down"])
