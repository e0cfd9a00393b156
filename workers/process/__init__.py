"""A worker's life: its slots, periodic work, readiness, prewarming and waiting."""
