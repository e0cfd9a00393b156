"""Reading, repairing and applying patches."""
