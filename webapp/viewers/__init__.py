"""Turns diffs and logs into what a page shows of them."""
