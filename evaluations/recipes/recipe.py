"""One task's recipe, with every override and detection settled."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

REGRESSION_SECONDS = 120

# Keys that were added later, each with the value that a stored recipe has without it.
_LATER_KEYS = {"fallback": "", "regression_seconds": None, "patch_installs": True, "checks": None}


@dataclass(frozen=True)
class Suite:
    """One test command. Each runs in `workdir`, after its `build` commands."""

    name: str
    test: str  # Shell, with {report}, {test_files} and {test_modules} still to fill in.
    reports: list[str] = field(default_factory=list)  # Globs below `workdir`.
    build: list[str] = field(default_factory=list)
    workdir: str = "."
    env: dict[str, str] = field(default_factory=dict)
    test_files: list[str] = field(default_factory=list)  # Relative to `workdir`.


@dataclass(frozen=True)
class Service:
    """A container beside the tests, such as a database."""

    name: str
    image: str
    env: dict[str, str] = field(default_factory=dict)
    command: str = ""
    ready: str = ""  # Text in its output that says it has started.


@dataclass(frozen=True)
class Server:
    """A background process of the repository's own, started before the tests."""

    command: str
    ready: str


@dataclass(frozen=True)
class Recipe:
    image: str = ""  # Empty means GOLDRUN_DEFAULT_IMAGE, else `suggested_image`, at the time of the run.
    suggested_image: str = "python:3.12"
    dockerfile: str = ""  # Its text.
    platform: str = ""
    folder: str = "/workspace"  # Where the tree lies in a container.
    workdir: str = "."
    env: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)
    install: list[str] = field(default_factory=list)
    suites: list[Suite] = field(default_factory=list)
    services: list[Service] = field(default_factory=list)
    server: Server | None = None
    timeout_seconds: int = 30 * 60
    memory_mb: int = 4096
    disk_mb: int = 10 * 1024
    processes: int = 1024
    cpus: float = 0  # Zero means no limit.
    protect: list[str] = field(default_factory=list)
    ide_ignore: list[str] = field(default_factory=list)
    detected: list[str] = field(default_factory=list)  # The keys that came from the manifests.
    fallback: str = ""  # The `Fallback` that it was detected under.
    regression_seconds: int | None = None  # For the wider suite. None for a task that never had the choice.
    patch_installs: bool = True  # Whether what a patch declares is fetched and installed for it.
    checks: dict[str, str] | None = None  # Commands by name. None has them detected when they are run.

    def to_json(self) -> dict[str, Any]:
        """Keys that were added later are left out unless they are set, so that stored digests stay true."""
        return {key: value for key, value in asdict(self).items() if (key, value) not in _LATER_KEYS.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "suites": [Suite(**suite) for suite in stored.get("suites", [])],
            "services": [Service(**service) for service in stored.get("services", [])],
            "server": Server(**stored["server"]) if stored.get("server") else None,
        }
        return cls(**(stored | nested))
