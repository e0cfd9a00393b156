"""What an evaluator is handed, and what comes back."""
