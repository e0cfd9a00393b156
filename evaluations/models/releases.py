"""Leaderboards that never change."""
