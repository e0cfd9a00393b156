"""Finds tasks in a repository's history."""
