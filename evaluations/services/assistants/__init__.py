"""Unattended work on tasks: launches, episodes and ORS sessions."""
