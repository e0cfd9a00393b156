"""Leaderboards, the result tables under them, releases and reported scores."""
