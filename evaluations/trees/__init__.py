"""Git trees in a bare mirror."""
