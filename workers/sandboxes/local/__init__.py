"""Sandboxes as plain processes, with no isolation."""
