"""Iterative tasks, which grow a program over a chain of checkpoints."""
