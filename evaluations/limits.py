"""Size limits. Each is a setting: `patch_mb` is read from `GOLDRUN_MAX_PATCH_MB`."""

import os
from dataclasses import dataclass, fields

from evaluations.errors import InputError, LimitError

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    patch_mb: int = 20
    patch_files: int = 5_000
    dataset_mb: int = 1024
    log_mb: int = 20
    report_mb: int = 200


def setting_name(limit: str) -> str:
    return f"GOLDRUN_MAX_{limit.upper()}"


def whole_number_setting(name: str, default: int) -> int:
    """A positive whole number from the environment."""
    value = os.environ.get(name, "").strip()
    if not value:
        return default
    if not value.isdecimal() or int(value) < 1:
        raise InputError(f"{name} must be a whole number above zero, not {value!r}.")
    return int(value)


def limits() -> Limits:
    return Limits(
        **{
            f.name: whole_number_setting(setting_name(f.name), getattr(Limits, f.name))
            for f in fields(Limits)
        }
    )


def check_size(what: str, size_bytes: int, limit: str) -> None:
    """Refuse `what` if it is larger than the named limit, such as "patch_mb"."""
    allowed = getattr(limits(), limit)
    if size_bytes > allowed * MB:
        raise LimitError(f"{what} is larger than the limit of {allowed} MB ({setting_name(limit)}).")
