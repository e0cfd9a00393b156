"""The settings, parsed once from the environment. No other module reads it.

docs/configuration.md says what each setting does. A variable that is empty counts as not set.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from threading import Lock
from urllib.parse import urlsplit

from evaluations.errors import InputError

ON, OFF = ("on", "1", "true", "yes", "y", "ok"), ("off", "0", "false", "no", "n")
DATABASE_SCHEMES = ("postgres", "postgresql", "psql", "pgsql", "sqlite")
REDIS_SCHEMES = ("redis", "rediss", "unix")


@dataclass(frozen=True)
class Limits:
    patch_mb: int = 20
    patch_files: int = 5_000
    dataset_mb: int = 1024
    log_mb: int = 20
    report_mb: int = 200


@dataclass(frozen=True, kw_only=True)
class Configuration:
    """What may hold a password stays out of the record's `repr`, and so out of debug pages."""

    home: Path
    database_url: str = field(repr=False)
    redis_url: str = field(repr=False)
    limits: Limits

    # The site
    secret_key: str = field(repr=False)
    debug: bool
    allowed_hosts: tuple[str, ...]
    public_url: str
    requests_per_minute: int
    json_logs: bool
    log_level: str
    workspace_days: int

    # Workers
    concurrency: int
    lease_seconds: int
    result_cache: bool
    revalidate_days: int  # Zero is never.
    superseded_log_days: int  # Zero is for ever.

    # Sandboxes
    sandbox: str  # Checked by `workers.sandboxes`, which knows the backends.
    docker_host: str
    default_image: str
    install_network: str
    install_env: tuple[str, ...]
    ca_bundle: str
    snapshot_budget_mb: int
    min_free_mb: int

    # Assistants
    assistant_image: str
    model_services: tuple[tuple[str, str], ...]  # Each base URL, with the variable that holds its key.
    episodes: int
    episodes_per_token: int
    episode_cpus: float
    episode_memory_mb: int
    episode_minutes: int
    episode_idle_seconds: int

    # Importing and mining
    git_host: str
    git_token: str = field(repr=False)
    github_api_url: str
    github_token: str = field(repr=False)
    gitlab_api_url: str
    gitlab_token: str = field(repr=False)
    prompt_model: str
    prompt_model_url: str = field(repr=False)
    prompt_model_key: str = field(repr=False)

    # The server that the evaluator's commands use
    server_url: str = field(repr=False)
    server_token: str = field(repr=False)


_parsed: Configuration | None = None
_parsing = Lock()


def configured() -> Configuration:
    """This process's settings. The first call parses them, and raises `InputError` for a bad value."""
    global _parsed
    with _parsing:
        _parsed = _parsed or parse_configuration(os.environ)
        return _parsed


def reconfigure(**changed: str) -> None:
    """Set these variables, for child processes too, and have the next use parse the environment again."""
    global _parsed
    with _parsing:
        os.environ.update(changed)
        _parsed = None


def variable(name: str) -> str:
    """A variable that is no setting of Goldrun's, such as a secret that a recipe names. Empty if not set."""
    return os.environ.get(name, "")


def variables() -> dict[str, str]:
    """A copy of the whole environment, as for a child process."""
    return dict(os.environ)


def setting_name(limit: str) -> str:
    return f"GOLDRUN_MAX_{limit.upper()}"


def whole_number_setting(name: str, default: int) -> int:
    """A positive whole number from the environment, for an extension's own settings."""
    return _Reader(os.environ).whole_number(name, default)


