"""An evaluator's work in progress."""
