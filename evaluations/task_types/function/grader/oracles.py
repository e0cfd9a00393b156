"""Checks for the problems that have more than one right answer.

Each takes the arguments as they were before the call, the sample's answer and the reference's.
One that raises, on an answer of the wrong shape, has said no.
"""

from __future__ import annotations

import math

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def _polynomial(coefficients: list, x: float) -> float:
    return sum(coefficient * math.pow(x, power) for power, coefficient in enumerate(coefficients))


def _cell(grid: list, row: int, column: int) -> object:
    if row < 0 or column < 0:
        raise IndexError("A negative index would wrap round the maze.")
    return grid[row][column]


def root(arguments: list, actual: float, expected: float) -> bool:
    return abs(_polynomial(arguments[0], actual)) <= 1e-6


def odd_power_root(arguments: list, actual: float, expected: float) -> bool:
    """The coefficients stand for the powers 0, 1, 3, 5 and so on."""
    coefficients = list(arguments[0][:2])
    for coefficient in arguments[0][2:]:
        coefficients += [0, coefficient]
    return root([coefficients], actual, expected)


def root_in_interval(arguments: list, actual: float | None, expected: float | None) -> bool:
    if expected is None or actual is None:
        return actual is expected
    coefficients, (low, high) = arguments
    return low <= actual <= high and abs(_polynomial(coefficients, actual)) <= 0.02


def caseless_palindrome(arguments: list, actual: str, expected: str) -> bool:
    return (
        len(actual) == len(expected)
        and actual.startswith(arguments[0])
        and actual.lower() == actual[::-1].lower()
    )


def maze_moves(arguments: list, actual: list, expected: list) -> bool:
    if not expected:
        return actual == []
    maze, (row, column), end = arguments
    for move in actual:
        row, column = row + MOVES[move][0], column + MOVES[move][1]
        if _cell(maze, row, column) == 1:
            return False
    return (row, column) == end


def maze_cells(arguments: list, actual: list, expected: list) -> bool:
    if not expected:
        return actual == []
    maze, start, end = arguments
    return (
        (actual[0], actual[-1]) == (start, end)
        and all(_cell(maze, row, column) != 0 for row, column in actual)
        and all(
            abs(row - actual[step][0]) + abs(column - actual[step][1]) == 1
            for step, (row, column) in enumerate(actual[1:])
        )
    )


def pair_with_product(arguments: list, actual: object, expected: object) -> bool:
    if isinstance(expected, str) or not isinstance(actual, tuple):
        return actual == expected
    numbers, target = arguments
    first, second = actual
    return 0 <= first < second < len(numbers) and numbers[first] * numbers[second] == target
