"""The one place that saves benchmark.toml: only if it was changed, and never over a text that nobody saw."""

from dataclasses import dataclass
from pathlib import Path

from evaluations.digests import digest_of
from evaluations.errors import InputError
from evaluations.models import Benchmark
from evaluations.recipes.config import Config, parse_config


class Overtaken(InputError):
    """An edit of benchmark.toml began at a text that has been replaced since."""

    def __init__(self) -> None:
        super().__init__(
            "Someone saved another text of benchmark.toml in the meantime, so nothing was stored. "
            "Compare yours with it, then try again to replace it."
        )


def text_digest(text: str) -> str:
    """Browsers and editors change line ends and the blanks around a text, so these do not count."""
    return digest_of(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").strip())


def stored_digest(slug: str) -> str:
    """What a command notes before its slow work, to hand in later as `seen`."""
    return text_digest(ConfigFile.of(Benchmark.objects.filter(slug=slug).first()).text)


@dataclass(frozen=True)
class ConfigFile:
    text: str = ""
    folder: str = ""  # Where its relative paths start.

    @classmethod
    def of(cls, benchmark: Benchmark | None) -> "ConfigFile":
        return cls(benchmark.config, benchmark.config_folder) if benchmark else cls()

    def parse(self) -> Config:
        return parse_config(self.text, Path(self.folder) if self.folder else None)


@dataclass(frozen=True)
class Edit:
    """What a form or a command hands in. `seen` is the digest of the text that it showed or read."""

    seen: str
    text: str | None = None
    folder: Path | None = None

    def applied_to(self, stored: ConfigFile) -> ConfigFile:
        """The file that is to hold from now on. Raises `Overtaken`."""
        text, current = stored.text, text_digest(stored.text)
        if self.text is not None and text_digest(self.text) not in (self.seen, current):
            if self.seen != current:
                raise Overtaken
            text = self.text
        return ConfigFile(text, str(self.folder or stored.folder))


def save(benchmark: Benchmark, expected: ConfigFile, wanted: ConfigFile) -> bool:
    """Lock the benchmark's row and store `wanted`. If the row no longer holds `expected`, return False.

    Call it in a transaction, after locking tasks. Nobody else can save until that transaction ends.
    """
    benchmark.refresh_from_db(from_queryset=Benchmark.objects.select_for_update(no_key=True))
    if ConfigFile.of(benchmark) != expected:
        return False
    if wanted != expected:
        benchmark.config, benchmark.config_folder = wanted.text, wanted.folder
        benchmark.lenient = wanted.parse().lenient
        benchmark.save(update_fields=["config", "config_folder", "lenient"])
    return True
