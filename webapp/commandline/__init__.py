"""The `goldrun` command: its entry, what all commands share, first use and the evaluator's commands."""
