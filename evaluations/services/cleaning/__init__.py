"""Undoing mistakes and clearing up: a benchmark's settings, deleting, pruning and merging tools."""
