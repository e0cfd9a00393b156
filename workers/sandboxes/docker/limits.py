"""Tells whether a container has met its limits on memory, processes and disk."""

from contextlib import suppress
from dataclasses import dataclass

from docker import APIClient
from docker.errors import APIError

from evaluations.limits import MB

FASTEST_WRITE_BYTES_PER_SECOND = 2000 * MB
PROCESSES_TO_FETCH_FILES = 8
NEARLY_ALL = 0.9  # The kernel refuses memory in lumps, so a peak stops short of the limit.

# For cgroups v2 and v1. It uses the shell's builtins alone, since no process may be left to start.
READ_COUNTERS = (
    "for f in memory.events memory/memory.oom_control memory/memory.limit_in_bytes "
    "memory/memory.max_usage_in_bytes memory/memory.memsw.max_usage_in_bytes "
    "pids.events pids/pids.events pids.current pids/pids.current; "
    'do [ -r /sys/fs/cgroup/$f ] && while read -r line; do echo "${f#*/} $line"; '
    "done < /sys/fs/cgroup/$f; done"
)


@dataclass(frozen=True)
class Counters:
    """The kernel's own counts, which nothing in the container can write."""

    oom_kills: int = 0
    refused_forks: int = 0
    processes: int = 0
    reached_memory: bool = True  # Whether the container has ever been at its own limit.

    @classmethod
    def parse(cls, output: bytes) -> "Counters | None":
        lines = (line.rpartition(" ") for line in output.decode(errors="replace").splitlines())
        counts = {name: int(count) for name, _, count in lines if count.isdecimal()}
        kills = counts.get("memory.events oom_kill", counts.get("memory.oom_control oom_kill"))
        if kills is None:
            return None
        peak = max(counts.get(f"memory.{kind}max_usage_in_bytes", 0) for kind in ("", "memsw."))
        reached = counts.get("memory.events oom", peak >= NEARLY_ALL * counts.get("memory.limit_in_bytes", 0))
        return cls(kills, counts.get("pids.events max", 0), counts.get("pids.current", 0), bool(reached))

    def starved_since(self, before: "Counters") -> bool:
        """Whether the kernel ended a process because the host was short of memory, and not the container."""
        return self.oom_kills > before.oom_kills and not self.reached_memory

    def limit_since(self, before: "Counters", failed: bool, allowed_processes: int) -> str:
        """A command that succeeded all the same has passed no limit, unless it left no room to go on."""
        if failed and self.oom_kills > before.oom_kills:
            return "memory"
        crowded = self.processes > allowed_processes - PROCESSES_TO_FETCH_FILES
        return "processes" if self.refused_forks > before.refused_forks and (failed or crowded) else ""


class DiskMeter:
    """Few storage drivers have quotas, and measuring walks every written file. So it waits until enough
    time has passed for the fastest disk to have filled the allowance.
    """

    def __init__(self, api: APIClient, container_id: str, allowed_mb: int) -> None:
        self._api, self._container_id, self._allowed_bytes = api, container_id, allowed_mb * MB
        self._at_most_bytes = 0.0

    def is_full_after(self, seconds: float) -> bool:
        self._at_most_bytes += seconds * FASTEST_WRITE_BYTES_PER_SECOND
        if self._at_most_bytes > self._allowed_bytes:
            with suppress(APIError):  # The engine gives up when a file vanishes while it counts.
                found = self._api.containers(all=True, size=True, filters={"id": self._container_id})
                self._at_most_bytes = found[0].get("SizeRw", 0) if found else 0
                return self._at_most_bytes > self._allowed_bytes
        return False
