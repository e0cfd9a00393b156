"""Validating a task against its gold run, and judging a submission against that."""
