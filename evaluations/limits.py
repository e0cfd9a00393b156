"""Size limits. Each is a setting: `patch_mb` is read from `GOLDRUN_MAX_PATCH_MB`."""

from evaluations.configuration import Limits, configured, setting_name, whole_number_setting
from evaluations.errors import LimitError

__all__ = ["MB", "Limits", "check_size", "limits", "setting_name", "whole_number_setting"]

MB = 1024 * 1024


def limits() -> Limits:
    return configured().limits


def check_size(what: str, size_bytes: int, limit: str) -> None:
    """Refuse `what` if it is larger than the named limit, such as "patch_mb"."""
    allowed = getattr(limits(), limit)
    if size_bytes > allowed * MB:
        raise LimitError(f"{what} is larger than the limit of {allowed} MB ({setting_name(limit)}).")
