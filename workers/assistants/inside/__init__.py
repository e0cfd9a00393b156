"""Programs that run inside containers. They use the standard library alone, and nothing imports them."""
