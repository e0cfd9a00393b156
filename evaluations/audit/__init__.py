"""Checks whether a task is fair, by reading its prompt, hidden tests and gold. No model is asked."""
