"""Assistants that run by themselves."""
