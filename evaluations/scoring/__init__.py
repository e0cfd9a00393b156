"""Scores, intervals, ranks and comparisons, as plain functions over a sheet of results."""
