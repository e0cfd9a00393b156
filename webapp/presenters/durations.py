"""A length of time, as pages, tables and charts spell it."""

UNKNOWN = "\N{EN DASH}"


def duration(seconds: float | None) -> str:
    if not isinstance(seconds, int | float):
        return UNKNOWN
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min {rest} s".removesuffix(" 0 s")
    return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")


def roughly(seconds: float) -> str:
    """For an estimate, which is not good to the second."""
    return duration(max(round(seconds / 60), 1) * 60)
