"""The table of runs as a queue: claims, leases and status."""
