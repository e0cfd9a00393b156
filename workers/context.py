"""Gives a task type its sandboxes, steps and assets for one run."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from threading import Lock
from typing import IO, Any

from django.conf import settings

from evaluations.digests import digest_of
from evaluations.errors import PlatformError
from evaluations.limits import MB
from evaluations.models import Asset
from evaluations.payloads import GradePayload
from evaluations.run_kinds import StepRole
from evaluations.sandbox import Command, Exit, Sandbox, SandboxSpec, Sink, Steps
from evaluations.services.grading import remembering
from evaluations.services.queueing import queue
from evaluations.services.storage import assets
from evaluations.trees.mirror import Mirror
from workers.claims import Claim
from workers.sandboxes import Snapshot, choose_backend
from workers.sandboxes.snapshots import budget

SHARED_IDLE_SECONDS = 15
RUNS_LOOKED_AHEAD = 4
RECENT_FAILURE_SECONDS = 10 * 60


@dataclass
class _InUse:
    sandbox: Sandbox
    tree: str
    spent: bool = False
    idle_since: float = 0.0


_idle: dict[str, list[_InUse]] = {}
_idle_lock = Lock()


def close_idle_sandboxes(after_seconds: float = SHARED_IDLE_SECONDS) -> None:
    """Close the shared sandboxes that no run has asked for lately."""
    with _idle_lock:
        cutoff = time.monotonic() - after_seconds
        stale = [each for pool in _idle.values() for each in pool if each.idle_since <= cutoff]
        for key in list(_idle):
            _idle[key] = [each for each in _idle[key] if each.idle_since > cutoff]
            if not _idle[key]:
                del _idle[key]
    for each in stale:
        each.sandbox.close()


class WorkerContext:
    def __init__(self, claim: Claim, mirror: Mirror) -> None:
        self.mirror = mirror
        self.steps: Steps = claim
        self.backend = choose_backend(home=settings.GOLDRUN_HOME, bundled=claim.run.benchmark.bundled)
        self._claim, self._run = claim, claim.run
        self._snapshots: list[tuple[SandboxSpec, Snapshot]] = []
        self._in_use: dict[int, _InUse] = {}
        self._wrote_too_much = False
        self.largest_time_share = 0.0  # Of its time limit, the most that any command used.

    def snapshot(self, spec: SandboxSpec) -> Snapshot:
        if not (found := next((snapshot for known, snapshot in self._snapshots if known == spec), None)):
            found = self.backend.snapshot(self._as_of_this_run(spec), self.mirror, self.steps)
            self._snapshots.append((spec, found))
        return found

    def _as_of_this_run(self, spec: SandboxSpec) -> SandboxSpec:
        """Whoever asks again after a failed install wants it tried again. A new task need not have it so."""
        run, version = self._run, self._run.version
        rebuilt_at = version.task.rebuilt_at.timestamp() if version and version.task.rebuilt_at else 0
        since = run.created_at.timestamp()
        if run.traits.validates and version and version.validations.count() == 1:
            since -= RECENT_FAILURE_SECONDS
        return replace(spec, rebuilt_at=rebuilt_at, failures_since=max(since, rebuilt_at))

    def run_fields(self, spec: SandboxSpec) -> dict[str, Any]:
        """Where a run took place and under which limits."""
        snapshot = self.snapshot(spec)
        environment = {
            "snapshot": snapshot.id,
            "image": snapshot.image,
            "architecture": snapshot.architecture,
        }
        limits = ("timeout_seconds", "memory_mb", "disk_mb", "processes", "cpus")
        environment |= {name: getattr(spec.recipe, name) for name in limits}
        return {"sandbox": self.backend.name, "environment": environment}

    @contextmanager
    def sandbox(self, spec: SandboxSpec, tree: str = "", shared: bool = False) -> Iterator[Sandbox]:
        snapshot = self.snapshot(spec)
        keep = GradePayload.from_json(self._run.payload).keep and not self._claim.step_prefix
        key = self._sharing_key(spec, snapshot) if shared and not keep else ""
        with _idle_lock:
            in_use = _idle[key].pop() if _idle.get(key) else None
        in_use = in_use or _InUse(self.backend.start(snapshot, spec, keep=keep), snapshot.tree)
        self._in_use[id(in_use.sandbox)] = in_use
        reusable, began = False, time.monotonic()
        try:
            # Starting the next sandbox slows these tests, so it waits for their end unless runs are waiting.
            if not key and (next_versions := self._next_versions()):
                same_task = self._run.traits.validates and self._run.version_id in next_versions
                self.backend.restock(snapshot, spec, at_least=int(same_task))
            if keep:
                with self._claim.open("Kept sandbox", role=StepRole.KEPT_SANDBOX) as log:
                    log.write(f"{in_use.sandbox}\n".encode())
            if tree:
                self._ship(in_use, tree)
            yield in_use.sandbox
            if not (spec.live or self._wrote_too_much) and budget.was_full_since(self.backend, began):
                raise PlatformError("The worker's disk filled up during this run. Free some space there.")
            reusable = bool(key) and not in_use.spent
        finally:
            if reusable:
                in_use.idle_since = time.monotonic()
                with _idle_lock:
                    _idle.setdefault(key, []).append(in_use)
            else:
                in_use.sandbox.close()
                # A patch that passes needs a second sandbox for the other tests, and so may the next.
                self.backend.restock(
                    snapshot, spec, at_least=2 if self._claim.step_role == StepRole.WIDER else 0
                )

    def _next_versions(self) -> list[int | None]:
        """Of the first few runs in line."""
        return list(queue.claimable(self._run.queue).values_list("version", flat=True)[:RUNS_LOOKED_AHEAD])

    def run(self, sandbox: Sandbox, name: str, command: Command, tee: Sink | None = None) -> Exit:
        with self.steps.open(name, command.script) as log:

            def output(data: bytes) -> None:
                log.write(data)
                if tee:
                    tee(data)

            ended = sandbox.exec(command, output, self.steps.stop)
            log.exit_code = ended.code
        if ended.limit:
            self.spend(sandbox)
        self._wrote_too_much |= ended.limit == "disk"
        self.largest_time_share = max(self.largest_time_share, ended.seconds / command.timeout_seconds)
        return ended

    def spend(self, sandbox: Sandbox) -> None:
        if id(sandbox) in self._in_use:
            self._in_use[id(sandbox)].spent = True

    def save_asset(self, content: IO[bytes]) -> str:
        return assets.save_stream(content).digest

    def open_asset(self, digest: str) -> IO[bytes]:
        return assets.open_asset(Asset.objects.get(digest=digest))

    def steps_as(self, role: str) -> AbstractContextManager[None]:
        return self._claim.steps_as(role)

    def recall(self, key: str) -> dict[str, Any] | None:
        return remembering.recall(self._validation_id(), key)

    def remember(self, key: str, data: dict[str, Any]) -> None:
        remembering.remember(self._validation_id(), key, data)

    def _validation_id(self) -> int:
        found = self._run.validation_id or (self._run.version and self._run.version.task.validation_id)
        assert found
        return found

    def _sharing_key(self, spec: SandboxSpec, snapshot: Snapshot) -> str:
        """References never share with submissions, nor one tool with another."""
        tool = self._run.submission.tool_id if self._run.submission else None
        return digest_of(
            self._run.benchmark_id, tool, snapshot.id, spec.recipe.to_json(), spec.network, spec.switch_users
        )

    def _ship(self, in_use: _InUse, tree: str) -> None:
        """Send only what differs from the tree that the sandbox holds."""
        if not (changes := self.mirror.changes(in_use.tree, tree)):
            return
        with tempfile.SpooledTemporaryFile(4 * MB) as tar:
            self.mirror.write_tar({path: entry for path, entry in changes.items() if entry}, tar)
            tar.seek(0)
            in_use.sandbox.put(
                tar, in_use.sandbox.folder, [path for path, entry in changes.items() if not entry]
            )
        in_use.tree = tree