def parse_configuration(environment: Mapping[str, str]) -> Configuration:
    read = _Reader(environment)
    text, number = read.text, read.whole_number
    json_logs = read.choice("GOLDRUN_LOG_FORMAT", ("text", "json"), "text") == "json"
    if bool(text("GOLDRUN_PROMPT_MODEL")) != bool(text("GOLDRUN_PROMPT_MODEL_URL")):
        raise InputError("Set both GOLDRUN_PROMPT_MODEL and GOLDRUN_PROMPT_MODEL_URL, or neither.")
    if "=" in text("GOLDRUN_INSTALL_ENV"):
        raise InputError("GOLDRUN_INSTALL_ENV takes names only, such as PIP_INDEX_URL,HTTPS_PROXY.")
    services = (item.partition("=") for item in read.items("GOLDRUN_MODEL_SERVICES"))
    return Configuration(
        home=read.folder("GOLDRUN_HOME", "~/.goldrun"),
        database_url=read.url("DATABASE_URL", DATABASE_SCHEMES, "postgres://user:password@host/name"),
        redis_url=read.url("REDIS_URL", REDIS_SCHEMES, "redis://:password@host/0"),
        limits=Limits(
            **{f.name: number(setting_name(f.name), getattr(Limits, f.name)) for f in fields(Limits)}
        ),
        secret_key=environment.get("GOLDRUN_SECRET_KEY", ""),
        debug=read.switch("GOLDRUN_DEBUG", False),
        allowed_hosts=read.items("GOLDRUN_ALLOWED_HOSTS"),
        public_url=read.origin("GOLDRUN_PUBLIC_URL"),
        requests_per_minute=number("GOLDRUN_REQUESTS_PER_MINUTE", 6000),
        json_logs=json_logs,
        log_level=read.choice(
            "GOLDRUN_LOG_LEVEL", ("DEBUG", "INFO", "WARNING", "ERROR"), "INFO" if json_logs else "WARNING"
        ),
        workspace_days=number("GOLDRUN_WORKSPACE_DAYS", 7),
        concurrency=number("GOLDRUN_CONCURRENCY", min(os.cpu_count() or 1, 4)),
        lease_seconds=number("GOLDRUN_LEASE_SECONDS", 30),
        result_cache=read.switch("GOLDRUN_RESULT_CACHE", True),
        revalidate_days=number("GOLDRUN_REVALIDATE_DAYS", 0),
        superseded_log_days=number("GOLDRUN_SUPERSEDED_LOG_DAYS", 0),
        sandbox=text("GOLDRUN_SANDBOX", "auto").lower(),
        docker_host=text("DOCKER_HOST"),
        default_image=text("GOLDRUN_DEFAULT_IMAGE"),
        install_network=text("GOLDRUN_INSTALL_NETWORK", "bridge"),
        install_env=tuple(text("GOLDRUN_INSTALL_ENV").replace(",", " ").split()),
        ca_bundle=text("GOLDRUN_CA_BUNDLE"),
        snapshot_budget_mb=number("GOLDRUN_SNAPSHOT_BUDGET_MB", 50 * 1024),
        min_free_mb=number("GOLDRUN_MIN_FREE_MB", 2048),
        assistant_image=text("GOLDRUN_ASSISTANT_IMAGE"),
        model_services=tuple((url.rstrip("/"), key) for url, _, key in services if url),
        episodes=number("GOLDRUN_EPISODES", 4),
        episodes_per_token=number("GOLDRUN_EPISODES_PER_TOKEN", 4),
        episode_cpus=read.number("GOLDRUN_EPISODE_CPUS", 1),
        episode_memory_mb=number("GOLDRUN_EPISODE_MEMORY_MB", 2048),
        episode_minutes=number("GOLDRUN_EPISODE_MINUTES", 120),
        episode_idle_seconds=number("GOLDRUN_EPISODE_IDLE_SECONDS", 900),
        git_host=text("GOLDRUN_GIT_HOST", "github.com"),
        git_token=text("GOLDRUN_GIT_TOKEN"),
        github_api_url=text("GOLDRUN_GITHUB_API_URL"),
        github_token=text("GOLDRUN_GITHUB_TOKEN"),
        gitlab_api_url=text("GOLDRUN_GITLAB_API_URL"),
        gitlab_token=text("GOLDRUN_GITLAB_TOKEN"),
        prompt_model=text("GOLDRUN_PROMPT_MODEL"),
        prompt_model_url=text("GOLDRUN_PROMPT_MODEL_URL").rstrip("/").removesuffix("/chat/completions"),
        prompt_model_key=text("GOLDRUN_PROMPT_MODEL_KEY"),
        server_url=text("GOLDRUN_URL"),
        server_token=text("GOLDRUN_TOKEN"),
    )


@dataclass(frozen=True)
class _Reader:
    environment: Mapping[str, str]

    def text(self, name: str, default: str = "") -> str:
        return self.environment.get(name, "").strip() or default

    def items(self, name: str) -> tuple[str, ...]:
        return tuple(item.strip() for item in self.text(name).split(",") if item.strip())

    def whole_number(self, name: str, default: int) -> int:
        if not (value := self.text(name)):
            return default
        if not value.isdecimal() or int(value) < 1:
            raise self._refusal(name, "a whole number above zero")
        return int(value)

    def number(self, name: str, default: float) -> float:
        value = self.text(name, str(default))
        if not value.replace(".", "", 1).isdecimal():
            raise self._refusal(name, "a number")
        return float(value)

    def switch(self, name: str, default: bool) -> bool:
        value = self.text(name, "on" if default else "off").lower()
        if value not in ON + OFF:
            raise self._refusal(name, "on or off")
        return value in ON

    def choice(self, name: str, choices: tuple[str, ...], default: str) -> str:
        for choice in choices:
            if choice.lower() == self.text(name, default).lower():
                return choice
        raise self._refusal(name, f"{', '.join(choices[:-1])} or {choices[-1]}")

    def folder(self, name: str, default: str) -> Path:
        try:
            return Path(self.environment.get(name) or default).expanduser().absolute()
        except RuntimeError as error:
            raise self._refusal(name, "a folder's full path, or start with a known user's ~") from error

    def url(self, name: str, schemes: tuple[str, ...], example: str) -> str:
        """The refusal leaves the value out, since it may hold a password."""
        value = self.text(name)
        if value and not value.lower().startswith(tuple(f"{scheme}://" for scheme in schemes)):
            raise InputError(f"{name} must be like {example}.")
        return value

    def origin(self, name: str) -> str:
        if not (value := self.text(name).rstrip("/")):
            return ""
        refusal = InputError(f"{name} must be like https://goldrun.example.com, with no path.")
        try:
            parts = urlsplit(value)
        except ValueError as error:
            raise refusal from error
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path:
            raise refusal
        return value

    def _refusal(self, name: str, wanted: str) -> InputError:
        return InputError(f"{name} must be {wanted}, not {self.text(name)!r}.")
