"""Remembers an install that failed, so that the other tasks that share it do not each repeat it."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from evaluations.trees.mirror import Entry
from workers.sandboxes.snapshots import install_inputs

KEEP_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Failure:
    script: str
    message: str
    tail: str  # The end of its log, with secrets masked.
    inputs: str  # What it had read by then. See `install_inputs`.
    at: float


def forget_failures(folder: Path) -> None:
    """At worst, an install that failed is tried once more."""
    for path in folder.glob("failed/*.json"):
        path.unlink(missing_ok=True)


class FailedInstalls:
    """Of one family of installs on this host. The caller holds that family's lock."""

    def __init__(self, folder: Path, family: str) -> None:
        self._folder, self._family = folder / "failed", family

    def find(self, entries: Mapping[str, Entry], since: float) -> Failure | None:
        for path in self._folder.glob(f"{self._family}-*.json"):
            with suppress(FileNotFoundError):
                failure = Failure(**json.loads(path.read_text()))
                if failure.at >= since and install_inputs.fits(failure.inputs, entries):
                    return failure
        return None

    def note(self, failure: Failure) -> None:
        self._folder.mkdir(exist_ok=True)
        for path in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > KEEP_SECONDS:
                    path.unlink()
        name = f"{self._family}-{hashlib.sha256(failure.inputs.encode()).hexdigest()[:16]}"
        partial = self._folder / f"{name}.partial"
        partial.write_text(json.dumps(asdict(failure)))
        partial.replace(self._folder / f"{name}.json")
