"""Tasks found in a repository's history."""
