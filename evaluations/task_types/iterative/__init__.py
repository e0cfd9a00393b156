"""Iterative tasks, which grow a program over a chain of checkpoints."""

ITERATIVE_NAME = "iterative"
